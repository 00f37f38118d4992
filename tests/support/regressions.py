"""Real events from provider releases with a bug, and from the releases that fixed it."""

import json
from pathlib import Path

REGRESSIONS = Path(__file__).resolve().parents[1] / "regressions" / "captures"


def capture_path(case, side="fixed"):
    return REGRESSIONS / case / f"{side}.jsonl"


def read_events(case, side="fixed"):
    return [json.loads(line) for line in capture_path(case, side).read_text(encoding="utf-8").splitlines()]
