"""Build the summary of each run, one event at a time."""

from __future__ import annotations

import re
import zlib
from collections import Counter
from typing import Any, Literal, TypeVar

import orjson

from lineproof.captures.datasets import LineageReader
from lineproof.captures.summary import (
    Dates,
    Dependencies,
    Details,
    EventSummary,
    JobInfo,
    Position,
    Relative,
    RunSummary,
    StaticEvent,
    in_time_order,
    subject,
)
from lineproof.loop_facts import MARKER
from lineproof.model.findings import Location
from lineproof.model.ledger import DagRunRecord, Execution
from lineproof.model.runs import TERMINAL
from lineproof.model.times import instant
from lineproof.model.values import dig, dig_list

_Shared = TypeVar("_Shared", JobInfo, Position, Relative, Dates)
_NOTHING: dict[str, Any] = {}
_TYPES = {name: name for name in ("START", "RUNNING", "OTHER", *TERMINAL)}
_PROVIDER = re.compile(r"/providers-openlineage/(\d[^/]*)")
_CONDITIONS = ("dependency_type", "sequence_trigger_rule", "status_trigger_rule")
_EXECUTING = re.compile(r", in execute\b")
_PREPARING = re.compile(r", in pre_execute\b|_pre_execute_hook")
_RENDERING = re.compile(r"render_template|jinja2")


def canonical(data: dict[str, Any]) -> bytes:
    """An event as compact JSON with sorted keys: equal events give equal bytes."""
    return orjson.dumps(data, option=orjson.OPT_SORT_KEYS)


def run_id_of(data: dict[str, Any]) -> str | None:
    """The run that an event belongs to. Job and dataset events have none."""
    run_id = dig(data, "run", "runId")
    return run_id if type(run_id) is str else None


class RunIndex:
    """Every run of a capture, built up one event at a time."""

    def __init__(self) -> None:
        self.by_id: dict[str, RunSummary] = {}
        self.events = 0
        #: The job events and dataset events, in the order of the file.
        self.static: list[StaticEvent] = []
        #: For a DAG's run, the tasks that its last event calls skipped.
        self.skipped: dict[str, frozenset[str]] = {}
        #: For a failed task's run, what its stack trace shows it was doing.
        self.failed_while: dict[str, str] = {}
        #: By the id of an execution, the later records in which its state was set by hand.
        self.overrides: dict[int, list[Execution]] = {}
        #: For a runId that several executions share, each one's events and record.
        self.shares: dict[str, list[tuple[list[EventSummary], Execution | DagRunRecord]]] = {}
        #: The runs with an event that says that the loop-facts add-on enriched it.
        self.enriched: set[str] = set()
        self._producers: Counter[str] = Counter()
        self._shared: dict[Any, Any] = {}
        self._reader = LineageReader()

    @property
    def airflow(self) -> str | None:
        """The version that most runs name."""
        versions = Counter(run.job.airflow for run in self.by_id.values() if run.job.airflow)
        return max(sorted(versions), key=versions.__getitem__, default=None)

    @property
    def provider(self) -> str | None:
        producers = sorted(self._producers, key=lambda producer: (-self._producers[producer], producer))
        return next((found[1] for producer in producers if (found := _PROVIDER.search(producer))), None)

    def named(self, relative: Relative | None) -> RunSummary | None:
        """The run that a parent facet names, if the capture holds it."""
        return self.by_id.get(relative.run_id) if relative and relative.run_id else None

    def add(self, data: dict[str, Any], text: bytes, file: str, line: int) -> RunSummary | None:
        """Note one event, given with its canonical text, and return its run."""
        self.events += 1
        if (run_id := run_id_of(data)) is None:
            described = self._subject(_object(data, "job"), _NOTHING)[0] if "job" in data else None
            self.static.append(
                StaticEvent(described, self._reader.read(data, _NOTHING), Location(file, line))
            )
            return None
        facets = _object(data["run"], "facets")
        job, position = self._subject(_object(data, "job"), facets)
        parent = _object(facets, "parent") or _object(facets, "parentRun")
        event_type = _TYPES.get(_text(data, "eventType") or "")
        event = EventSummary(
            instant(data.get("eventTime")),
            event_type,
            zlib.crc32(text),
            job,
            position,
            self._relative(parent),
            self._relative(_object(parent, "root")),
            self._details(data, facets),
            file,
            line,
        )
        run = self.by_id.get(run_id)
        if run is None:
            run = self.by_id[run_id] = RunSummary(run_id, [event], job, position)
        elif len(run.events) == 1:
            # Most runs have two events, and `append` would make room for eight.
            run.events = [run.events[0], event]
        else:
            run.events.append(event)
        if MARKER in facets:
            self.enriched.add(run.run_id)
        if job.kind != "other":
            self._producers[_text(data, "producer") or ""] += 1
            if event_type in TERMINAL:
                self._note_ending(run.run_id, facets)
        return run

    def finish(self) -> None:
        """Put events and runs in time order, and settle what each run is a run of."""
        self._shared.clear()
        self._reader = LineageReader()
        for run in self.by_id.values():
            run.events.sort(key=_order)
            run.job, run.position = subject(run.events)
        ordered = sorted(self.by_id.values(), key=lambda run: run.run_id)
        ordered.sort(key=lambda run: run.events[0].time or 0.0)
        self.by_id.clear()
        self.by_id.update((run.run_id, run) for run in ordered)

    def _subject(self, job: dict[str, Any], facets: dict[str, Any]) -> tuple[JobInfo, Position]:
        name = _text(job, "name") or ""
        of_task = _object(facets, "airflow")
        details = of_task or _object(facets, "airflowDagRun")
        job_type = _object(_object(job, "facets"), "jobType")
        kind: Literal["dag", "task", "other"] = "other"
        if job_type.get("integration") == "AIRFLOW" and job_type.get("jobType") in ("TASK", "DAG"):
            kind = "task" if job_type["jobType"] == "TASK" else "dag"
        elif not job_type and (details or "airflowState" in facets):
            kind = "task" if of_task else "dag"
        namespace = _text(job, "namespace") or ""
        if kind == "other":
            continuous = job_type.get("processingType") in ("STREAMING", "SERVICE")
            return self._share(JobInfo(name, namespace, continuous=continuous)), self._share(Position())
        dag_run, task = _object(details, "dagRun"), _object(details, "task")
        instance, engine = _object(details, "taskInstance"), _object(facets, "processing_engine")
        loop, map_index = _object(instance, "loop"), _whole(instance, "map_index")
        subject = JobInfo(
            name,
            namespace,
            kind,
            _text(_object(details, "dag"), "dag_id") or _text(dag_run, "dag_id"),
            _text(dag_run, "run_id"),
            _text(task, "task_id"),
            _whole(dag_run, "clear_number"),
            bool(of_task if kind == "task" else details),
            task.get("deferrable") is True or bool(task.get("hitl_summary")),
            _text(engine, "version"),
            _text(task, "operator_class"),
        )
        position = Position(
            _whole(loop, "index"),
            None if map_index == -1 else map_index,
            _whole(instance, "try_number"),
            _whole(loop, "trajectory"),
        )
        return self._share(subject), self._share(position)

    def _relative(self, facet: dict[str, Any]) -> Relative | None:
        if not facet:
            return None
        run, job = _object(facet, "run"), _object(facet, "job")
        return self._share(Relative(_text(run, "runId"), _text(job, "name"), _text(job, "namespace")))

    def _details(self, data: dict[str, Any], facets: dict[str, Any]) -> Details:
        lineage = self._reader.read(data, facets)
        dag_run = _object(facets, "airflow") or _object(facets, "airflowDagRun")
        dag_run, nominal = _object(dag_run, "dagRun"), _object(facets, "nominalTime")
        dates = (
            _text(dag_run, "logical_date") or _text(dag_run, "execution_date"),
            _text(dag_run, "data_interval_start"),
            _text(dag_run, "data_interval_end"),
            _text(nominal, "nominalStartTime"),
            _text(nominal, "nominalEndTime"),
        )
        dependencies = self._dependencies(facets["jobDependencies"]) if "jobDependencies" in facets else None
        key = id(lineage), dates, dependencies
        known: Details | None = self._shared.get(key)
        if known is None:
            known = Details(lineage, self._share(Dates(*dates)), dependencies)
            self._shared[id(lineage), known.dates, dependencies] = known
        return known

    def _dependencies(self, facet: Any) -> Dependencies:
        sides = []
        conditions: set[tuple[object, ...]] = {(str(dig(facet, "trigger_rule")),)}
        for side in ("upstream", "downstream"):
            entries = [entry for entry in dig_list(facet, side) if type(entry) is dict]
            sides.append(frozenset(filter(None, map(self._relative, entries))))
            conditions.update(
                (side, _text(_object(entry, "job"), "name"), *(_text(entry, key) for key in _CONDITIONS))
                for entry in entries
            )
        shared = frozenset(conditions)
        return Dependencies(sides[0], sides[1], self._shared.setdefault(shared, shared))

    def _note_ending(self, run_id: str, facets: dict[str, Any]) -> None:
        if states := _object(_object(facets, "airflowState"), "tasksState"):
            if skipped := frozenset(task for task, state in states.items() if state == "skipped"):
                self.skipped[run_id] = self._shared.setdefault(skipped, skipped)
        elif "errorMessage" in facets and (
            stage := stage_of_failure(_text(_object(facets, "errorMessage"), "stackTrace") or "")
        ):
            self.failed_while[run_id] = stage

    def _share(self, value: _Shared) -> _Shared:
        """One copy of each value, and of each string in it, which is what keeps a run under 1 KB."""
        shared = self._shared
        known: _Shared | None = shared.get(value)
        if known is None:
            parts: list[Any] = [shared.setdefault(v, v) if type(v) is str else v for v in value]
            known = type(value)(*parts)
            shared[known] = known
        return known


def stage_of_failure(stack_trace: str) -> Literal["executing", "preparing", "rendering"] | None:
    """Whether a task failed in its operator, or earlier: in ``pre_execute`` or in rendering templates."""
    if _EXECUTING.search(stack_trace):
        return "executing"
    if _PREPARING.search(stack_trace):
        return "preparing"
    return "rendering" if _RENDERING.search(stack_trace) else None


def _order(event: EventSummary) -> tuple[float, int, int]:
    return in_time_order(event.time, event.type, event.digest)


def _object(parent: dict[str, Any], key: str) -> dict[str, Any]:
    value = parent.get(key)
    return value if type(value) is dict else _NOTHING


def _text(parent: dict[str, Any], key: str) -> str | None:
    value = parent.get(key)
    return value if type(value) is str else None


def _whole(parent: dict[str, Any], key: str) -> int | None:
    value = parent.get(key)
    return value if type(value) is int else None
