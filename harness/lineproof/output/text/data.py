"""A verdict as JSON."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import asdict
from typing import Any

from lineproof.model.findings import Verdict
from lineproof.output.text.digest import digest


def verdict_json(verdict: Verdict) -> str:
    """One object. Findings past the limits of `digest` become one entry a rule, with ``omitted`` set."""
    shown, omitted = digest(verdict.findings)
    findings = [_present(asdict(finding)) for finding in shown]
    findings += [
        {"rule": o.rule, "severity": o.severity, "message": o.message, "omitted": o.count} for o in omitted
    ]
    document = {
        "ok": verdict.ok,
        "findings": findings,
        "counts": Counter(finding.rule for finding in verdict.findings),
        "waived": len(verdict.waived),
        "events": verdict.events,
        "runs": verdict.runs,
        "scenarios": [_present(asdict(scenario)) for scenario in verdict.scenarios],
        "notes": verdict.notes,
    }
    return json.dumps(document, indent=2)


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}
