"""The rules that check one event at a time, while the capture is read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path
from typing import Any

from lineproof.captures.secrets import Secrets
from lineproof.captures.summary import RunSummary
from lineproof.model.findings import Finding, Location
from lineproof.model.values import dig
from lineproof.rules.leaks import no_secrets, within_budget
from lineproof.rules.schema import Schemas


class EventRules:
    """An inspector for `Capture.index`. Ask for its findings after the pass, when runs have their names."""

    def __init__(self, schemas: Sequence[Path], secrets: Secrets, max_event_bytes: int) -> None:
        self._schemas = Schemas.of(tuple(schemas))
        self._secrets = secrets
        self._budget = max_event_bytes
        self._found: list[tuple[Finding, RunSummary | None]] = []
        self._runless: dict[bytes, Location] = {}
        self._warned: set[tuple[str | None, ...]] = set()

    def __call__(
        self, data: dict[str, Any], text: bytes, file: str, line: int, run: RunSummary | None
    ) -> None:
        findings = [
            *self._schemas.check(data, self._secrets.mask),
            *no_secrets(data, text, self._secrets),
            *within_budget(data, text, self._budget),
        ]
        if run is None:
            findings += self._delivered_once(text, Location(file, line))
        for finding in findings:
            job = _text(dig(data, "job", "name")) or _text(dig(data, "dataset", "name"))
            if finding.severity == "warning":
                # A producer's habit shows in every dataset of every event. Once for each job is enough.
                if (habit := (job, finding.message, finding.actual)) in self._warned:
                    continue
                self._warned.add(habit)
            placed = replace(
                finding, job=job, event_type=_text(data.get("eventType")), event=Location(file, line)
            )
            self._found.append((placed, run))

    def _delivered_once(self, text: bytes, here: Location) -> Iterator[Finding]:
        """For job and dataset events. The lifecycle rules do the same within each run."""
        first = self._runless.setdefault(blake2b(text, digest_size=16).digest(), here)
        if first is not here:
            yield Finding("duplicate-event", f"the same event was delivered twice, first at {first}")

    def findings(self) -> Iterator[Finding]:
        for finding, run in self._found:
            if run is None:
                yield finding
            else:
                job = finding.job or run.job.name
                yield replace(finding, job=job, scenario=run.scenario, run_id=run.run_id, run=run.label)


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None
