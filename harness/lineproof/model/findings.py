"""What is wrong, as data. Wording for a terminal, JSON, JUnit or HTML comes later."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

# "unchecked" marks a check that could not run, such as a field that this provider does not emit.
Severity = Literal["error", "warning", "unchecked"]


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


@dataclass(frozen=True, slots=True)
class ScenarioVerdict:
    """How one scenario, or one expected file, fared."""

    name: str
    status: Literal["passed", "failed", "skipped"]
    #: Why it was skipped.
    reason: str | None = None
    runs: int = 0
    #: Whether the loop-facts add-on changed its events.
    enriched: bool = False


@dataclass(frozen=True, slots=True)
class Verdict:
    """The outcome of verifying captures."""

    findings: tuple[Finding, ...] = ()
    scenarios: tuple[ScenarioVerdict, ...] = ()
    events: int = 0
    runs: int = 0
    #: What the reader should know about how far the verdict reaches.
    notes: tuple[str, ...] = ()
    #: What a waiver or a known bug set aside.
    waived: tuple[Finding, ...] = ()

    @property
    def ok(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)

    def __add__(self, other: Verdict) -> Verdict:
        return Verdict(
            self.findings + other.findings,
            self.scenarios + other.scenarios,
            self.events + other.events,
            self.runs + other.runs,
            tuple(dict.fromkeys(self.notes + other.notes)),
            self.waived + other.waived,
        )
