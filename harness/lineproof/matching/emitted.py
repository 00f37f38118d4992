"""Fields that a provider does not emit yet, and the guards that keep this from hiding a regression."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lineproof.expected import ExpectedFile
from lineproof.expected.template.paths import MISSING, FieldPath
from lineproof.expected.template.templates import Check
from lineproof.model.runs import Run
from lineproof.model.values import KeyPath, path_text
from lineproof.model.versions import release

_TASK = "run.facets.airflow"
_DAG = "run.facets.airflow.dag run.facets.airflowDagRun.dag"
_DAG_RUN = "run.facets.airflow.dagRun run.facets.airflowDagRun.dagRun"
# Seen in real events: the first provider seen to emit them, Airflow's major version where it matters,
# the objects, and their keys.
_KNOWN: tuple[tuple[tuple[int, ...], int | None, str, str], ...] = (
    ((1, 11), None, "run", "runId"),
    ((1, 11), None, "job", "name namespace"),
    ((1, 11), None, "job.facets.jobType", "integration jobType processingType"),
    ((1, 11), None, "job.facets.ownership", "owners"),
    ((1, 11), None, "job.facets.airflow", "taskGroups taskTree"),
    ((1, 11), None, "job.facets.airflow.tasks.*", "operator emits_ol_events is_setup is_teardown ui_label"),
    ((1, 11), None, "run.facets.parent", "job.name job.namespace run.runId"),
    ((1, 11), None, "run.facets.nominalTime", "nominalStartTime nominalEndTime"),
    ((1, 11), None, "run.facets.processing_engine", "name version openlineageAdapterVersion"),
    ((1, 11), None, "run.facets.airflowState", "dagRunState tasksState"),
    ((1, 11), None, _DAG, "dag_id fileloc owner start_date tags timetable"),
    ((1, 11), None, _DAG_RUN, "conf dag_id run_id run_type start_date data_interval_start data_interval_end"),
    ((1, 11), None, _TASK, "taskUuid taskInstance.try_number taskInstance.log_url"),
    ((1, 11), None, f"{_TASK}.task", "task_id operator_class operator_class_path owner retries trigger_rule"),
    ((1, 11), None, f"{_TASK}.task", "queue priority_weight mapped inlets outlets depends_on_past"),
    ((1, 11), None, f"{_TASK}.task", "upstream_task_ids downstream_task_ids executor_config"),
    ((1, 11), 2, f"{_TASK}.taskInstance", "pool queued_dttm"),
    ((1, 11), 2, _DAG, "schedule_interval"),
    ((1, 14), None, f"{_TASK}.taskInstance", "map_index"),
    ((2, 3), None, "run.facets.parent.root", "job.name run.runId"),
    ((2, 3), None, _DAG_RUN, "logical_date"),
    ((2, 7, 2), None, "run.facets.errorMessage", "message stackTrace"),
    ((2, 7, 2), None, _DAG, "timetable_summary"),
    ((2, 20, 2), 3, _DAG_RUN, "clear_number run_after"),
    ((2, 20, 2), 3, f"{_TASK}.taskInstance", "dag_bundle_name"),
    ((2, 20, 3), 3, _TASK, "task.task_group.group_id"),
    ((2, 20, 3), 3, "job.facets.airflow.tasks.*", "task_group"),
)


class Emitted:
    """Decides which missing fields ``not_emitted`` excuses."""

    def __init__(self, file: ExpectedFile, runs: Sequence[Run]) -> None:
        self._listed = file.not_emitted
        self._events = [event.data for run in runs for event in run.events]
        self._live: dict[KeyPath, bool] = {}
        airflow, provider = release(file.airflow), release(file.provider)
        self._known = [
            tuple(f"{parent}.{key}".split("."))
            for first, major, parents, keys in _KNOWN
            if provider >= first and major in (None, *airflow[:1])
            for parent in parents.split()
            for key in keys.split()
        ]

    def excuse(self, checks: Sequence[Check], event: dict[str, Any]) -> list[Check]:
        """The same checks, but that those of a field which is not emitted become ``excused``."""
        found = []
        for check in checks:
            if check.actual is not MISSING:
                found.append(check)
                continue
            inside = self.excuse([inner.under(check.path) for inner in check.inside], event)
            if any(inner.outcome == "excused" for inner in inside) and not self._is_emitted(check.path):
                found += inside
            else:
                found.append(self._excused(check, event) or check)
        return found

    def _excused(self, check: Check, event: dict[str, Any]) -> Check | None:
        for entry in self._listed:
            if (covering := _covers(entry.path, check.path)) is None:
                continue
            field = (*covering, *check.path[len(covering) :])
            # An absence proves something once the listed field is emitted at all. A missing field is a
            # regression if its first missing step is emitted.
            decisive = (
                covering if check.outcome == "holds" else field[: _depth_present(event, check.path) + 1]
            )
            if not self._is_emitted(decisive):
                text = path_text(field).replace('["*"]', ".*")
                return check._replace(outcome="excused", expected=text, note=entry.reason)
        return None

    def _is_emitted(self, field: KeyPath) -> bool:
        if field not in self._live:
            known = any(
                len(field) <= len(path)
                and all(a == b or "*" in (a, b) for a, b in zip(field, path, strict=False))
                for path in self._known
            )
            self._live[field] = known or any(_has(event, field) for event in self._events)
        return self._live[field]


def _covers(listed: FieldPath, path: KeyPath) -> KeyPath | None:
    """The beginning of a path that a listed one names, with its ``*`` kept."""
    covering: list[str | int] = []
    at = 0
    for key in path:
        if at == len(listed.steps):
            break
        step, at = listed.steps[at], at + 1
        while step not in (key, "*") and at in listed.joints:
            step, at = f"{step}.{listed.steps[at]}", at + 1
        if step not in (key, "*"):
            return None
        covering.append(step)
    return tuple(covering) if at == len(listed.steps) else None


def _depth_present(event: Any, path: KeyPath) -> int:
    return next(
        (n for n in range(len(path)) if FieldPath(path[: n + 1]).find(event)[1] is MISSING), len(path)
    )


def _has(value: Any, field: KeyPath) -> bool:
    if value is MISSING or not field:
        return value is not MISSING
    if field[0] != "*":
        return _has(FieldPath(field[:1]).find(value)[1], field[1:])
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(_has(child, field[1:]) for child in children)
