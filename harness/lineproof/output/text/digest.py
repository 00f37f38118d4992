"""Group the findings that have one cause, and limit how many groups are shown."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from lineproof.model.findings import Finding, Severity

#: How many groups are shown of one line of an expected file, and of one rule.
PER_KIND = 10
PER_RULE = 50
_NAMED = 3

#: Findings with one cause, in the order in which they were found.
Group = Sequence[Finding]


@dataclass(frozen=True, slots=True)
class Omitted:
    """Findings of one rule that are counted and not shown."""

    rule: str
    severity: Severity
    count: int
    jobs: tuple[str, ...]

    @property
    def message(self) -> str:
        where = f", in {some(self.jobs)}" if self.jobs else ""
        return f"and {self.count:,} more like these{where} (-v lists them)"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], limit: int = _NAMED, separator: str = ", ") -> str:
    """The first few names, and a count of the rest."""
    rest = len(names) - limit
    return separator.join(names[:limit]) + (f" and {rest:,} more" if rest > 0 else "")


def grouped(findings: Iterable[Finding]) -> list[Group]:
    groups: dict[Hashable, list[Finding]] = defaultdict(list)
    for finding, root in with_roots(findings):
        groups[root.rule, root.severity, root.expected, root.actual, _cause(root)].append(finding)
    return list(groups.values())


def with_roots(findings: Iterable[Finding]) -> list[tuple[Finding, Finding]]:
    """Each finding, with the one that explains it: itself, or the `missing-end` behind a `wrong-ending`."""
    found = list(findings)
    unended = {(one.run_id, one.severity): one for one in found if one.rule == "missing-end"}
    pairs = [
        (one, unended.get((one.run_id, one.severity), one) if one.rule == "wrong-ending" else one)
        for one in found
    ]
    return sorted(pairs, key=lambda pair: pair[0] is not pair[1])


def _cause(finding: Finding) -> Hashable:
    if not (finding.path and finding.expected and finding.actual):
        place = None if finding.expected else finding.location
        return finding.path, finding.message, finding.hint, finding.detail, place
    if finding.expected.startswith('"') and finding.actual.startswith('"'):
        # One changed name, such as a host, shows under the same key in many places.
        return finding.path.rpartition(".")[2], finding.hint
    return finding.path, finding.hint


def digest(findings: Iterable[Finding]) -> tuple[list[Group], list[Omitted]]:
    """The groups to show, in their order, and a count of the other findings."""
    shown = []
    seen: Counter[object] = Counter()
    left: dict[tuple[str, Severity], Counter[str | None]] = defaultdict(Counter)
    for group in grouped(findings):
        first = group[0]
        rule = first.rule, first.severity
        # Each line of an expected file is a kind of its own, so every difference is seen at once.
        kind = rule, first.location, first.location and first.path, first.run is None and first.message
        seen[kind] += 1
        if seen[kind] <= PER_KIND and seen[rule] < PER_RULE:
            seen[rule] += 1
            shown.append(group)
        else:
            left[rule].update(finding.job for finding in group)
    omitted = [
        Omitted(rule, severity, jobs.total(), tuple(job for job, _ in jobs.most_common() if job))
        for (rule, severity), jobs in left.items()
    ]
    return shown, omitted
