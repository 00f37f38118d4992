"""Decides when Airflow's scheduler makes its next pass.

A polling scheduler spends a core on finding that nothing has changed. Here it passes when something
has, and in between the lane serves its tasks.
"""

from __future__ import annotations

import math
import sqlite3
import time
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta

from lineproof.engine import journal
from lineproof.engine.adapters.base import Adapter, Scheduler
from lineproof.engine.adapters.passes import UNANSWERED
from lineproof.engine.messages import DagFacts

# Timeouts and real waits fall due without any write that could be noticed.
_TICK = 0.25
# While tasks run, their ends bring passes of their own, and idle passes would only take their cores.
_BUSY_TICK = 1.0
# While only a task or a trigger can change anything, a pass is needed just for the scheduler's own timers.
_SLOW_TICK = 3.0
# How long a task that has reported its end may take to emit its last event before the scheduler goes on.
_SETTLING = 5.0
# A sensor that waits for the clock would poke without pause, so later pokes are spaced out.
_FREE_POKES = 10
_POKE_SPACING = timedelta(seconds=0.5)
_FOR_THE_SCHEDULER = (
    f"state IN ('scheduled', 'restarting', 'up_for_retry', 'up_for_reschedule') OR {UNANSWERED}"
)


class Stepper:
    """Called before each pass of the scheduler, which ends when it returns False."""

    def __init__(
        self,
        adapter: Adapter,
        db: sqlite3.Connection,
        real_waits: bool,
        dags: Mapping[str, DagFacts],
        on_deferral: Callable[[], None],
    ) -> None:
        self._adapter = adapter
        self._db = db
        self._real_waits = real_waits
        self._timeouts = {name: dag.dagrun_timeout or math.inf for name, dag in dags.items()}
        self._on_deferral = on_deferral
        self._seen: tuple[int, ...] | None = None

    def __call__(self, scheduler: Scheduler) -> bool:
        began, freed = time.monotonic(), False
        while True:
            freed |= scheduler.collect()
            scheduler.run_callbacks()
            busy = scheduler.busy()
            if not busy and not self._count("dag_run WHERE state IN ('queued', 'running')"):
                if self._seen == journal.progress(self._db):
                    return False
                break  # one more pass, in which an asset may start another DAG
            waited = time.monotonic() - began
            # A worker outlives its task's state by as long as the listener takes. Passing meanwhile would
            # let the next task start, or this one resume, before the last event is out.
            finishing = busy > self._count("task_instance WHERE state IN ('queued', 'running')")
            due = freed or waited >= self._tick(busy) or self._seen != journal.progress(self._db)
            # While the workers have tasks in hand, one pass can follow up many ends.
            stocked = waited < _BUSY_TICK and self._count("task_instance WHERE state = 'queued'") > 0
            if waited >= _SETTLING or (due and not finishing and not stocked):
                break
            scheduler.serve(_TICK / 5)
        self._seen = journal.progress(self._db)
        if self._count("task_instance WHERE state = 'deferred'"):
            self._on_deferral()
        if not self._real_waits:
            self._adapter.skip_stored_retry_delays(self._db)
            self._skip_reschedule_waits()
        return True

    def _tick(self, busy: int) -> float:
        """How long the scheduler can rest if nothing is seen to change."""
        ages = self._db.execute(
            "SELECT dag_id, (julianday() - julianday(start_date)) * 86400 FROM dag_run "
            "WHERE state IN ('queued', 'running')"
        ).fetchall()
        timely = all(age is not None and age < self._timeouts.get(dag, 0) for dag, age in ages)
        elsewhere = busy or self._count("task_instance WHERE state IN ('deferred', 'awaiting_input')")
        if timely and elsewhere and not self._count(f"task_instance WHERE {_FOR_THE_SCHEDULER}"):
            return _SLOW_TICK
        return _BUSY_TICK if busy else _TICK

    def _count(self, rows: str) -> int:
        return int(self._db.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])

    def _skip_reschedule_waits(self) -> None:
        query = "SELECT id, end_date, reschedule_date FROM task_reschedule WHERE reschedule_date > datetime()"
        for row in self._db.execute(query).fetchall():
            pause = _POKE_SPACING if row["id"] > _FREE_POKES else timedelta()
            soon = (datetime.fromisoformat(row["end_date"]) + pause).isoformat(" ", "microseconds")
            if soon < row["reschedule_date"]:
                self._db.execute(
                    "UPDATE task_reschedule SET reschedule_date = ? WHERE id = ?", (soon, row["id"])
                )
