"""Events, and the runs that they are grouped into."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from lineproof.model.findings import Location
from lineproof.model.ledger import DagRunRecord, Execution

TERMINAL = frozenset({"COMPLETE", "FAIL", "ABORT"})


@dataclass(frozen=True, slots=True)
class Event:
    """One OpenLineage message, and where it was read."""

    data: dict[str, Any]
    location: Location

    @property
    def type(self) -> str | None:
        value = self.data.get("eventType")
        return value if isinstance(value, str) else None


@dataclass(frozen=True, slots=True)
class Run:
    """The events that share a runId, and what they are a run of.

    Where there is a ledger, the coordinates are those of the execution that the run was joined to;
    otherwise they are what the events say. None means that it does not apply or is not known.
    """

    run_id: str
    job: str
    namespace: str
    #: In time order.
    events: tuple[Event, ...]
    #: ``other`` is any job that is not an Airflow DAG or task.
    kind: Literal["dag", "task", "other"] = "other"
    scenario: str | None = None
    dag: str | None = None
    dag_run_id: str | None = None
    task: str | None = None
    iteration: int | None = None
    trajectory: int | None = None
    map_index: int | None = None
    try_number: int | None = None
    clear_number: int | None = None
    parent_id: str | None = None
    #: The first and last event's time, in seconds since the epoch.
    began: float | None = None
    ended: float | None = None
    execution: Execution | None = None
    dag_run: DagRunRecord | None = None

    @property
    def start(self) -> Event | None:
        """The first START event."""
        return next((event for event in self.events if event.type == "START"), None)

    @property
    def end(self) -> Event | None:
        """The last terminal event."""
        return next((event for event in reversed(self.events) if event.type in TERMINAL), None)

    @property
    def ends(self) -> str | None:
        """``COMPLETE``, ``FAIL`` or ``ABORT``."""
        end = self.end
        return end.type if end else None

    @property
    def label(self) -> str:
        return describe(self.job, self.iteration, self.map_index, self.try_number, self.trajectory)


def describe(
    job: str,
    iteration: int | None = None,
    map_index: int | None = None,
    try_number: int | None = None,
    trajectory: int | None = None,
) -> str:
    """Name a run or an execution in a user's words."""
    coordinates = {
        "trajectory": None if trajectory == 1 else trajectory,
        "iteration": iteration,
        "map index": map_index,
        "try": try_number,
    }
    return ", ".join([job, *(f"{name} {value}" for name, value in coordinates.items() if value is not None)])
