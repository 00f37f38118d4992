"""What ``record`` did, as text or JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator

from lineproof.expected.shared import is_shared
from lineproof.model.findings import Verdict
from lineproof.output.text.data import verdict_json
from lineproof.output.text.digest import counted
from lineproof.output.text.text import findings_text, printable
from lineproof.record import RecordedFile, Recording

_ADVICE = {
    "outdated": "Nothing was changed in an outdated file. "
    "If the change is right, repeat with {option}update.",
    "refused": "Events that break a rule are not recorded. Fix the cause, or give --waive RULE JOB REASON.",
}
_FAILED = (
    "A DAG run that failed is not recorded. Add the `connections` or `variables` that it lacks. "
    "If it is meant to fail, repeat with {option}allow-failure, or write `state: failed` in its file."
)
_BY_HAND = "These errors need a change by hand: `record` never rewrites a person's matchers and bindings."


def _file_lines(file: RecordedFile) -> Iterator[str]:
    yield from file.change.splitlines()
    sizes = [counted(file.runs, "run")] * (not is_shared(file.path))
    sizes += [counted(file.lines, "line")] * (file.status in ("created", "updated") or not sizes)
    yield f"{file.status:<10}{file.path} ({', '.join(sizes)})"
    yield from (f"{'':<10}{note}" for note in file.notes)


def recording_text(recording: Recording, *, option: str = "--") -> str:
    """``option`` is how the names of the options begin."""
    statuses = {file.status for file in recording.files if not file.dag_failed}
    advice = [text.format(option=option) for status, text in _ADVICE.items() if status in statuses]
    if any(file.dag_failed for file in recording.files):
        advice.append(_FAILED.format(option=option))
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
