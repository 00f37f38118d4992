"""The verdict as the page shows it: its heading, scenarios and checks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from lineproof.model.findings import Verdict
from lineproof.output.text.digest import counted, some

#: The row for findings that are in no scenario, so that the rows are never all green under "Failed".
NO_SCENARIO = "(outside any scenario)"
_BY_SEVERITY = ("failed", "passed", "skipped", "not-run")


def totals(verdict: Verdict) -> Iterator[str]:
    """The parts of the heading's line of totals."""
    severities = Counter(finding.severity for finding in verdict.findings)
    yield from (counted(severities[name], name) for name in ("error", "warning") if severities[name])
    if verdict.checks:
        yield check_totals(verdict)
    if verdict.strict:
        yield "strict"


def check_totals(verdict: Verdict) -> str:
    statuses = Counter[str](check.status for check in verdict.checks)
    names = {"passed": "passed", "failed": "failed", "waived": "waived", "unchecked": "not evaluated"}
    each = ", ".join(f"{statuses[status]:,} {name}" for status, name in names.items() if statuses[status])
    return f"{counted(len(verdict.checks), 'check')}: {each}"


def notes(verdict: Verdict) -> Iterator[str]:
    if enriched := {scenario.name for scenario in verdict.scenarios if scenario.enriched}:
        yield f"The loop-facts add-on enriched the events of {some(sorted(enriched))}."
    if stubbed := {job for scenario in verdict.scenarios for job in scenario.stubbed}:
        yield f"A stub ran in place of {some(sorted(stubbed))}."
    yield from verdict.notes


def scenario_rows(verdict: Verdict) -> dict[str, dict[str, Any]]:
    """By name. A scenario that is in several captures is one row, which failed if any of them did."""
    rows: dict[str, dict[str, Any]] = {}
    for one in sorted(verdict.scenarios, key=lambda scenario: _BY_SEVERITY.index(scenario.status)):
        row = rows.setdefault(one.name, _row(one.name, one.status, one.reason))
        row["runs"] += one.runs
        row["enriched"] |= one.enriched
        row["stubbed"] = sorted({*row["stubbed"], *one.stubbed})
    if rows and (outside := [finding for finding in verdict.findings if finding.scenario not in rows]):
        failed = any(finding.scenario not in rows for finding in verdict.failures)
        runs = len({finding.run_id for finding in outside if finding.run_id})
        rows[NO_SCENARIO] = _row(NO_SCENARIO, "failed" if failed else "passed", None) | {"runs": runs}
    return rows


def _row(name: str, status: str, reason: str | None) -> dict[str, Any]:
    return {"name": name, "status": status, "reason": reason, "runs": 0, "enriched": False, "stubbed": []}


def check_rows(verdict: Verdict) -> list[dict[str, str]]:
    names = ("name", "status", "scenario", "location", "reason")
    return [
        {name: str(value) for name in names if (value := getattr(check, name)) is not None}
        for check in verdict.checks
    ]
