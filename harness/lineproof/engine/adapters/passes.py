"""Makes the scheduler's passes, and the forks that follow from them, cost only what they have to do."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from lineproof.engine import patches

#: The task instances whose wait for a person's answer has run out.
UNANSWERED = "(state = 'awaiting_input' AND julianday(trigger_timeout) < julianday())"
_EAGER_WORKERS = 2
_STALLED = 1.0


def skip_idle_scheduler_steps(runner: Any, release: tuple[int, int]) -> None:
    """Building one of these queries costs many times what asking SQLite whether it could find a row does."""
    if release < (3, 0):
        from airflow.models.dataset import DatasetEvent as AssetEvent
    else:
        from airflow.models.asset import AssetEvent

    needs = {
        "_create_dagruns_for_dags": (AssetEvent.__tablename__, "lineproof_due"),
        "_start_queued_dagruns": ("dag_run WHERE state = 'queued'",),
        "_critical_section_enqueue_task_instances": ("task_instance WHERE state = 'scheduled'",),
    }
    if release >= (3, 2):
        from airflow.models.callback import Callback

        needs["_enqueue_executor_callbacks"] = (Callback.__tablename__,)
    for name, alternatives in needs.items():
        patches.replace(runner, name, _only_if(alternatives, getattr(runner, name)))
    if release >= (3, 3):  # only the web UI asks for one
        patches.replace(runner, "_enqueue_connection_tests", lambda **_: None)


def end_unanswered_waits(runner: Any, session: Any) -> None:
    """The scheduler looks for them only every 15 s."""
    _only_if([f"task_instance WHERE {UNANSWERED}"], runner.check_awaiting_input_timeouts)(session=session)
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
    patches.require(executor, "slots_occupied", "parallelism")
    progressed = time.monotonic()

    @patches.wrap(executor, "_spawn_worker")
    def spawn_if_needed(spawn: Any) -> None:
        stalled = time.monotonic() - progressed > _STALLED
        most = executor.parallelism if stalled else _EAGER_WORKERS
        if len(executor.workers) < min(executor.slots_occupied, most):
            spawn()

    @patches.wrap(executor, "change_state")
    def note_progress(change_state: Any, *args: Any, **kwargs: Any) -> Any:
        nonlocal progressed
        progressed = time.monotonic()
        return change_state(*args, **kwargs)
