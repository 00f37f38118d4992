"""All that a deployment sends while lineproof listens, and which of it belongs to given DAG runs."""

from __future__ import annotations

import os
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from lineproof.collector.body import Received
from lineproof.collector.event_file import EventFile
from lineproof.engine.events import why_not_json
from lineproof.loop_facts import MARKER
from lineproof.model.ledger import DagRunRecord, Execution
from lineproof.model.runs import TERMINAL
from lineproof.model.values import dig

#: A DAG's id, and Airflow's id of one of its runs.
DagRunKey = tuple[str, str]

_RUN_ID = re.compile(rb'"(?:runId|run_id)"\s*:\s*"([^"]{1,250})"')


class Arrival(NamedTuple):
    """Where an event lies in the event file, and what it says it is about."""

    offset: int
    size: int
    type: str | None
    time: str | None
    job: str | None
    run_id: str | None
    parent_id: str | None
    dag_run: DagRunKey | None
    #: Whether the loop-facts add-on has changed it.
    enriched: bool


class Lost(NamedTuple):
    """A request that the collector refused."""

    reason: str
    #: The runIds and DAG run ids in as much of its body as could be read.
    ids: frozenset[str]


class Inbox:
    """Filled by the collector's thread and read by the engine's. The events themselves stay on disk."""

    def __init__(self, file: Path) -> None:
        #: Set by each arrival, so that a reader can wait for the next.
        self.news = threading.Event()
        #: Every event, in the order of arrival, and every refused request. Both only grow.
        self.arrivals: list[Arrival] = []
        self.lost: list[Lost] = []
        self._file = EventFile(file)
        self._size = 0
        self._lock = threading.Lock()
        self._of_dag_run: dict[DagRunKey, list[Arrival]] = defaultdict(list)
        # Events that name no DAG run, under their own runId and under their parent's.
        self._unclaimed: dict[str, list[Arrival]] = defaultdict(list)

    @property
    def empty(self) -> bool:
        return not self._size

    def close(self) -> None:
        self._file.close()

    def store(self, events: Sequence[Received]) -> None:
        self._file.append([event.line for event in events])
        with self._lock:
            for line, data in events:
                arrival = _arrival(self._size, len(line) + 1, data)
                self._size += arrival.size
                self.arrivals.append(arrival)
                if arrival.dag_run:
                    self._of_dag_run[arrival.dag_run].append(arrival)
                else:
                    for run_id in filter(None, {arrival.run_id, arrival.parent_id}):
                        self._unclaimed[run_id].append(arrival)
        self.news.set()

    def note_lost(self, reason: str, body: bytes) -> None:
        if body:
            try:
                orjson.loads(body)
            except orjson.JSONDecodeError as error:
                reason = why_not_json(body, error)
        ids = frozenset(found.decode(errors="replace") for found in _RUN_ID.findall(body))
        self.lost.append(Lost(reason, ids))
        self.news.set()

    def of(self, dag_runs: Collection[DagRunKey]) -> list[Arrival]:
        """The events that name these DAG runs, and those that name none but are of or under their runs."""
        with self._lock:
            found = {arrival for key in dag_runs for arrival in self._of_dag_run.get(key, ())}
            # A task's parent is its DAG run, which may have sent nothing that names itself. A DAG run's
            # parent is someone else's.
            tasks = [one for one in found if one.dag_run and one.job != one.dag_run[0]]
            waiting = list({one.run_id for one in found} | {one.parent_id for one in tasks})
            while waiting:
                for arrival in self._unclaimed.get(waiting.pop() or "", ()):
                    if arrival not in found:
                        found.add(arrival)
                        waiting.append(arrival.run_id)
        return sorted(found, key=lambda arrival: arrival.offset)

    def copy(self, arrivals: Iterable[Arrival], target: Path) -> None:
        with self._file.path.open("rb") as source, target.open("wb") as file:
            file.writelines(os.pread(source.fileno(), one.size, one.offset) for one in arrivals)


def is_complete(
    arrivals: Sequence[Arrival], dag_runs: Iterable[DagRunRecord], executions: Iterable[Execution]
) -> bool:
    """Whether everything that the ledger says is owed has come, and every run that began has ended."""
    owed: Counter[tuple[str | None, bool]] = Counter()
    for run in dag_runs:
        # The scheduler sends a DAG's events from a pool, so its START may come last.
        owed.update([] if run.silenced else [(run.dag_id, False), (run.dag_id, True)])
    for one in executions:
        if (one.executed or one.marked) and not one.silenced:
            owed[f"{one.dag_id}.{one.task_id}", True] += 1
            owed[f"{one.dag_id}.{one.task_id}", False] += one.executed
    # A set, so that an event delivered twice does not stand in for one that is still on its way.
    told = {(a.job, a.type in TERMINAL, a.run_id, a.time) for a in arrivals if a.type in {"START", *TERMINAL}}
    unended = {run_id for _, _, run_id, _ in told} - {run_id for _, ends, run_id, _ in told if ends}
    return not unended and not owed - Counter((job, ends) for job, ends, _, _ in told)


def _arrival(offset: int, size: int, data: dict[str, Any]) -> Arrival:
    dag_run = None
    for facet in ("airflow", "airflowDagRun"):
        run_id = _text(data, "run", "facets", facet, "dagRun", "run_id")
        dag_id = _text(data, "run", "facets", facet, "dagRun", "dag_id")
        if run_id and dag_id:
            dag_run = (dag_id, run_id)
    return Arrival(
        offset,
        size,
        _text(data, "eventType"),
        _text(data, "eventTime"),
        _text(data, "job", "name"),
        _text(data, "run", "runId"),
        _text(data, "run", "facets", "parent", "run", "runId"),
        dag_run,
        dig(data, "run", "facets", MARKER) is not None,
    )


def _text(data: dict[str, Any], *keys: str) -> str | None:
    return value if isinstance(value := dig(data, *keys), str) else None
