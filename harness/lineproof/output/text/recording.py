"""What ``record`` did, as text or JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator

from lineproof.model.findings import Verdict
from lineproof.output.text.data import verdict_json
from lineproof.output.text.digest import counted
from lineproof.output.text.text import findings_text, printable
from lineproof.record import RecordedFile, Recording

_ADVICE = {
    "outdated": "Nothing was changed in an outdated file. If the change is right, repeat with {update}.",
    "refused": "Events that break a rule are not recorded. Mend the cause, or give --waive RULE JOB REASON.",
}
_BY_HAND = "These errors need a change by hand: `record` never rewrites a person's matchers and bindings."


def _file_lines(file: RecordedFile) -> Iterator[str]:
    yield from file.change.splitlines()
    size = f", {counted(file.lines, 'line')}" * (file.status in ("created", "updated"))
    yield f"{file.status:<10}{file.path} ({counted(file.runs, 'run')}{size})"
    yield from (f"{'':<10}{note}" for note in file.notes)


def recording_text(recording: Recording, *, update: str = "--update") -> str:
    """``update`` is the option that allows a change."""
    statuses = {file.status for file in recording.files}
    advice = [text.format(update=update) for status, text in _ADVICE.items() if status in statuses]
    if "refused" not in statuses and any(finding.location for finding in recording.findings):
        advice.append(_BY_HAND)
    files = "\n".join(printable(line) for file in recording.files for line in _file_lines(file))
    return "\n\n".join(filter(None, [findings_text(recording.findings), files, "\n".join(advice)]))


def recording_json(recording: Recording) -> str:
    files = [
        {"path": str(f.path), "status": f.status, "runs": f.runs, "change": f.change, "notes": f.notes}
        for f in recording.files
    ]
    findings = json.loads(verdict_json(Verdict(recording.findings)))["findings"]
    return json.dumps({"ok": recording.ok, "findings": findings, "files": files}, indent=2)
