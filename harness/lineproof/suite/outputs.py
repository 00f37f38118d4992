"""The files that a run is asked to write."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lineproof.model.errors import LineproofError
from lineproof.model.findings import Verdict

if TYPE_CHECKING:
    from lineproof.captures import Capture
    from lineproof.expected import ExpectedFile


def prepare(*outputs: Path | None) -> None:
    """Find out before the run, and not after it, that a file cannot be written."""
    for path in filter(None, outputs):
        if path.is_dir():
            raise LineproofError(f"{path} is a folder; name the file to write")
        path.parent.mkdir(parents=True, exist_ok=True)


def write(
    captures: Sequence[Capture],
    verdict: Verdict,
    files: Sequence[ExpectedFile],
    events_out: Path | None,
    report: Path | None,
) -> None:
    ordered = sorted(captures, key=lambda capture: capture.name)
    if events_out:
        from lineproof.captures import save

        save(ordered, events_out)
    if report:
        from lineproof.output.html import write_report

        write_report(ordered, verdict, files, report)
