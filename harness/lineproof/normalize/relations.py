"""The named values of a run: what differs between two runs of a DAG, but is the same throughout one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from lineproof.model.runs import Run
from lineproof.model.times import instant
from lineproof.model.values import dig_dict, dig_text
from lineproof.normalize.dates import day_of
from lineproof.normalize.ports import Ports
from lineproof.normalize.wildcards import UUID, VERSION, Wildcard, one_of

#: The times that a DAG's templates make dates from.
ANCHORS = ("logical_date", "data_interval_start", "data_interval_end")
#: The keys of ``dagRun`` and ``processing_engine``, and the name of the value that each holds.
FIELDS = {
    **{name: name for name in (*ANCHORS, "run_after", "dag_version_id")},
    "execution_date": "logical_date",
    "start_date": "dag_start_date",
    "run_id": "dag_run_id",
    "version": "airflow_version",
    "openlineageAdapterVersion": "provider_version",
}
NAMES = frozenset(
    {*FIELDS.values(), "run_id", "dag_run_uuid", "run_ids", "ports", "project_folder", "dag_facet"}
)
_MAX_ANCESTORS = 100


@dataclass(eq=False)
class ScenarioValues:
    """What the runs of one scenario share."""

    #: The job of each runId.
    jobs: dict[str, str] = field(default_factory=dict)
    #: Events that have not been searched for ports yet, since few files ask for one.
    unread: list[dict[str, Any]] = field(default_factory=list)
    found: Ports = field(default_factory=Ports)

    @cached_property
    def ports(self) -> dict[str, int]:
        for event in self.unread:
            self.found.add(event)
        return self.found.named()

    @cached_property
    def run_ids(self) -> dict[str, str | Wildcard]:
        by_job = defaultdict(list)
        for run_id, job in self.jobs.items():
            by_job[job].append(run_id)
        return {job: one_of(ids) for job, ids in by_job.items()}


@dataclass(eq=False)
class Context:
    """What the runs of one DAG run share."""

    scenario: ScenarioValues
    dag: str | None
    values: dict[str, Any] = field(default_factory=dict)
    #: The days on which it ran, as ordinals.
    days: set[int] = field(default_factory=set)
    #: How good a source the event was that gave the values. Less is better.
    rank: tuple[Any, ...] | None = None


class NamedValues(Mapping[str, Any]):
    """The named values of one run. One that its events do not give is not there."""

    def __init__(self, run_id: str, context: Context) -> None:
        self.run_id, self.context = run_id, context

    def __getitem__(self, name: str) -> Any:
        if name == "run_id":
            return self.run_id
        if name in ("ports", "run_ids"):
            return getattr(self.context.scenario, name)
        return self.context.values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(("run_id", "ports", "run_ids", *self.context.values))

    def __len__(self) -> int:
        return len(list(iter(self)))


class Relations:
    """Reads the named values from runs. A task's are those of its DAG run, so the two must agree."""

    def __init__(self, runs: Iterable[Run] = ()) -> None:
        self._scenarios: dict[str | None, ScenarioValues] = defaultdict(ScenarioValues)
        self._contexts: dict[Hashable, Context] = {}
        self._runs: dict[str, tuple[Context, str | None]] = {}
        for run in runs:
            for event in run.events:
                self._read(run, event.data).unread.append(event.data)

    def add(self, run: Run, event: dict[str, Any]) -> None:
        """Read one more event without keeping it, before the first call of `of`. The run needs no events."""
        self._read(run, event).found.add(event)

    def of(self, run: Run) -> NamedValues:
        context, parent = self._context(run), run.parent_id
        # A query or a Spark job belongs to the DAG run of the task that started it.
        for _ in range(_MAX_ANCESTORS):
            if context.dag or parent not in self._runs:
                break
            context, parent = self._runs[parent]
        return NamedValues(run.run_id, context)

    def _context(self, run: Run) -> Context:
        key = (run.scenario, run.dag, run.dag_run_id, run.clear_number or 0) if run.dag else run.run_id
        if key not in self._contexts:
            self._contexts[key] = Context(self._scenarios[run.scenario], run.dag)
        return self._contexts[key]

    def _read(self, run: Run, event: dict[str, Any]) -> ScenarioValues:
        context = self._context(run)
        if run.run_id not in self._runs:
            self._runs[run.run_id] = context, run.parent_id
            context.scenario.jobs[run.run_id] = run.job
            if run.began is not None:
                context.days.add(int(run.began // 86400) + _EPOCH_DAY)
        facets = dig_dict(event, "run", "facets")
        airflow = dig_dict(facets, "airflowDagRun") or dig_dict(facets, "airflow")
        rank: tuple[Any, ...] = (not airflow, run.kind != "dag")
        if context.rank is None or rank <= context.rank[:2]:
            rank += (
                "nominalTime" not in facets,
                event.get("eventType") != "START",
                run.began or 0,
                run.run_id,
            )
            if context.rank is None or rank < context.rank:
                context.rank, context.values = rank, _values(run, facets, airflow)
        return context.scenario


_EPOCH_DAY = day_of("1970-01-01") or 0


def _values(run: Run, facets: dict[str, Any], airflow: dict[str, Any]) -> dict[str, Any]:
    given = {**dig_dict(facets, "processing_engine"), **dig_dict(airflow, "dagRun")} if airflow else {}
    values = {name: given[key] for key, name in FIELDS.items() if _is_valid(name, given.get(key))}
    nominal = dig_text(facets, "nominalTime", "nominalStartTime")
    if nominal and day_of(nominal) and not values.keys() & set(ANCHORS):
        values["logical_date"] = nominal
    if run.kind == "dag":
        values["dag_run_uuid"] = run.run_id
        values["dag_facet"] = dig_dict(airflow, "dag")
    folders = PurePosixPath(dig_text(airflow, "dag", "fileloc") or "").parents
    project = next(
        (folder.parent for folder in folders if folder.name == "dags"), folders[0] if folders else None
    )
    if project and project.is_absolute() and project.name:
        values["project_folder"] = str(project)
    return values


def _is_valid(name: str, value: Any) -> bool:
    if not isinstance(value, str) or not value:
        return False
    if name.endswith("_version"):
        return VERSION.fullmatch(value) is not None
    if name.endswith("_id"):
        return name == "dag_run_id" or UUID.fullmatch(value) is not None
    return len(value) > len("2000-01-01") and instant(value) is not None and day_of(value) is not None
