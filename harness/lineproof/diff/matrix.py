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
    """One capture, or one environment that was to give one."""

    name: str
    airflow: str | None
    provider: str | None
    verdict: Verdict
    exit_status: int
    #: None if nothing ran.
    capture: Capture | None

    @property
    def statuses(self) -> dict[str, str]:
        return {scenario.name: scenario.status for scenario in self.verdict.scenarios}


@dataclass(frozen=True, slots=True)
class Upgrade:
    old: Column
    new: Column
    difference: Difference


@dataclass(frozen=True, slots=True)
class Matrix:
    #: Oldest first, and those of an unknown version last.
    columns: tuple[Column, ...]
    #: Between each column that has a capture and the next.
    upgrades: tuple[Upgrade, ...]

    @property
    def exit_status(self) -> int:
        """The worst of the columns'."""
        return max(column.exit_status for column in self.columns)

    @property
    def scenarios(self) -> list[str]:
        return sorted({name for column in self.columns for name in column.statuses})


def verified_column(capture: Capture, expected: Path | None, options: Options) -> Column:
    verdict = verify_all([capture], expected, options)
    return Column(capture.name, capture.airflow, capture.provider, verdict, verdict.exit_status, capture)


def build_matrix(columns: Sequence[Column]) -> Matrix:
    ordered = sorted(columns, key=lambda c: (c.airflow is None, release(c.airflow), release(c.provider)))
    captured = [(column, column.capture) for column in ordered if column.capture]
    upgrades = [
        Upgrade(old, new, compare(before, after, scenarios=_ran(before) & _ran(after) or None))
        for (old, before), (new, after) in pairwise(captured)
    ]
    return Matrix(tuple(ordered), tuple(upgrades))


def _ran(capture: Capture) -> set[str]:
    """A scenario that one version skips shows in the table, and would only drown the diff."""
    return {record.name for record in capture.ledger.scenarios} if capture.ledger else set()
