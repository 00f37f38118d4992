"""Choosing which findings to show, when there are too many to read."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from lineproof.model.findings import Finding, Severity

#: Of findings that differ only in their run, and of one rule in all.
PER_KIND = 10
PER_RULE = 200
_JOBS_NAMED = 3


@dataclass(frozen=True, slots=True)
class Omitted:
    """Findings of one rule that are counted and not shown."""

    rule: str
    severity: Severity
    count: int
    jobs: tuple[str, ...]

    @property
    def message(self) -> str:
        named = ", ".join(self.jobs[:_JOBS_NAMED])
        if (others := len(self.jobs) - _JOBS_NAMED) > 0:
            named += f" and {counted(others, 'other job')}"
        return f"and {self.count:,} more like these" + (f", in {named}" if named else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def digest(findings: Iterable[Finding]) -> tuple[list[Finding], list[Omitted]]:
    """The findings to show, in their order, and a count of the rest."""
    shown = []
    seen: Counter[object] = Counter()
    left: dict[tuple[str, Severity], Counter[str | None]] = defaultdict(Counter)
    for finding in findings:
        rule = finding.rule, finding.severity
        # Each line of an expected file is a kind of its own, so every difference is seen at once.
        kind = (
            rule,
            finding.location,
            finding.path if finding.location else None,
            finding.run is None and finding.message,
        )
        seen[kind] += 1
        if seen[kind] <= PER_KIND and seen[rule] < PER_RULE:
            seen[rule] += 1
            shown.append(finding)
        else:
            left[rule][finding.job] += 1
    omitted = [
        Omitted(rule, severity, jobs.total(), tuple(job for job, _ in jobs.most_common() if job))
        for (rule, severity), jobs in left.items()
    ]
    return shown, omitted
