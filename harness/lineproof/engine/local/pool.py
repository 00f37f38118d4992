"""Hands jobs to lanes, holds each to its timeout, and adds lanes while the cores have nothing to do."""

from __future__ import annotations

import heapq
import itertools
import os
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

import psutil

from lineproof.engine import processes
from lineproof.engine.local import outcome
from lineproof.engine.messages import DagFacts, Failure, Finished, Job, Plan
from lineproof.engine.provider_suite import needs_events
from lineproof.engine.task_logs import tail
from lineproof.scratch import require_space

# Scenarios that mostly sleep can share a core, but each lane takes memory.
_LANES_PER_CORE = 8
_SPARE_MEMORY = 1 << 30
_SAMPLING = 0.05
_IDLE_SAMPLES = 2


@dataclass
class _Lane:
    pid: int
    connection: Connection
    database: Path
    job: Job | None = None
    deadline: float = 0
    #: The DAGs as they parsed under the job's own setup, or after its run.
    reparsed: Mapping[str, DagFacts] = field(default_factory=dict)


class LanePool:
    """The lanes of one host. ``serve`` is what a new lane runs."""

    def __init__(self, plan: Plan, serve: Callable[[Connection, Path], None]) -> None:
        self._plan = plan
        self.dags: Mapping[str, DagFacts] = {}
        self._serve = serve
        self._lanes: list[_Lane] = []
        self._waiting: list[tuple[bool, int, int, Job]] = []
        self._numbers = itertools.count()
        self._idle_samples = 0
        self._sampled = 0.0

    def add(self, job: Job) -> None:
        # What waits should start early, and do its waiting while the others compute.
        waits = sum(dag.idle_seconds for dag in self._triggered_by([job.scenario.dag_id]).values())
        heapq.heappush(self._waiting, (not job.urgent, -waits, job.id, job))

    @property
    def connections(self) -> list[Connection]:
        return [lane.connection for lane in self._lanes if lane.job]

    @property
    def patience(self) -> float | None:
        """How long ``advance`` can be left uncalled if no lane speaks."""
        return _SAMPLING if self._waiting else 0.5 if self.connections else None

    def advance(self) -> Iterator[Finished]:
        for lane in list(self._lanes):
            if lane.job and (finished := self._check(lane, lane.job)):
                yield finished
        while self._waiting and self._has_room():
            lane = next((lane for lane in self._lanes if lane.job is None), None) or self._new_lane()
            lane.job, lane.reparsed = heapq.heappop(self._waiting)[-1], {}
            lane.deadline = time.monotonic() + lane.job.timeout
            lane.job.folder.mkdir()
            lane.connection.send((lane.job, self._within_reach(lane.job)))
            self._idle_samples = 0

    def _within_reach(self, job: Job) -> dict[str, DagFacts]:
        """The job's DAG, those that it may start, and those that would need the lane if it did."""
        waiting = (name for name, dag in self.dags.items() if dag.waits_for_assets or needs_events(dag))
        before = (name for name in job.scenario.setup.before if name in self.dags)
        reached = self._triggered_by([job.scenario.dag_id, *before, *waiting])
        return dict(self.dags) if any(dag.triggers_any for dag in reached.values()) else reached

    def _triggered_by(self, first: list[str]) -> dict[str, DagFacts]:
        """These DAGs, and all that they trigger."""
        reached = list(dict.fromkeys(first))
        for dag_id in reached:
            reached.extend(set(self.dags[dag_id].triggers).intersection(self.dags).difference(reached))
        return {dag_id: self.dags[dag_id] for dag_id in reached}

    def _check(self, lane: _Lane, job: Job) -> Finished | None:
        problem: Failure | TimeoutError | None = None
        if lane.connection.poll():
            try:
                message = lane.connection.recv()
            except (EOFError, OSError):
                message = self._crash(job)
            if isinstance(message, dict):
                lane.reparsed = message
                return None
            problem = message if isinstance(message, Failure) else None
        elif psutil.Process(lane.pid).status() == psutil.STATUS_ZOMBIE:
            problem = self._crash(job)  # its workers still hold the connection open
        elif time.monotonic() > lane.deadline:
            problem = TimeoutError()
        else:
            return None
        require_space(self._plan.work)
        if problem:
            self._end(lane)
        outcome.write(self._plan, job, lane.database, {**self.dags, **lane.reparsed}, problem)
        lane.job = None
        return Finished(job.id)

    @staticmethod
    def _crash(job: Job) -> Failure:
        return Failure(f"Airflow's scheduler ended unexpectedly:\n{tail(job.output)}")

    def _has_room(self) -> bool:
        cores, busy = self._plan.cores, len(self.connections)
        if busy < cores:
            return True
        if busy >= cores * _LANES_PER_CORE or time.monotonic() - self._sampled < _SAMPLING:
            return False
        self._sampled = time.monotonic()
        spare = (1 - psutil.cpu_percent() / 100) * (psutil.cpu_count() or 1)
        # Counting our own processes is slow, so it waits until the machine has time to spare.
        idle = spare > 0.3 and processes.computing(os.getpid()) < cores
        self._idle_samples = self._idle_samples + 1 if idle else 0
        return self._idle_samples >= _IDLE_SAMPLES and psutil.virtual_memory().available > _SPARE_MEMORY

    def _new_lane(self) -> _Lane:
        ours, theirs = Pipe()
        database = self._plan.work / f"lane-{next(self._numbers)}.db"
        lane = _Lane(processes.fork(lambda: self._serve(theirs, database)), ours, database)
        theirs.close()
        self._lanes.append(lane)
        return lane

    def _end(self, lane: _Lane) -> None:
        self._lanes.remove(lane)
        processes.kill_tree(lane.pid)
        lane.connection.close()
        # What a crashed lane left behind has become the host's.
        for child in psutil.Process().children():
            if all(child.pid != other.pid for other in self._lanes):
                processes.kill_tree(child.pid)
