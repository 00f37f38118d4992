"""A lane: one fork of the host that runs scenarios one after another, each on a fresh database."""

from __future__ import annotations

import os
import signal
from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from lineproof.engine import database, environment, measuring, processes, provider, provider_suite, records
from lineproof.engine.adapters.base import Adapter
from lineproof.engine.discovery import parse_again, with_events
from lineproof.engine.local import collecting
from lineproof.engine.local.scenario import ScenarioRun
from lineproof.engine.messages import DagFacts, Finished, Job, Plan
from lineproof.engine.task_plugin import TaskSetup


def serve(connection: Connection, adapter: Adapter, plan: Plan, path: Path) -> None:
    """Run the jobs that arrive on ``connection``, with the database at ``path``."""
    processes.keep_orphans()
    # Airflow takes SIGTERM for its own, and would wait for its tasks.
    signal.signal(signal.SIGHUP, _abandon)
    processes.signal_when_parent_ends(signal.SIGHUP)
    os.environ.update(environment.database_variables(path))
    adapter.enter_lane()
    original = dict(os.environ)
    while True:
        job, dags = connection.recv()
        try:
            database.copy(plan.database, path)
            _enter(job, dags.values())
            adapter.enter_scenario(job)
            setup = job.scenario.setup
            if environment.setup_variables(setup) or setup.stubs:  # it may change how they parse
                parsing = processes.Child("parsing DAGs", partial(parse_again, adapter, dags.values(), path))
                dags = parsing.result()
                connection.send(dags)
            ran = _run(adapter, job, path, dags)
            own = [dags[name] for name in ran & dags.keys() if provider_suite.needs_events(dags[name])]
            if own and job.events.exists():
                trying = partial(with_events, adapter, own, job.events)
                connection.send({**dags, **processes.Child("using the operator's env", trying).result()})
        except Exception as error:
            connection.send(processes.failure("running the scenario", error))
            signal.pause()
        measuring.save()
        connection.send(Finished(job.id))
        os.environ.clear()
        os.environ.update(original)


def _abandon(*_: object) -> None:
    processes.kill_descendants(os.getpid())
    os._exit(1)


def _enter(job: Job, dags: Iterable[DagFacts]) -> None:
    processes.send_output_to(job.output)
    home = job.folder / "home"
    home.mkdir()
    variables = environment.with_home(environment.setup_variables(job.scenario.setup), home)
    os.environ.update(variables)
    os.environ["AIRFLOW_HOME"] = str(home)
    os.environ["AIRFLOW__LOGGING__BASE_LOG_FOLDER"] = str(job.logs)
    transport = provider_suite.with_variables(environment.capture_transport(job.events), dags)
    if job.scenario.setup.loop_facts:
        from lineproof import loop_facts

        transport = loop_facts.wrapped(transport)
        facets = "AIRFLOW__OPENLINEAGE__CUSTOM_RUN_FACETS"
        os.environ[facets] = ";".join(filter(None, [os.environ.get(facets), loop_facts.CARRIER]))
    others = collecting.start(job)
    os.environ.update(environment.transport_variables(job.folder, transport, others, os.environ))
    tasks = TaskSetup(job.scenario.dag_id, job.scenario.setup, job.folder, others, os.getpid())
    os.environ.update(tasks.save(job.folder / "task-setup.pickle"))
    provider.forget_configuration()


def _run(adapter: Adapter, job: Job, path: Path, dags: Mapping[str, DagFacts]) -> set[str]:
    """Run the scenario, and say which DAGs ran."""
    os.environ[records.FILE_VARIABLE] = str(job.records)
    with closing(database.connect(path)) as db:
        ScenarioRun(adapter, job, db, dags).run()
        ran = {row["dag_id"] for row in db.execute("SELECT dag_id FROM dag_run")}
    processes.kill_descendants(os.getpid())
    processes.reap()
    return ran
