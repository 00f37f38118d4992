"""The difference between two captures, as text, Markdown or JSON."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import asdict
from os.path import commonprefix
from typing import Any

from lineproof.diff import Change, Difference
from lineproof.output.text.digest import counted
from lineproof.output.text.text import printable

_JOBS_NAMED = 3
_LONGEST = 160
# Past this many of one kind, a reader is better served by JSON.
_LISTED = 200
_HEADINGS = {True: "May break a consumer", False: "Other changes"}


def _extent(change: Change) -> str:
    only = f"{change.event_types[0]} " if len(change.event_types) == 1 else ""
    count = counted(change.count, only + change.unit)
    if not change.jobs or (
        len(change.jobs) == 1 and re.search(rf" {re.escape(change.jobs[0])}[ ,:]", change.message)
    ):
        return count
    jobs = ", ".join(change.jobs[:_JOBS_NAMED])
    others = len(change.jobs) - _JOBS_NAMED
    return f"{count} of {jobs}" + (f" and {counted(others, 'other job')}" if others > 0 else "")


def _cut(old: str, new: str) -> tuple[str, str]:
    """Long values around the place where they part."""
    start = max(0, len(commonprefix([old, new])) - 40) if max(len(old), len(new)) > _LONGEST else 0  # noqa: RUF071
    before, after = (
        "..." * bool(start) + text[start : start + _LONGEST] + "..." * (len(text) > start + _LONGEST)
        for text in (old, new)
    )
    return before, after


def _sections(difference: Difference) -> Iterator[tuple[str, list[Change], int]]:
    """Each heading, its changes, and how many more there are. Rules lead, since they name causes."""
    fixed = [change for change in difference.changes if change.what == "rule-mended"]
    rest = [change for change in difference.changes if change.what != "rule-mended"]
    groups = [
        (heading, [c for c in rest if c.breaking == breaking]) for breaking, heading in _HEADINGS.items()
    ]
    for heading, changes in [("Fixed", fixed), *groups]:
        if changes:
            yield heading, changes[:_LISTED], len(changes[_LISTED:])


def _totals(difference: Difference) -> str:
    runs = f"{counted(difference.paired, 'run')} in both"
    if not difference.changes:
        return f"No difference; {runs}."
    breaking = sum(change.breaking for change in difference.changes)
    return (
        f"{counted(len(difference.changes), 'change')}, of which {breaking:,} may break a consumer; {runs}."
    )


def difference_text(difference: Difference) -> str:
    lines = []
    for heading, changes, more in _sections(difference):
        lines.append(f"{heading}:")
        for change in changes:
            lines.append(f"  {change.message} ({_extent(change)})")
            lines += ["      {} -> {}".format(*_cut(*values)) for values in change.values]
            if change.properties:
                lines.append(f"      catalog: {', '.join(change.properties)}")
        lines += [f"  and {more:,} more; --format json lists them all"] * bool(more) + [""]
    lines += [f"old: {difference.old}", f"new: {difference.new}", _totals(difference)]
    return "\n".join(map(printable, lines))


def markdown_code(text: str) -> str:
    """Any text as it is, in a table's cell too."""
    text = printable(text).replace("|", "\\|")
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def difference_markdown(difference: Difference, level: int = 2) -> str:
    code = markdown_code
    lines = [f"{'#' * level} From {code(difference.old)} to {code(difference.new)}", "", _totals(difference)]
    for heading, changes, more in _sections(difference):
        lines += ["", f"{'#' * (level + 1)} {heading}", ""]
        lines += ["| change | values | where | catalog properties |", "|---|---|---|---|"]
        for change in changes:
            values = "<br>".join(" → ".join(map(code, _cut(*pair))) for pair in change.values)
            properties = ", ".join(map(code, change.properties))
            lines.append(f"| {code(change.message)} | {values} | {code(_extent(change))} | {properties} |")
        lines += ["", f"And {more:,} more; `--format json` lists them all."] * bool(more)
    return "\n".join(lines)


def difference_data(difference: Difference) -> dict[str, Any]:
    """In the shape of every command's JSON: each change is a finding."""
    findings = []
    for change in difference.changes:
        fields = asdict(change)
        fields["values"] = [{"old": old, "new": new} for old, new in change.values]
        severity = "error" if change.breaking else "warning"
        findings.append({"rule": fields.pop("what"), "severity": severity, **fields})
    return {
        "ok": not findings,
        "findings": findings,
        "old": difference.old,
        "new": difference.new,
        "paired": difference.paired,
    }
