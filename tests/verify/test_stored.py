"""Files and captures of an earlier release keep their verdicts.

Commit 0ce3035 wrote everything in stored/. verdicts.json is what `verdicts` returned there.
Only the path of the virtual environment in stack traces was shortened.
"""

import copy
import json
from itertools import cycle, product
from pathlib import Path

from lineproof.captures import Capture
from lineproof.expected import load
from lineproof.verify import verify

STORED = Path(__file__).parent / "stored"
CHANGES = {
    "drop": lambda events, at: events.pop(at),
    "repeat": lambda events, at: events.append(events[at]),
    "rename": lambda events, at: events[at]["job"].update(namespace="other"),
    "abort": lambda events, at: events[at].update(eventType="ABORT"),
}


def verdicts():
    """The rules that fail, for the capture as it is and with one change to each event."""
    capture = Capture.open(STORED / "events.jsonl.gz")
    original = [event.data for event in capture.events()]
    versions = {"airflow": capture.airflow, "provider": capture.provider}
    files = {"no files": [], **{name: load(STORED / name, **versions) for name in ("recorded", "written")}}
    ledgers = {"ledger": capture.ledger, "no ledger": None}
    settings = list(product(files, ledgers))
    cases = [(None, 0, setting) for setting in settings]
    cases += [
        (change, at, s) for (change, at), s in zip(product(CHANGES, range(len(original))), cycle(settings))
    ]
    found = {}
    for change, at, (folder, ledger) in cases:
        events = copy.deepcopy(original)
        if change:
            CHANGES[change](events, at)
        findings = verify(Capture.of(events, ledgers[ledger]), files[folder]).findings
        rules = sorted({finding.rule for finding in findings if finding.severity == "error"})
        found[f"{change or 'unchanged'} {at}, {folder}, {ledger}"] = " ".join(rules)
    return found


def test_the_verdicts_are_the_same():
    assert verdicts() == json.loads((STORED / "verdicts.json").read_text())
