"""Keep apart, in a merged capture, the scenarios that share runIds.

A runId derives from the DAG's id and the logical date, so two scenarios of a DAG with one fixed date share
theirs. The ledger puts such scenarios in different groups, and lists the events of each group but the first.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import Any

from lineproof.captures.capture import Capture
from lineproof.captures.index import run_id_of
from lineproof.captures.reading import Entry
from lineproof.model.ledger import Ledger


def _key(data: dict[str, Any]) -> str:
    identity = repr((run_id_of(data), data.get("eventType"), data.get("eventTime")))
    return blake2b(identity.encode(), digest_size=8).hexdigest()


class _Group(Capture):
    """The events of one group, at their own lines of the merged file."""

    def __init__(self, merged: Capture, ledger: Ledger, number: int, groups: dict[str, int]) -> None:
        names = {one.name for one in ledger.scenarios if one.group == number}
        own = replace(
            ledger,
            scenarios=tuple(
                replace(one, group=0, events=()) for one in ledger.scenarios if one.name in names
            ),
            dag_runs=tuple(run for run in ledger.dag_runs if run.scenario in names),
            executions=tuple(replace(one, group=0) for one in ledger.executions if one.group == number),
            logs=ledger.logs and tuple(record for record in ledger.logs if record.scenario in names),
        )
        super().__init__(merged.path, own, name=merged.name)
        self._merged, self._number, self._groups = merged, number, groups

    def entries(self) -> Iterator[Entry]:
        return (
            entry for entry in self._merged.entries() if self._groups.get(_key(entry[0]), 0) == self._number
        )


def separate(*captures: Capture) -> list[Capture]:
    """The captures, with each merged one split into parts in which no two scenarios share a runId."""
    parts: list[Capture] = []
    for capture in captures:
        ledger = capture.ledger
        if ledger is None or not any(one.group for one in ledger.scenarios):
            parts.append(capture)
            continue
        groups = {key: one.group for one in ledger.scenarios for key in one.events}
        parts += [_Group(capture, ledger, n, groups) for n in sorted({one.group for one in ledger.scenarios})]
    return parts


def grouped_ledgers(captures: Sequence[Capture]) -> Iterator[Ledger]:
    """Each capture's ledger, in the first group that has none of its runIds and DAG runs."""
    known = [(capture, capture.ledger) for capture in captures if capture.ledger]
    dags = Counter(dag for _, ledger in known for dag in {run.dag_id for run in ledger.dag_runs})
    groups: list[set[object]] = []
    for capture, ledger in known:
        if all(dags[run.dag_id] == 1 for run in ledger.dag_runs):
            yield ledger
            continue
        ids: set[object] = {(run.dag_id, run.dag_run_id) for run in ledger.dag_runs}
        ids.update(filter(None, (run_id_of(entry[0]) for entry in capture.entries())))
        groups.append(set())
        number = next(n for n, taken in enumerate(groups) if taken.isdisjoint(ids))
        groups[number] |= ids
        if number and ledger.scenarios:
            first, *others = (replace(one, group=number) for one in ledger.scenarios)
            first = replace(first, events=tuple(_key(entry[0]) for entry in capture.entries()))
            executions = tuple(replace(one, group=number) for one in ledger.executions)
            yield replace(ledger, scenarios=(first, *others), executions=executions)
        else:
            yield ledger
