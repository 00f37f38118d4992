"""Reads what a scenario left in its lane's database and its folder into an outcome."""

from __future__ import annotations

import os
import pickle
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from lineproof.engine import database, journal, records
from lineproof.engine.environment import setup_variables
from lineproof.engine.installed import installed_versions
from lineproof.engine.messages import DagFacts, Failure, Job
from lineproof.engine.task_logs import task_log
from lineproof.model.ledger import ENDED, Execution, Ledger, ScenarioRecord
from lineproof.model.runs import describe
from lineproof.model.scenario import Outcome
from lineproof.model.secrets import connection_secrets


def write(job: Job, path: Path, dags: Mapping[str, DagFacts], problem: Failure | TimeoutError | None) -> None:
    """Leave the job's outcome in its folder."""
    scenario = job.scenario
    job.events.touch()
    job.records.touch()
    with closing(database.connect(path)) as db:
        began = db.execute("PRAGMA table_info(lineproof_run)").fetchone()
        dag_runs = tuple(journal.dag_runs(db, scenario.name, dags)) if began else ()
        executions = tuple(_with_log(job, one) for one in journal.executions(db, dags)) if began else ()
    if isinstance(problem, TimeoutError):
        problem = Failure(_timed_out(job, executions))
    ran = dict.fromkeys([scenario.dag_id, *(run.dag_id for run in dag_runs)])
    record = ScenarioRecord(
        scenario.name,
        scenario.dag_id,
        dag_runs[0].dag_run_id if dag_runs else "",
        enriched=scenario.setup.loop_facts,
        aborted=problem.message if problem else None,
        operator_checks=tuple(check for dag in ran for check in dags[dag].operator_checks),
    )
    connections = {
        name.removeprefix("AIRFLOW_CONN_").lower(): value
        for name, value in {**os.environ, **setup_variables(scenario.setup)}.items()
        if name.startswith("AIRFLOW_CONN_")
    }
    logs = tuple(records.read(job.records, scenario.name))
    ledger = Ledger(
        *installed_versions(), (record,), dag_runs, executions, logs, connection_secrets(connections)
    )
    job.outcome.write_bytes(pickle.dumps(Outcome(scenario, job.events, ledger)))


def _timed_out(job: Job, executions: tuple[Execution, ...]) -> str:
    hung = [
        describe(f"{one.dag_id}.{one.task_id}", one.iteration, one.map_index, one.try_number)
        + f" ({one.state})"
        for one in executions
        if one.state not in ENDED
    ]
    more = f" and {len(hung) - 5} more" if len(hung) > 5 else ""
    waiting = f"waiting for {'; '.join(hung[:5])}{more}" if hung else "with no task running"
    return f"timed out after {job.timeout:g} s, {waiting}"


def _with_log(job: Job, execution: Execution) -> Execution:
    if execution.state in ENDED - {"failed"} or execution.marked:
        return execution
    return replace(execution, log=task_log(job.logs, execution))
