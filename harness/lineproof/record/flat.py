"""A scenario's events in the provider's flat format, for its own checker as well as ours."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from lineproof.model.runs import Run
from lineproof.record.facts import FactReader
from lineproof.record.templates import Writer


def event_template(event: dict[str, Any], normalized: dict[str, Any], writer: Writer) -> dict[str, Any]:
    template: dict[str, Any] = {"eventType": None, **writer.template(normalized, ())}
    # The name selects the events, so it is never an expression.
    template["job"]["name"] = event["job"]["name"]
    return template


def flat_text(runs: Sequence[Run], reader: FactReader) -> str:
    """The provider compares the events of a job and type in the order that they arrived in."""
    events = [
        pair for run in runs for pair in zip(run.events, reader.normalized(run), strict=True) if pair[0].type
    ]
    events.sort(key=lambda pair: (pair[0].location.file, pair[0].location.line or 0))
    templates = [event_template(event.data, normalized, reader.writer) for event, normalized in events]
    templates.sort(key=lambda template: template["job"]["name"])
    return json.dumps(templates, indent=4) + "\n"
