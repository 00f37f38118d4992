"""Task instances and steps in the words of Airflow's REST API, for an engine of either kind to send."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import quote

from lineproof.model.errors import LineproofError
from lineproof.model.runs import describe
from lineproof.model.scenario import Step

Json = dict[str, Any]


class NoSuchTaskInstance(LineproofError):
    """A step names nothing that the DAG run has."""

    def __init__(self, step: Step, reason: str = "the DAG run has no such task instance") -> None:
        super().__init__(f"cannot {named(step)}: {reason}")


class ApiRequest(NamedTuple):
    method: str
    #: Below the API's root.
    where: str
    body: Json
    #: The task instance whose state it sets.
    marks: Json | None = None


def path(*parts: object) -> str:
    """Ids may hold ``+``, ``:`` and spaces."""
    return "".join(f"/{quote(str(part), safe='')}" for part in parts)


def region(row: Json) -> Json:
    """What picks a task instance on Airflow 3.4, where iterations share a task id and a map index."""
    return {key: row[key] for key in ("region_id", "region_index") if row.get(key) is not None}


def iteration(row: Json) -> int | None:
    return (row.get("loop_iteration") or {}).get("iteration")


def instance_path(row: Json, *rest: object) -> str:
    """The address of a task instance, for the endpoints that take its map index in the path."""
    index = [row["map_index"]] if row["map_index"] >= 0 else []
    run = ("dags", row["dag_id"], "dagRuns", row["dag_run_id"])
    return path(*run, "taskInstances", row["task_id"], *index, *rest)


def named(step: Step) -> str:
    return f"{step.action} {describe(step.task, step.iteration, step.map_index)}"


def requests_for(step: Step, instances: Iterable[Json], *, old: bool = False) -> list[ApiRequest]:
    """What takes ``step``, given the DAG run's task instances. ``old`` is Airflow 2's API."""
    rows = [
        row
        for row in instances
        if row["task_id"] == step.task
        and step.iteration in (None, iteration(row))
        and step.map_index in (None, row["map_index"])
    ]
    if not rows:
        raise NoSuchTaskInstance(step)
    if step.action == "clear":
        return [
            ApiRequest("POST", path("dags", rows[0]["dag_id"], "clearTaskInstances"), _clearing(step, rows))
        ]
    state = {"new_state": step.state or "success"}
    return [
        ApiRequest("PATCH", instance_path(row), state | ({"dry_run": False} if old else region(row)), row)
        for row in rows
    ]


def _clearing(step: Step, rows: list[Json]) -> Json:
    if any(map(iteration, rows)):
        which: Json = {"task_instance_ids": [row["id"] for row in rows]}
    else:
        which = {"task_ids": [step.task if step.map_index is None else [step.task, step.map_index]]}
    return which | {
        "dag_run_id": rows[0]["dag_run_id"],
        "dry_run": False,
        "only_failed": False,
        "reset_dag_runs": True,
        "include_downstream": step.downstream,
    }
