"""The same scenarios under several versions: how each fared, and what each upgrade changes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from lineproof.captures import Capture
from lineproof.diff import Difference, compare
from lineproof.model.findings import Verdict
from lineproof.model.versions import release
from lineproof.verify import Options, verify_all


@dataclass(frozen=True, slots=True)
class Column:
    """One capture."""

    name: str
    airflow: str | None
    provider: str | None
    verdict: Verdict

    @property
    def statuses(self) -> dict[str, str]:
        return {scenario.name: scenario.status for scenario in self.verdict.scenarios}


@dataclass(frozen=True, slots=True)
class Matrix:
    #: Oldest first.
    columns: tuple[Column, ...]
    #: Between each column and the next.
    upgrades: tuple[Difference, ...]

    @property
    def ok(self) -> bool:
        return all(column.verdict.ok for column in self.columns)

    @property
    def scenarios(self) -> list[str]:
        return sorted({name for column in self.columns for name in column.statuses})


def build_matrix(captures: Sequence[Capture], expected: Path | None, options: Options) -> Matrix:
    ordered = sorted(captures, key=lambda c: (release(c.airflow), release(c.provider)))
    columns = [Column(c.name, c.airflow, c.provider, verify_all([c], expected, options)) for c in ordered]
    upgrades = [compare(old, new, scenarios=_ran(old) & _ran(new) or None) for old, new in pairwise(ordered)]
    return Matrix(tuple(columns), tuple(upgrades))


def _ran(capture: Capture) -> set[str]:
    """A scenario that one version skips shows in the table, and would only drown the diff."""
    return {record.name for record in capture.ledger.scenarios} if capture.ledger else set()
