"""The files that a run is asked to write."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lineproof.model.findings import Verdict

if TYPE_CHECKING:
    from lineproof.captures import Capture
    from lineproof.expected import ExpectedFile


def prepare(events_out: Path | None, *files: Path | None, inputs: Iterable[Path | None] = ()) -> None:
    """Find out before the run, and not after it, that a file cannot or must not be written."""
    from lineproof.captures import check_outputs

    check_outputs(*files, events_out=events_out, inputs=inputs)
    for path in filter(None, (events_out, *files)):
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
