"""The input of the rules: the runs of a capture, its ledger and its versions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lineproof.captures.index import RunIndex
from lineproof.captures.summary import EventSummary, RunSummary
from lineproof.model.findings import Finding
from lineproof.model.ledger import DagRunRecord, Ledger
from lineproof.model.upstream import RunVersions

#: Seconds by which the clocks of a scheduler and its workers, or an event and its record, may differ.
CLOCK_TOLERANCE = 60


@dataclass(frozen=True)
class Evidence:
    index: RunIndex
    ledger: Ledger | None = None
    versions: RunVersions = field(default_factory=RunVersions)
    #: Jobs that an expected file says will defer.
    deferred_jobs: frozenset[str] = frozenset()
    #: Scenarios that were cut short, so that their runs cannot be complete.
    aborted: frozenset[str | None] = frozenset()

    @property
    def runs(self) -> Iterable[RunSummary]:
        return self.index.by_id.values()

    def dag_run_of(self, run: RunSummary) -> DagRunRecord | None:
        """The ledger's record of the DAG run that a run is, or is part of."""
        return self._dag_runs.get((run.job.dag, run.job.dag_run_id, run.job.clear_number))

    @cached_property
    def _dag_runs(self) -> dict[object, DagRunRecord]:
        records = self.ledger.dag_runs if self.ledger else ()
        return {(record.dag_id, record.dag_run_id, record.clear_number): record for record in records}


def about(
    run: RunSummary, rule: str, message: str, event: EventSummary | None = None, **details: Any
) -> Finding:
    """A finding about a run, or about one of its events."""
    return Finding(
        rule,
        message,
        scenario=run.scenario,
        job=run.job.name,
        run_id=run.run_id,
        run=run.label,
        event_type=event.type if event else None,
        event=(event or run.events[0]).location,
        **details,
    )


def span(seconds: float) -> str:
    """A length of time in words."""
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.6f}".rstrip("0").rstrip(".") + " s"
