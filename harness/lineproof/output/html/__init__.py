"""Captures and their verdict as one HTML page that works offline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from lineproof.captures import Capture, check_outputs
from lineproof.captures.files import write_atomically
from lineproof.expected import ExpectedFile
from lineproof.model.findings import Verdict
from lineproof.output.html.contents import Contents
from lineproof.output.html.document import document

__all__ = ["write_report"]


def write_report(
    captures: Sequence[Capture],
    verdict: Verdict,
    expected: Sequence[ExpectedFile] | Mapping[Capture, Sequence[ExpectedFile]],
    output: Path,
    *,
    title: str | None = None,
) -> None:
    """Write the page. ``expected`` holds the files that judged all the captures, or those of each."""
    check_outputs(output, captures=[capture.path for capture in captures])
    contents = Contents(captures)
    for capture in captures:
        contents.add(capture, expected.get(capture, ()) if isinstance(expected, Mapping) else expected)
    title = contents.mask(title or _title(captures, verdict))
    page = document(title, contents.summary(verdict), contents.index(verdict), contents.events.chunks())
    write_atomically(output, page)


def _title(captures: Sequence[Capture], verdict: Verdict) -> str:
    names = [scenario.name for scenario in verdict.scenarios] or [capture.name for capture in captures]
    noun = "scenarios" if verdict.scenarios else "captures"
    return f"lineproof: {names[0]}" if len(names) == 1 else f"lineproof: {len(names):,} {noun}"
