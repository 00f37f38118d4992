"""Makes the scheduler's passes, and the forks that follow from them, cost only what they have to do."""

from __future__ import annotations

import time
from typing import Any

# Building one of these queries costs many times what asking SQLite whether it could find anything does.
_ONLY_IF_THERE_IS = {
    "_start_queued_dagruns": "dag_run WHERE state = 'queued'",
    "_critical_section_enqueue_task_instances": "task_instance WHERE state = 'scheduled'",
    "_enqueue_executor_callbacks": "callback",
}
_EAGER_WORKERS = 2
_STALLED = 1.0


def skip_steps_with_nothing_to_do(runner: Any) -> None:
    for name, rows in _ONLY_IF_THERE_IS.items():
        if step := getattr(runner, name, None):
            setattr(runner, name, _only_if(rows, step))
    runner._enqueue_connection_tests = lambda **_: None  # only the web UI asks for one


def _only_if(rows: str, step: Any) -> Any:
    def guarded(session: Any) -> Any:
        session.flush()
        return (
            step(session=session)
            if session.connection().exec_driver_sql(f"SELECT 1 FROM {rows}").first()
            else 0
        )

    return guarded


def fork_workers_sparingly(executor: Any) -> None:
    """A new worker costs as much as a short task. More than two are forked only while no task ends."""
    spawn, change_state = executor._spawn_worker, executor.change_state
    progressed = time.monotonic()

    def spawn_if_needed() -> None:
        stalled = time.monotonic() - progressed > _STALLED
        if len(executor.workers) < min(
            executor.slots_occupied, executor.parallelism if stalled else _EAGER_WORKERS
        ):
            spawn()

    def note_progress(*args: Any, **kwargs: Any) -> Any:
        nonlocal progressed
        progressed = time.monotonic()
        return change_state(*args, **kwargs)

    executor._spawn_worker, executor.change_state = spawn_if_needed, note_progress
