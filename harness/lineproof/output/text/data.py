"""A verdict as JSON."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import asdict
from typing import Any

from lineproof.model.findings import Verdict


def verdict_json(verdict: Verdict) -> str:
    """One object, with every finding. Nothing is grouped or left out, as it is in the text."""
    statuses = Counter(check.status for check in verdict.checks)
    document = {
        "ok": verdict.ok,
        "findings": list(map(_present, verdict.findings)),
        "counts": Counter(finding.rule for finding in verdict.findings),
        "waived": len(verdict.waived),
        "checks": {status: statuses[status] for status in ("passed", "failed", "waived", "unchecked")},
        "not_passed": [_present(check) for check in verdict.checks if check.status != "passed"],
        "events": verdict.events,
        "runs": verdict.runs,
        "scenarios": list(map(_present, verdict.scenarios)),
        "notes": verdict.notes,
    }
    return json.dumps(document, indent=2)


def _present(record: Any) -> dict[str, Any]:
    return {key: value for key, value in asdict(record).items() if value is not None}
