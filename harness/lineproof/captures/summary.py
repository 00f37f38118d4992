"""Summaries of runs and events: what stays in memory after a capture is read."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from lineproof.model.datasets import NO_LINEAGE, Lineage, accumulate
from lineproof.model.findings import Location
from lineproof.model.ledger import DagRunRecord, Execution
from lineproof.model.runs import TERMINAL, describe

_RANKS = {"START": 0, **dict.fromkeys(TERMINAL, 2)}


class JobInfo(NamedTuple):
    """What an event says it is about."""

    name: str
    namespace: str
    kind: Literal["dag", "task", "other"] = "other"
    dag: str | None = None
    dag_run_id: str | None = None
    task: str | None = None
    clear_number: int | None = None
    #: Whether it has Airflow's own run facet, which a state set by hand lacks.
    detailed: bool = False
    deferrable: bool = False
    airflow: str | None = None
    #: The name of a task's operator class.
    operator: str | None = None
    #: Whether it is a streaming job or a service, which need not end.
    continuous: bool = False


class Position(NamedTuple):
    """Which execution of its task an event says it is about."""

    iteration: int | None = None
    map_index: int | None = None
    try_number: int | None = None
    trajectory: int | None = None


class Relative(NamedTuple):
    """A parent, a root or a dependency, as an event names it."""

    run_id: str | None
    name: str | None
    namespace: str | None


class Dates(NamedTuple):
    """The dates that an event gives its run, as written."""

    logical_date: str | None = None
    data_interval_start: str | None = None
    data_interval_end: str | None = None
    nominal_start: str | None = None
    nominal_end: str | None = None


class Dependencies(NamedTuple):
    """The ``jobDependencies`` facet."""

    upstream: frozenset[Relative]
    downstream: frozenset[Relative]
    #: The facet's trigger rule, and the type and rules of each dependency.
    conditions: frozenset[tuple[object, ...]]


class Details(NamedTuple):
    """What an event says of datasets, dates and dependencies. Events that say the same share one."""

    lineage: Lineage = NO_LINEAGE
    dates: Dates = Dates()
    dependencies: Dependencies | None = None


class StaticEvent(NamedTuple):
    """A job event or a dataset event, which belongs to no run."""

    #: None for a dataset event, whose dataset is the one output of its lineage.
    job: JobInfo | None
    lineage: Lineage
    location: Location


@dataclass(slots=True, eq=False)
class EventSummary:
    """What is kept of one event. Not frozen, which would triple the cost of making one."""

    time: float | None
    type: str | None
    digest: int
    job: JobInfo
    position: Position
    parent: Relative | None
    root: Relative | None
    details: Details
    file: str
    line: int

    @property
    def location(self) -> Location:
        return Location(self.file, self.line)

    @property
    def by_hand(self) -> bool:
        """Whether it has the shape of the event for a task's state that was set from outside the task."""
        return self.job.kind == "task" and not self.job.detailed and self.type in TERMINAL


def in_time_order(time: float | None, event_type: str | None, digest: int) -> tuple[float, int, int]:
    """A sort key that does not depend on the order of the file."""
    rank = _RANKS.get(event_type or "", 1)
    return (math.inf if rank else -math.inf) if time is None else time, rank, digest


@dataclass(slots=True, eq=False)
class RunSummary:
    """A run without its events' bodies. The join fills in the ledger's side."""

    run_id: str
    events: list[EventSummary]
    job: JobInfo
    position: Position
    scenario: str | None = None
    #: What Airflow recorded for it: more than one record only where a runId was reused.
    records: tuple[Execution | DagRunRecord, ...] = ()

    @property
    def execution(self) -> Execution | None:
        return self.records[0] if self.records and isinstance(self.records[0], Execution) else None

    @property
    def parent(self) -> Relative | None:
        for event in self.events:
            if event.parent:
                return event.parent
        return None

    @property
    def root(self) -> Relative | None:
        for event in self.events:
            if event.root:
                return event.root
        return None

    @property
    def end(self) -> EventSummary | None:
        for event in reversed(self.events):
            if event.type in TERMINAL:
                return event
        return None

    @property
    def lineage(self) -> Lineage:
        """The datasets of all its events together. It is worked out on each call."""
        said = [event.details.lineage for event in self.events if event.details.lineage is not NO_LINEAGE]
        return accumulate(said) if said else NO_LINEAGE

    @property
    def label(self) -> str:
        return describe(self.job.name, *self.position)

    def attempts(self) -> list[list[EventSummary]]:
        """Its events, split wherever a START shows that another execution took the same runId."""
        if sum([event.type == "START" for event in self.events]) < 2:
            return [self.events]
        attempts: list[list[EventSummary]] = []
        latest: dict[object, list[EventSummary]] = {}
        ended: set[int] = set()
        for event in self.events:
            key = event.job.name, event.job.dag_run_id, event.position
            attempt = latest.get(key)
            if not attempts or (event.type == "START" and (attempt is None or id(attempt) in ended)):
                attempt = latest[key] = []
                attempts.append(attempt)
            attempt = attempts[-1] if attempt is None else attempt
            attempt.append(event)
            if event.type in TERMINAL:
                ended.add(id(attempt))
        # An end with a START dated after it is one execution with a wrong clock.
        return attempts if all(attempt[0].type == "START" for attempt in attempts) else [self.events]


def subject(events: list[EventSummary]) -> tuple[JobInfo, Position]:
    """What the first event that has Airflow's facet says, or else what the names tell."""
    for event in events:
        if event.job.detailed and event.job.dag:
            return event.job, event.position
    event = events[0]
    job = event.job
    if job.kind == "dag":
        job = job._replace(dag=job.name)
    elif job.kind == "task" and event.parent and job.name.startswith(f"{(dag := event.parent.name)}."):
        job = job._replace(dag=dag, task=job.name.removeprefix(f"{dag}."))
    return job, event.position
