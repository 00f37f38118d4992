"""The facts, read from Airflow's own objects and shaped as the provider's facets are. None is no fact."""

from __future__ import annotations

from datetime import timedelta
from typing import Any
from uuid import UUID

from packaging.version import Version

Facts = dict[str, Any]

_LOOP_KEYS = ("max_iterations", "has_until", "gate_task_id", "terminal_task_id")


def airflow_has_loops() -> bool:
    from airflow import __version__

    return Version(__version__).release >= (3, 4)


def of_task_instance(ti: Any) -> Facts:
    """``run.facets.airflow.taskInstance``, from a worker's task instance."""
    region = _uuid(ti.region_id)
    return {
        "id": _uuid(ti.id),
        "dag_version_id": _uuid(ti.dag_version_id),
        "state": getattr(ti.state, "value", ti.state),
        "max_tries": ti.max_tries,
        "region_id": region,
        "region_index": ti.region_index if region else None,
        "expanded_ti_count": ti.expanded_ti_count,
        "loop": None if ti.loop is None else _iteration(ti.loop, ti.loop_decision),
    }


def _iteration(loop: Any, decision: Any) -> Facts:
    return {
        "index": loop.index,
        "region_id": _uuid(loop.region_id),
        "trajectory": loop.trajectory,
        "forked_from_region_id": _uuid(loop.forked_from_region_id),
        "resumes_from_index": loop.resumes_from_index,
        "decision": None if decision is None else {"stop": decision.stop, "reason": decision.reason},
    }


def of_task(task: Any) -> Facts:
    """``run.facets.airflow.task``, from a worker's operator."""
    loop, delay = _enclosing_loop(task), task.retry_delay
    return {
        "retry_delay": f"{delay.total_seconds()} seconds" if isinstance(delay, timedelta) else None,
        "task_group": {"unique_group_id": task.task_group.group_id} if task.task_group else None,
        "loop": None if loop is None else {"group_id": loop.group_id, **_definition(loop)},
    }


def of_dag_run(dag_id: str, run_id: str) -> Facts:
    """``job.facets.airflow``, from the serialized DAG that the scheduler uses for this DAG run."""
    from airflow.models.dagbag import DBDagBag
    from airflow.models.dagrun import DagRun
    from airflow.utils.session import create_session
    from sqlalchemy import select

    with create_session(scoped=False) as session:
        run = session.scalars(select(DagRun).filter_by(dag_id=dag_id, run_id=run_id)).one()
        dag = DBDagBag(load_op_links=False).get_dag_for_run(run, session=session)
    return {
        "tasks": {task.task_id: _task_in_job(task) for task in dag.tasks},
        "taskGroups": {name: _group_in_job(group) for name, group in dag.task_group_dict.items()},
    }


def _task_in_job(task: Any) -> Facts:
    # A task in a mapped group is expanded too, although its own `is_mapped` is false.
    loop, mapped = _enclosing_loop(task), bool(task.get_needs_expansion())
    return {
        "retries": task.retries,
        "loop_group": None if loop is None else loop.group_id,
        "is_mapped": mapped,
        "parse_time_mapped_count": _count_at_parse_time(task) if mapped else None,
    }


def _group_in_job(group: Any) -> Facts:
    return {
        "is_loop": _is_loop(group),
        "is_mapped": group.is_mapped,
        "parse_time_mapped_count": _count_at_parse_time(group) if group.is_mapped else None,
        **(_definition(group) if _is_loop(group) else {}),
    }


def _count_at_parse_time(mapped: Any) -> int | None:
    from airflow.models.expandinput import NotFullyPopulated

    try:
        return int(mapped.get_parse_time_mapped_ti_count())
    except NotFullyPopulated:  # it expands over another task's result
        return None


def _enclosing_loop(task: Any) -> Any:
    group = task.task_group
    while group is not None and not _is_loop(group):
        group = group.parent_group
    return group


def _is_loop(group: Any) -> bool:
    return hasattr(group, "gate_task_id")


def _definition(loop: Any) -> Facts:
    return {key: getattr(loop, key) for key in _LOOP_KEYS}


def _uuid(value: UUID | None) -> str | None:
    """Airflow writes the nil UUID for a task that is in no region."""
    return str(value) if value and value.int else None
