"""Clearing and marking through the API."""

from __future__ import annotations

from lineproof.model.runs import describe
from lineproof.model.scenario import Step
from lineproof.remote.api import Api, Json, path
from lineproof.remote.history import History, iteration, region
from lineproof.remote.site import Obstructed


def take(api: Api, history: History, step: Step) -> None:
    rows = [
        row
        for row in history.instances()
        if row["task_id"] == step.task
        and step.iteration in (None, iteration(row))
        and step.map_index in (None, row["map_index"])
    ]
    if not rows:
        name = describe(step.task, step.iteration, step.map_index)
        raise Obstructed(f"cannot {step.action} {name}: the DAG run has no such task instance")
    if step.action == "clear":
        api.call(
            "POST", path("dags", history.dag_id, "clearTaskInstances"), json=_clearing(history, step, rows)
        )
        return
    state = step.state or "success"
    for row in rows:
        body = {"new_state": state, **({"dry_run": False} if api.old else region(row))}
        api.call("PATCH", history.instance_path(row), json=body)
        history.note_marked(row, state)


def _clearing(history: History, step: Step, rows: list[Json]) -> Json:
    if any(map(iteration, rows)):
        which: Json = {"task_instance_ids": [row["id"] for row in rows]}
    else:
        which = {"task_ids": [step.task if step.map_index is None else [step.task, step.map_index]]}
    return which | {
        "dag_run_id": history.run_id,
        "dry_run": False,
        "only_failed": False,
        "reset_dag_runs": True,
        "include_downstream": step.downstream,
    }
