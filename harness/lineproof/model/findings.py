"""Findings, the outcome of each check, and the verdict that they add up to."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from lineproof.lineage import Graph

# "unchecked" marks a check that was not evaluated, because the user declared that or the input cannot
# decide it. A check that was not evaluated for any other reason is an error.
Severity = Literal["error", "warning", "unchecked"]
#: The rule of a finding that gives exit status 2.
UNUSABLE_INPUT = "unusable-input"
#: The scenario of the runs that belong to no DAG, in a capture that also has scenarios.
OTHER_JOBS = "(other jobs)"


@dataclass(frozen=True, slots=True)
class Location:
    """A place in a file."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that is wrong."""

    rule: str
    message: str
    severity: Severity = "error"
    scenario: str | None = None
    job: str | None = None
    run_id: str | None = None
    #: The run in a user's words: ``loops.process, iteration 2, map index 1, try 3``.
    run: str | None = None
    event_type: str | None = None
    #: Where in the event: ``run.facets.airflow.task.retries``.
    path: str | None = None
    #: Both are ready to print: JSON text, or words such as ``absent``.
    expected: str | None = None
    actual: str | None = None
    #: The expectation's place in its file.
    location: Location | None = None
    #: The event's place in its capture.
    event: Location | None = None
    #: What to do about it.
    hint: str | None = None
    #: Longer evidence, such as the end of a task's log.
    detail: str | None = None

    def fails(self, *, strict: bool = False) -> bool:
        return strict or self.severity == "error"


@dataclass(frozen=True, slots=True)
class CheckResult:
    """What evaluating one check found, before waivers. With no findings, it passed.

    A check that the input cannot decide has a finding of severity ``unchecked``, which gives the reason.
    """

    #: What is checked: ``runs: orders.load``.
    name: str
    location: Location | None = None
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True, slots=True)
class CheckOutcome:
    """The one outcome of a check."""

    name: str
    status: Literal["passed", "failed", "waived", "unchecked"]
    scenario: str | None = None
    location: Location | None = None
    #: Why it was waived, or not evaluated.
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class ScenarioVerdict:
    """The outcome of one scenario, or of one expected file."""

    name: str
    #: ``not-run`` is for one that the user left out of this run, as with ``--changed``.
    status: Literal["passed", "failed", "skipped", "not-run"]
    #: Why it was skipped, or not run.
    reason: str | None = None
    runs: int = 0
    #: Whether the loop-facts add-on changed its events.
    enriched: bool = False
    #: The jobs that executed a stub in place of their own code.
    stubbed: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Verdict:
    """The outcome of verifying captures."""

    findings: tuple[Finding, ...] = ()
    scenarios: tuple[ScenarioVerdict, ...] = ()
    events: int = 0
    runs: int = 0
    #: What the reader should know about the limits of the verdict.
    notes: tuple[str, ...] = ()
    #: The findings that a waiver or a known bug covers.
    waived: tuple[Finding, ...] = ()
    checks: tuple[CheckOutcome, ...] = ()
    #: Whether warnings, and checks that were not evaluated, fail too.
    strict: bool = False
    #: The places of the templates that were compared with at least one event.
    applied: frozenset[Location] = frozenset()
    #: The lineage of each capture, for the checks that span scenarios.
    graphs: tuple[Graph, ...] = field(default=(), compare=False, repr=False)

    @property
    def failures(self) -> tuple[Finding, ...]:
        """The findings that make it fail."""
        return tuple(finding for finding in self.findings if finding.fails(strict=self.strict))

    @property
    def exit_status(self) -> int:
        """0 passed, 1 findings, 2 part of the job could not be done. The CLI, pytest and `ok` all use it."""
        failures = self.failures
        if any(finding.rule == UNUSABLE_INPUT for finding in failures):
            return 2
        return 1 if failures else 0

    @property
    def ok(self) -> bool:
        return self.exit_status == 0

    def __add__(self, other: Verdict) -> Verdict:
        return Verdict.total([self, other])

    @staticmethod
    def total(verdicts: Iterable[Verdict]) -> Verdict:
        """The sum of many verdicts, in linear time."""
        parts = list(verdicts)
        return Verdict(
            tuple(finding for part in parts for finding in part.findings),
            tuple(scenario for part in parts for scenario in part.scenarios),
            sum(part.events for part in parts),
            sum(part.runs for part in parts),
            tuple(dict.fromkeys(note for part in parts for note in part.notes)),
            tuple(finding for part in parts for finding in part.waived),
            tuple(check for part in parts for check in part.checks),
            any(part.strict for part in parts),
            frozenset(place for part in parts for place in part.applied),
            tuple(graph for part in parts for graph in part.graphs),
        )
