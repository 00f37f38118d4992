"""Takes one scenario through Airflow: the DAGs that come before, its own DAG run, and its steps."""

from __future__ import annotations

import sqlite3
import subprocess
import sys
from collections.abc import Mapping
from datetime import datetime

from lineproof.engine import dag_runs, journal, processes, provider, task_plugin
from lineproof.engine.adapters.base import Adapter
from lineproof.engine.local.stepping import Stepper
from lineproof.engine.messages import DagFacts, Job
from lineproof.engine.task_logs import tail, task_log
from lineproof.model.errors import LineproofError


class ScenarioRun:
    """In a lane, with the scenario's environment in place."""

    def __init__(
        self, adapter: Adapter, job: Job, db: sqlite3.Connection, dags: Mapping[str, DagFacts]
    ) -> None:
        self._adapter = adapter
        self._job = job
        self._setup = job.scenario.setup
        self._dag_id = job.scenario.dag_id
        self._db = db
        self._dags = dags
        self._has_triggerer = False

    def run(self) -> None:
        how = self._setup.dag_run
        dates = None if how.type == "manual" else dag_runs.dates_of(self._dag_id, how.logical_date)
        for dag_id in self._setup.before:
            self._run_before(dag_id, dates.logical_date if dates else self._job.logical_date)
        if dates is None:
            date = self._job.logical_date if how.has_logical_date else None
            self._adapter.trigger(self._dag_id, dict(self._setup.conf), date)
        elif how.type == "scheduled":
            dag_runs.make_due(self._db, self._dag_id, dates)
        else:
            self._backfill(dates)
        self._schedule()
        first = self._db.execute(
            "SELECT run_id FROM lineproof_run WHERE dag_id = ?", (self._dag_id,)
        ).fetchone()
        if first is None:
            raise LineproofError(f"Airflow created no {how.type} run:\n{tail(self._job.output)}")
        for step in self._setup.steps:
            if step.action != "kill":  # the task plugin takes those
                with journal.marking(self._db, step.action == "mark"):
                    self._adapter.take_step(step, self._dag_id, first["run_id"])
                self._schedule()
        task_plugin.check_kill_steps(self._setup, self._job.folder)

    def _run_before(self, dag_id: str, logical_date: datetime) -> None:
        """It is only setup, so nothing of it stays in the capture or the ledger."""
        if dag_id not in self._dags:
            raise LineproofError(f"`before` names {dag_id!r}, and there is no such DAG")
        self._adapter.trigger(dag_id, {}, logical_date)
        self._schedule()
        failed = [one for one in journal.executions(self._db, self._dags) if one.state == "failed"][-1:]
        journal.forget(self._db)
        for file in (self._job.events, self._job.records, self._job.refused):
            file.write_bytes(b"")
        query = "SELECT 1 FROM dag_run WHERE dag_id = ? AND state != 'success'"
        if self._db.execute(query, (dag_id,)).fetchone():
            details = (f" in task {one.task_id}:\n{task_log(self._job.logs, one) or ''}" for one in failed)
            raise LineproofError(f"the DAG {dag_id}, which `before` names, failed{''.join(details)}")

    def _backfill(self, dates: dag_runs.TimetableRun) -> None:
        major = self._adapter.release[0]
        arguments = dag_runs.backfill_command(f"{major}.", self._dag_id, dates, self._setup.conf)
        if major == 2:  # the command runs the tasks itself
            self._start_triggerer()
        code = "import sys; sys.path[:] = filter(None, sys.path); from airflow.__main__ import main; main()"
        subprocess.run([sys.executable, "-c", code, *arguments], check=False)

    def _schedule(self) -> None:
        """The scheduler returns once every worker has, and each worker has waited for its listener."""
        stepper = Stepper(self._adapter, self._db, self._setup.real_waits, self._dags, self._start_triggerer)
        self._adapter.schedule(stepper, real_waits=self._setup.real_waits)
        provider.flush_dag_events()

    def _start_triggerer(self) -> None:
        if not self._has_triggerer:
            self._has_triggerer = True
            processes.fork(self._adapter.run_triggerer)
