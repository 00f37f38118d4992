"""Findings for a terminal, or for a test's failure message."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from lineproof.model.findings import Finding, ScenarioVerdict, Verdict
from lineproof.output.text.digest import counted, digest

# Control characters, and those that reorder text, would let an event redraw the terminal.
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {"error": 31, "failed": 31, "warning": 33, "skipped": 33, "unchecked": 36, "passed": 32}
_LONGEST = 2000
_DETAIL_LINES = 150


def printable(text: str) -> str:
    """One line, with each control character spelled as an escape."""
    text = _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    # GitHub's runner obeys this older spelling of a command anywhere in a line.
    return text.replace("##[", "##\\[")


def _word(word: str, colour: bool) -> str:
    return f"\x1b[1;{_COLOURS[word.lower()]}m{word}\x1b[0m" if colour else word


def _line(text: str) -> str:
    return printable(text[:_LONGEST]) + (f"... ({len(text):,} characters)" if len(text) > _LONGEST else "")


def finding_lines(finding: Finding) -> Iterator[str]:
    """What follows a finding's headline."""
    obvious = f"{finding.job}.".startswith(f"{finding.scenario}.")
    rows = {
        "scenario": None if obvious else finding.scenario,
        "path": finding.path
        and (f"{finding.path} of {finding.event_type}" if finding.event_type else finding.path),
        "expected": finding.expected,
        "actual": finding.actual,
        "file": finding.location,
        "event": finding.event
        and f"{finding.event}" + (f", runId {finding.run_id}" if finding.run_id else ""),
        "hint": finding.hint,
    }
    for name, value in rows.items():
        if value is not None:
            yield f"  {name + ':':<10}{_line(str(value))}"
    detail = (finding.detail or "").splitlines()
    if len(detail) > _DETAIL_LINES:
        detail[1:-_DETAIL_LINES] = ["..."]
    for line in detail:
        yield f"  | {_line(line)}".rstrip()


def headline(finding: Finding) -> str:
    subject = finding.run or finding.job
    return _line(f"{subject}: {finding.message}" if subject else finding.message)


def findings_text(findings: Iterable[Finding], *, colour: bool = False) -> str:
    """Checks that could not run, a line for each field; then warnings; then errors, nearest the summary."""
    by_severity: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_severity[finding.severity].append(finding)
    blocks = ["\n".join(_unchecked(by_severity["unchecked"], colour))]
    for severity in ("warning", "error"):
        shown, omitted = digest(by_severity[severity])
        word = _word(severity, colour)
        blocks += ["\n".join([f"{word} [{f.rule}] {headline(f)}", *finding_lines(f)]) for f in shown]
        blocks += [f"{word} [{rest.rule}] {_line(rest.message)}" for rest in omitted]
    return "\n\n".join(filter(None, blocks))


def _unchecked(findings: list[Finding], colour: bool) -> Iterator[str]:
    groups: dict[tuple[str | None, str, str], Counter[str | None]] = defaultdict(Counter)
    for finding in findings:
        groups[finding.scenario, finding.rule, finding.message][finding.path] += 1
    for (scenario, rule, message), paths in groups.items():
        heading = f"{scenario}: {message}" if scenario else message
        yield f"{_word('unchecked', colour)} [{rule}] {_line(heading)}"
        for path, times in paths.items():
            if path and path not in message:
                yield f"  {_line(path)}" + (f" ({times:,} times)" if times > 1 else "")


def scenario_line(scenario: ScenarioVerdict, *, colour: bool = False) -> str:
    facts = scenario.reason if scenario.status == "skipped" else counted(scenario.runs, "run")
    enriched = ", events enriched by the loop-facts add-on" if scenario.enriched else ""
    status = _word(scenario.status, colour) + " " * (8 - len(scenario.status))
    return f"{status}{_line(f'{scenario.name} ({facts}{enriched})')}"


def summary(verdict: Verdict, *, colour: bool = False) -> str:
    """The notes, and one line of totals."""
    severities = Counter(finding.severity for finding in verdict.findings)
    statuses = Counter(scenario.status for scenario in verdict.scenarios)
    found = [counted(severities[s], s) for s in ("error", "warning") if severities[s]] or ["no findings"]
    if severities["unchecked"]:
        found.append(f"{counted(severities['unchecked'], 'check')} could not run")
    if verdict.waived:
        found.append(f"{len(verdict.waived):,} waived")
    line = f"{', '.join(found)} in {counted(verdict.events, 'event')} of {counted(verdict.runs, 'run')}"
    if statuses:
        each = ", ".join(f"{statuses[s]:,} {s}" for s in ("passed", "failed", "skipped") if statuses[s])
        line += f"; {counted(len(verdict.scenarios), 'scenario')}: {each}"
    outcome = _word("PASSED" if verdict.ok else "FAILED", colour)
    return "\n".join([*(f"note: {_line(note)}" for note in verdict.notes), f"{outcome}: {line}"])
