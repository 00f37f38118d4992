"""Waivers and known bugs: findings that are accepted for a reason. One that covers nothing is an error."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lineproof.model.findings import CheckResult, Finding, Location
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


def check_used(waivers: Iterable[WaiverRule], waived: Sequence[Finding]) -> list[CheckResult]:
    """A result for each waiver. One that waived nothing fails, as does a known bug that did not occur."""
    return [
        CheckResult(
            f"waiver: {waiver.rule} for {waiver.job}",
            waiver.location,
            () if any(map(waiver.covers, waived)) else (_unused(waiver),),
        )
        for waiver in waivers
    ]


def _unused(waiver: WaiverRule) -> Finding:
    what = f"{waiver.rule} for {waiver.job}"
    if waiver.known_bug:
        rule, message = "known-bug-fixed", f"the known bug ({what}) no longer occurs: {waiver.reason}"
        hint = "End its version range before this version, or remove it."
    else:
        rule, message = "unused-waiver", f"the waiver of {what} waives nothing"
        hint = "Remove it, or correct its rule or job."
    return Finding(rule, message, job=waiver.job, location=waiver.location, hint=hint)
