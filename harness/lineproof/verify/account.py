"""Give each check one outcome. Every verdict is built here, so nothing is left out in silence."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from lineproof.model.findings import CheckOutcome, CheckResult, Finding, Location, ScenarioVerdict, Verdict
from lineproof.rules.waivers import WaiverRule


class Account:
    """The checks of one scenario, or with no scenario those of the whole run."""

    def __init__(
        self, scenario: str | None = None, waivers: Sequence[WaiverRule] = (), *, strict: bool = False
    ) -> None:
        self._scenario = scenario
        self._waivers = waivers
        self._strict = strict
        self._findings: list[Finding] = []
        self._checks: list[CheckOutcome] = []
        #: The findings that a waiver or a declared bug covers.
        self.waived: list[Finding] = []

    @property
    def failed(self) -> bool:
        return any(check.status == "failed" for check in self._checks)

    def check(self, name: str, findings: Iterable[Finding], location: Location | None = None) -> CheckOutcome:
        """Record a check that was evaluated, with what it found."""
        standing, reasons = [], []
        for found in findings:
            finding = found if found.scenario else replace(found, scenario=self._scenario)
            waiver = next((waiver for waiver in self._waivers if waiver.covers(finding)), None)
            if waiver is None:
                standing.append(finding)
                continue
            self.waived.append(finding)
            reasons.append(waiver.reason)
            if waiver.known_bug:
                standing.append(replace(finding, severity="warning", hint=f"A known bug: {waiver.reason}"))
        self._findings += standing
        unchecked = [finding.message for finding in standing if finding.severity == "unchecked"]
        outcome = CheckOutcome(name, "passed", self._scenario, location)
        if any(finding.fails(strict=self._strict) for finding in standing):
            outcome = replace(outcome, status="failed")
        elif reasons:
            outcome = replace(outcome, status="waived", reason=reasons[0])
        elif unchecked:
            outcome = replace(outcome, status="unchecked", reason=unchecked[0])
        self._checks.append(outcome)
        return outcome

    def add(self, results: Iterable[CheckResult]) -> None:
        for result in results:
            self.check(result.name, result.findings, result.location)

    def not_evaluated(self, checks: Iterable[CheckResult], reason: str) -> None:
        """Record checks that another check's finding kept from being evaluated."""
        self._checks += [
            CheckOutcome(c.name, "unchecked", self._scenario, c.location, reason) for c in checks
        ]

    def skip(self, checks: Iterable[CheckResult], reason: str, location: Location | None = None) -> None:
        """Record checks that are not evaluated because the user said so. Only a strict run fails them."""
        self.not_evaluated(checks, reason)
        if self._strict:
            self.check(
                "skipped", [Finding("not-evaluated", reason, "unchecked", location=location)], location
            )

    def fail(self, name: str, reason: str) -> None:
        """Record a failure whose finding is reported once, for several scenarios."""
        self._checks.append(CheckOutcome(name, "failed", self._scenario, reason=reason))

    def verdict(self, scenario: ScenarioVerdict | None = None) -> Verdict:
        """``scenario`` gives the facts to list. A failed check overrides its status."""
        if scenario and self.failed:
            scenario = replace(scenario, status="failed", reason=None)
        return Verdict(
            findings=tuple(self._findings),
            scenarios=(scenario,) if scenario else (),
            waived=tuple(self.waived),
            checks=tuple(self._checks),
            strict=self._strict,
        )
