"""Findings for a terminal, or for a test's failure message."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from lineproof.model.findings import OTHER_JOBS, Finding, ScenarioVerdict, Verdict
from lineproof.output.text.digest import Group, Omitted, counted, digest, grouped, some, with_roots

# Control characters, and those that reorder text, would let an event redraw the terminal.
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {"error": 31, "failed": 31, "unchecked": 36, "passed": 32}
_YELLOW = 33
_STATUSES = {
    "passed": "passed",
    "failed": "failed",
    "waived": "waived",
    "unchecked": "not evaluated",
    "skipped": "skipped",
    "not-run": "not run",
}
#: How many lines the findings that do not fail a run may take, before they are only counted.
_ROOM = {"unchecked": 4, "warning": 12}
_SCENARIOS_LISTED = 10
_KINDS_LISTED = 6
_LISTED = 4
_LONGEST = 2000
_DETAIL_LINES = 150


def printable(text: str) -> str:
    """One line, with each control character written as an escape."""
    text = _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    # GitHub's runner obeys this older form of a command anywhere in a line.
    return text.replace("##[", "##\\[")


def _word(word: str, colour: bool) -> str:
    return f"\x1b[1;{_COLOURS.get(word.lower(), _YELLOW)}m{word}\x1b[0m" if colour else word


def _line(text: str) -> str:
    return printable(text[:_LONGEST]) + (f"... ({len(text):,} characters)" if len(text) > _LONGEST else "")


def group_lines(group: Group, *, verbose: bool = False) -> Iterator[str]:
    """What follows the headline of a group's first finding."""
    first, limit = group[0], len(group) if verbose else _LISTED

    def distinct(name: str) -> list[str]:
        return list(dict.fromkeys(str(value) for finding in group if (value := getattr(finding, name))))

    types, paths = " and ".join(distinct("event_type")), distinct("path")
    obvious = f"{first.job}.".startswith(f"{first.scenario}.") or first.scenario in (None, OTHER_JOBS)
    scenarios = distinct("scenario")
    rows = {
        "scenario": [] if obvious and len(scenarios) < 2 else [some(scenarios, limit)],
        "path": [f"{path} of {types}" if types and len(paths) == 1 else path for path in paths],
        "expected": [] if first.expected is None else [first.expected],
        "actual": [] if first.actual is None else [first.actual],
        "file": distinct("location"),
        "event": [f"{first.event}" + (f", runId {first.run_id}" if first.run_id else "")] * bool(first.event),
        "covers": _covered(group, limit),
        "hint": distinct("hint"),
    }
    for name, values in rows.items():
        shown = values if name == "covers" else values[:limit]
        for number, value in enumerate(shown, 1):
            more = f" and {len(values) - number:,} more" * (number == len(shown) < len(values))
            yield f"  {name + ':' if number == 1 else '':<10}{_line(value)}{more}"
    detail = (first.detail or "").splitlines()
    if len(detail) > _DETAIL_LINES and not verbose:
        detail[1:-_DETAIL_LINES] = ["..."]
    for line in detail:
        yield f"  | {_line(line)}".rstrip()


def _covered(group: Group, limit: int) -> list[str]:
    """The totals of a group, then a line for each of its first runs, with their events."""
    runs: dict[tuple[str | None, str], dict[str, None]] = defaultdict(dict)
    for finding in group:
        if name := finding.run or finding.job:
            runs[finding.scenario, name].update(dict.fromkeys(filter(None, [finding.event_type])))
    events = len(
        {(finding.event, finding.run_id, finding.event_type) for finding in group if finding.event_type}
    )
    names = Counter(name for _, name in runs)
    if len(names) < 2 and events < 2:
        return []
    noun = "run" if group[0].run else "job"
    totals = f"{counted(events, 'event')} of " * bool(events) + counted(len(runs), noun)
    lines = [
        name + f" in {scenario}" * (names[name] > 1) + f" ({', '.join(types)})" * bool(types)
        for (scenario, name), types in runs.items()
    ]
    rest = [f"and {len(lines) - limit:,} more (-v lists them)"] * (len(lines) > limit)
    return [totals, *lines[:limit], *rest]


def headline(finding: Finding) -> str:
    subject = finding.run or finding.job
    return _line(f"{subject}: {finding.message}" if subject else finding.message)


def findings_text(
    findings: Iterable[Finding], *, colour: bool = False, verbose: bool = False, strict: bool = False
) -> str:
    """Checks that were not evaluated; then warnings; then errors, nearest the summary.

    Findings that do not fail the run are only counted if they would fill the screen.
    """
    by_severity: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_severity[finding.severity].append(finding)
    blocks = []
    for severity in ("unchecked", "warning", "error"):
        found = by_severity[severity]
        text = _unchecked(found, colour) if severity == "unchecked" else _groups(found, colour, verbose)
        if not (verbose or strict) and text.count("\n") >= _ROOM.get(severity, math.inf):
            text = "\n".join(_counts(found, colour))
        blocks.append(text)
    return "\n\n".join(filter(None, blocks))


def _title(finding: Finding | Omitted, colour: bool) -> str:
    return f"{_word(finding.severity, colour)} [{finding.rule}]"


def _groups(findings: list[Finding], colour: bool, verbose: bool) -> str:
    shown, omitted = (grouped(findings), []) if verbose else digest(findings)
    blocks = [
        "\n".join([f"{_title(group[0], colour)} {headline(group[0])}", *group_lines(group, verbose=verbose)])
        for group in shown
    ]
    return "\n\n".join([*blocks, *(f"{_title(rest, colour)} {_line(rest.message)}" for rest in omitted)])


def _unchecked(findings: list[Finding], colour: bool) -> str:
    groups: dict[str, Counter[str | None]] = defaultdict(Counter)
    for finding in findings:
        heading = f"{finding.scenario}: {finding.message}" if finding.scenario else finding.message
        if finding.location and not finding.path:
            heading += f" ({finding.location})"
        groups[f"{_title(finding, colour)} {_line(heading)}"][finding.path] += 1
    lines = []
    for heading, paths in groups.items():
        lines.append(heading)
        for path, times in paths.items():
            if path and path not in heading:
                lines.append(f"  {_line(path)}" + (f" ({times:,} times)" if times > 1 else ""))
    return "\n".join(lines)


def _counts(findings: list[Finding], colour: bool) -> Iterator[str]:
    """A line for each rule. A warning keeps its hint, which may name an upstream bug."""
    kinds: dict[tuple[str, str | None], list[Finding]] = defaultdict(list)
    for finding, root in with_roots(findings):
        kinds[root.rule, root.hint if root.severity == "warning" else None].append(finding)
    for (_, hint), alike in list(kinds.items())[:_KINDS_LISTED]:
        more = f" (and {len(alike) - 1:,} more)" * (len(alike) > 1)
        yield f"{_title(alike[0], colour)} {headline(alike[0])}{more}"
        if hint:
            yield f"  {_line(hint)}"
    rest = sum(map(len, list(kinds.values())[_KINDS_LISTED:]))
    what = "warning" if findings[0].severity == "warning" else "unchecked finding"
    yield f"  -v lists all {counted(len(findings), what)}" + f", {rest:,} of them of other kinds" * bool(rest)


def is_listed(scenario: ScenarioVerdict, among: int, *, verbose: bool = False) -> bool:
    """Whether a scenario gets a line of its own. In a large suite, only the totals count the others."""
    return verbose or among <= _SCENARIOS_LISTED or scenario.status == "failed"


def scenario_line(scenario: ScenarioVerdict, *, colour: bool = False) -> str:
    facts = [scenario.reason or counted(scenario.runs, "run")]
    facts += ["events enriched by the loop-facts add-on"] * scenario.enriched
    facts += [f"stubbed: {some(scenario.stubbed, _LISTED)}"] * bool(scenario.stubbed)
    status = _word(scenario.status, colour) + " " * (8 - len(scenario.status))
    return status + _line(f"{scenario.name} ({', '.join(facts)})")


def altered_lines(verdict: Verdict, *, verbose: bool = False) -> Iterator[str]:
    """What was not as it is in a deployment, for where the scenarios' own lines are not shown."""
    altered = {
        "Events enriched by the loop-facts add-on": [one.name for one in verdict.scenarios if one.enriched],
        "Stubbed tasks": sorted({job for one in verdict.scenarios for job in one.stubbed}),
    }
    for label, names in altered.items():
        if names:
            yield _line(f"{label}: {some(names, len(names) if verbose else _LISTED)}")


def outcome_lines(verdict: Verdict, *, colour: bool = False) -> Iterator[str]:
    """For ``-v``: the checks that were waived, or were not evaluated and have no finding to say so."""
    reported = {finding.message for finding in verdict.findings}
    reasons: dict[tuple[str, str | None, str | None], list[str]] = defaultdict(list)
    for check in verdict.checks:
        if check.status == "waived" or (check.status == "unchecked" and check.reason not in reported):
            reasons[check.status, check.scenario, check.reason].append(check.name)
    for (status, scenario, reason), names in reasons.items():
        checks = some(list(dict.fromkeys(names)), _LISTED, "; ")
        yield f"{_word(status, colour)} " + _line(f"{scenario}: " * bool(scenario) + f"{reason} ({checks})")


def summary(verdict: Verdict, *, colour: bool = False) -> str:
    """The notes, and one line of totals."""
    severities = Counter(finding.severity for finding in verdict.findings)
    found = [counted(severities[s], s) for s in ("error", "warning") if severities[s]]
    if verdict.strict and severities["unchecked"]:
        found.append(f"{severities['unchecked']:,} not evaluated under --strict")
    found = (found or ["no findings"]) + [f"{len(verdict.waived):,} waived"] * bool(verdict.waived)
    parts = [f"{', '.join(found)} in {counted(verdict.events, 'event')} of {counted(verdict.runs, 'run')}"]
    for noun, items in (("check", verdict.checks), ("scenario", verdict.scenarios)):
        statuses = Counter[str](item.status for item in items)
        if each := [
            f"{statuses[status]:,} {words}" for status, words in _STATUSES.items() if statuses[status]
        ]:
            parts.append(f"{counted(len(items), noun)}: {', '.join(each)}")
    if verdict.scenarios and (outside := sum(not finding.scenario for finding in verdict.failures)):
        parts.append(f"{counted(outside, 'failure')} outside the scenarios")
    ran = verdict.events or any(scenario.status == "passed" for scenario in verdict.scenarios)
    outcome = _word("FAILED" if not verdict.ok else "PASSED" if ran else "EMPTY", colour)
    return "\n".join([*(f"note: {_line(note)}" for note in verdict.notes), f"{outcome}: {'; '.join(parts)}"])
