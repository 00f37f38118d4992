"""Runs as the rows of an entry."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from lineproof.expected.model import COORDINATES
from lineproof.model.runs import Run
from lineproof.normalize import fingerprint

Row = dict[str, Any]


def subject_of(run: Run, dag: str | None) -> Row:
    """The keys that name a run's job in the file of a DAG."""
    if run.kind == "dag" and run.job == run.dag:
        return {"dag": run.dag}
    if run.kind == "task" and run.job == f"{run.dag}.{run.task}":
        return {"task": run.task} if run.dag == dag else {"dag": run.dag, "task": run.task}
    return {"job": run.job}


def needed_coordinates(runs: Sequence[Run]) -> dict[str, bool]:
    """The arguments of `row_of` for a scenario's runs."""
    return {
        "forked": any((run.trajectory or 1) > 1 for run in runs),
        "cleared": any(run.clear_number for run in runs),
    }


def row_of(run: Run, *, forked: bool, cleared: bool) -> Row:
    """A run's coordinates and outcome. The last two coordinates are noise unless some run needs them."""
    unneeded = {"trajectory": not forked, "clear_number": not cleared}
    row = {
        name: value
        for name, attribute in COORDINATES.items()
        if (value := getattr(run, attribute)) is not None and not unneeded.get(name)
    }
    if run.ends != "COMPLETE":
        row["ends"] = run.ends or "never"
    if run.execution and run.execution.deferrals:
        row["deferred"] = True
    return row


def condensed(rows: Iterable[Row]) -> list[Row]:
    """Like rows as one with a count, and rows that count up in one coordinate as one with a range."""
    ordered = sorted(rows, key=_order)
    counts = Counter(fingerprint(row) for row in ordered)
    distinct = {fingerprint(row): row for row in ordered}
    merged = [{**row, "count": counts[key]} if counts[key] > 1 else row for key, row in distinct.items()]
    for name in ("try", "map_index", "iteration"):
        merged = _ranged(merged, name)
    return merged


def _order(row: Row) -> tuple[Any, ...]:
    numbers = (row.get(name) for name in ("clear_number", "trajectory", "iteration", "map_index", "try"))
    names = (str(row.get(key, "")) for key in ("dag", "task", "job"))
    return *names, *(number if isinstance(number, int) else -1 for number in numbers), fingerprint(row)


def _ranged(rows: list[Row], name: str) -> list[Row]:
    spans: list[tuple[Row, list[int]]] = []
    latest: dict[bytes, list[int]] = defaultdict(list)
    for row in rows:
        if type(number := row.get(name)) is not int:
            spans.append((row, []))
            continue
        key = fingerprint({**row, name: None})
        if latest[key] and latest[key][-1] == number - 1:
            latest[key].append(number)
        else:
            latest[key] = [number]
            spans.append((row, latest[key]))
    return [{**row, name: f"{span[0]}..{span[-1]}"} if len(span) > 1 else row for row, span in spans]
