"""The rules that need no expected file. Each is a function from evidence to findings."""

from __future__ import annotations

from collections.abc import Iterator

from lineproof.model.findings import Finding
from lineproof.rules import family, ledger, lifecycle
from lineproof.rules.evidence import Evidence


def check_runs(evidence: Evidence) -> Iterator[Finding]:
    """Everything that shows only across events."""
    for check in (lifecycle.check, family.check, ledger.check):
        yield from check(evidence)
