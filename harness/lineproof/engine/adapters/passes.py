"""Makes the scheduler's passes, and the forks that follow from them, cost only what they have to do."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

# Building one of these queries costs many times what asking SQLite whether it could find anything does.
_ONLY_IF_THERE_IS = {
    # Timetables start no run here, so only assets can.
    "_create_dagruns_for_dags": ("dataset_dag_run_queue", "asset_dag_run_queue", "asset_partition_dag_run"),
    "_start_queued_dagruns": ("dag_run WHERE state = 'queued'",),
    "_critical_section_enqueue_task_instances": ("task_instance WHERE state = 'scheduled'",),
    "_enqueue_executor_callbacks": ("callback",),
}
#: The task instances whose wait for a person's answer has run out.
UNANSWERED = "(state = 'awaiting_input' AND julianday(trigger_timeout) < julianday())"
_EAGER_WORKERS = 2
_STALLED = 1.0


def skip_steps_with_nothing_to_do(runner: Any) -> None:
    from airflow.models.base import Base

    for name, alternatives in _ONLY_IF_THERE_IS.items():
        known = [rows for rows in alternatives if rows.split()[0] in Base.metadata.tables]
        if known and (step := getattr(runner, name, None)):
            setattr(runner, name, _only_if(known, step))
    runner._enqueue_connection_tests = lambda **_: None  # only the web UI asks for one


def end_unanswered_waits(runner: Any, session: Any) -> None:
    """The scheduler looks for them only every 15 s."""
    if step := getattr(runner, "check_awaiting_input_timeouts", None):
        _only_if([f"task_instance WHERE {UNANSWERED}"], step)(session=session)
        session.commit()


def _only_if(alternatives: Sequence[str], step: Any) -> Any:
    query = " UNION ALL ".join(f"SELECT 1 FROM {rows}" for rows in alternatives)

    def guarded(*args: Any, **kwargs: Any) -> Any:
        session = kwargs.get("session") or args[-1]
        session.flush()
        return step(*args, **kwargs) if session.connection().exec_driver_sql(query).first() else 0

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
