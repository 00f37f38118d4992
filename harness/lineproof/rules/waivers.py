"""Waivers and known bugs: findings set aside for a reason, and only while they occur."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from lineproof.model.findings import Finding, Location
from lineproof.model.globs import glob_match


@dataclass(frozen=True, slots=True)
class WaiverRule:
    rule: str
    #: A job's name, in which ``*`` stands for any text.
    job: str
    reason: str
    location: Location | None = None
    #: Narrows it to findings at or under this path of the event.
    path: str | None = None
    #: A known bug's findings stay in view, as warnings.
    known_bug: bool = False

    def names(self, job: str | None) -> bool:
        return glob_match(job or "", self.job)

    def covers(self, finding: Finding) -> bool:
        if finding.rule != self.rule or not self.names(finding.job):
            return False
        return not self.path or f"{finding.path}.".startswith((f"{self.path}.", f"{self.path}["))


def apply(findings: Iterable[Finding], waivers: Sequence[WaiverRule]) -> tuple[list[Finding], list[Finding]]:
    """The findings that stand, and those that were set aside."""
    standing, waived = [], []
    for finding in findings:
        waiver = next((waiver for waiver in waivers if waiver.covers(finding)), None)
        if waiver is None:
            standing.append(finding)
            continue
        waived.append(finding)
        if waiver.known_bug:
            standing.append(replace(finding, severity="warning", hint=f"A known bug: {waiver.reason}"))
    return standing, waived


def unused(
    waivers: Iterable[WaiverRule], waived: Sequence[Finding], scenario: str | None = None
) -> list[Finding]:
    """A finding for each waiver that waived nothing, and for each known bug that did not occur."""
    return [_unused(waiver, scenario) for waiver in waivers if not any(map(waiver.covers, waived))]


def _unused(waiver: WaiverRule, scenario: str | None) -> Finding:
    what = f"{waiver.rule} for {waiver.job}"
    if waiver.known_bug:
        rule, message = "known-bug-fixed", f"the known bug ({what}) no longer occurs: {waiver.reason}"
        hint = "End its version range before this version, or remove it."
    else:
        rule, message = "unused-waiver", f"the waiver of {what} waives nothing"
        hint = "Remove it, or correct its rule or job."
    return Finding(rule, message, scenario=scenario, job=waiver.job, location=waiver.location, hint=hint)


Waiver = WaiverRule
