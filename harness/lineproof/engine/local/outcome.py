"""Reads what a scenario left in its lane's database and its folder into an outcome."""

from __future__ import annotations

import os
import pickle
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from lineproof.engine import database, events, journal, records, task_plugin
from lineproof.engine.environment import setup_variables
from lineproof.engine.installed import installed_versions
from lineproof.engine.messages import DagFacts, Failure, Job, Plan
from lineproof.engine.processes import USE_STOCK
from lineproof.engine.task_logs import task_log
from lineproof.lines import read_lines
from lineproof.model.ledger import ENDED, Execution, Ledger, ScenarioRecord
from lineproof.model.runs import describe
from lineproof.model.scenario import Outcome
from lineproof.model.secrets import environment_secrets


def write(
    plan: Plan, job: Job, path: Path, dags: Mapping[str, DagFacts], problem: Failure | TimeoutError | None
) -> None:
    """Leave the job's outcome in its folder."""
    scenario = job.scenario
    job.events.touch()
    screened = events.screen(job.events, dags)
    with closing(database.connect(path)) as db:
        began = db.execute("PRAGMA table_info(lineproof_run)").fetchone()
        dag_runs = tuple(journal.dag_runs(db, scenario.name, dags)) if began else ()
        found = task_plugin.with_actions(journal.executions(db, dags) if began else (), job.folder)
        executions = tuple(_with_log(job, one) for one in found)
    if isinstance(problem, TimeoutError):
        problem = Failure(_timed_out(job, executions))
    for dag_id, run_id in sorted(screened.dag_runs - {(run.dag_id, run.dag_run_id) for run in dag_runs})[:1]:
        problem = problem or Failure(
            f"the capture holds an event of {dag_id}'s DAG run {run_id}, which is not of this scenario. "
            f"This is lineproof's own failure to keep scenarios apart, so please report it. {USE_STOCK}"
        )
    ran = dict.fromkeys([scenario.dag_id, *(run.dag_id for run in dag_runs)])
    record = ScenarioRecord(
        scenario.name,
        scenario.dag_id,
        next((run.dag_run_id for run in dag_runs if run.dag_id == scenario.dag_id), ""),
        enriched=scenario.setup.loop_facts,
        aborted=problem.message if problem else None,
        operator_checks=tuple(check for dag in ran for check in dags[dag].operator_checks),
        refused=(*screened.refused, *read_lines(job.refused)),
        tasks=tuple(f"{dag}.{task}" for dag in ran for task in dags[dag].tasks),
        audited=scenario.setup.audit,
    )
    secrets = environment_secrets({**os.environ, **setup_variables(scenario.setup)}, scenario.setup.conf)
    logs = (*records.read(plan.records, scenario.name), *records.read(job.records, scenario.name))
    ledger = Ledger(
        *installed_versions(), (record,), dag_runs, executions, tuple(dict.fromkeys(logs)), secrets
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
