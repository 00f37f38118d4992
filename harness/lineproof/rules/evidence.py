"""What the rules judge: the runs of a capture, and what is known about them from elsewhere."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lineproof.captures.index import RunIndex
from lineproof.captures.summary import EventSummary, RunSummary
from lineproof.model.findings import Finding
from lineproof.model.ledger import Ledger

#: Seconds by which the clocks of a scheduler and its workers, or an event and its record, may differ.
CLOCK_TOLERANCE = 60


@dataclass(frozen=True)
class Evidence:
    traces: RunIndex
    ledger: Ledger | None = None
    #: Major and minor version, or empty when unknown.
    airflow: tuple[int, ...] = ()
    provider: tuple[int, ...] = ()
    #: Jobs that an expected file says will defer.
    deferred_jobs: frozenset[str] = frozenset()
    #: Scenarios that were cut short, so that their runs cannot be complete.
    aborted: frozenset[str | None] = frozenset()

    @property
    def runs(self) -> Iterable[RunSummary]:
        return self.traces.by_id.values()

    @cached_property
    def timed_out(self) -> set[tuple[str, str, int]]:
        dag_runs = self.ledger.dag_runs if self.ledger else ()
        return {
            (run.dag_id, run.dag_run_id, run.clear_number) for run in dag_runs if run.reason == "timed_out"
        }


def about(
    trace: RunSummary, rule: str, message: str, mark: EventSummary | None = None, **details: Any
) -> Finding:
    """A finding about a run, or about one of its events."""
    return Finding(
        rule,
        message,
        scenario=trace.scenario,
        job=trace.job.name,
        run_id=trace.run_id,
        run=trace.label,
        event_type=mark.type if mark else None,
        event=(mark or trace.events[0]).location,
        **details,
    )


def span(seconds: float) -> str:
    """A length of time in words."""
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.6f}".rstrip("0").rstrip(".") + " s"
