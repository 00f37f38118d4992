"""Takes a made-up task through Airflow 2 once, in the host, with no listener and on a database of its own.

Every execution is a fresh fork, and would spend most of its time compiling the same SQL statements.
"""

from __future__ import annotations

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from lineproof.engine import environment, patches

_DAG = "lineproof_rehearsal"


def rehearse_a_task(database: Path) -> None:
    from airflow.jobs.job import Job, run_job
    from airflow.jobs.scheduler_job_runner import SchedulerJobRunner
    from airflow.models.dagbag import DagBag
    from airflow.utils import timezone
    from airflow.utils.session import create_session

    with _temporary_airflow(database):
        dag = _dag()
        DagBag._sync_to_db({_DAG: dag})
        dag.create_dagrun(state="queued", execution_date=timezone.datetime(2020, 1, 1), run_id=_DAG)
        scheduler = SchedulerJobRunner(job=Job())
        executor = scheduler.job.executor
        for _ in range(3):
            with create_session() as session:
                scheduler._do_scheduling(session)
            while executor.queued_tasks:
                task = dag.get_task(executor.queued_tasks.popitem()[0].task_id)
                run_job(Job(dag_id=_DAG), lambda task=task: _execute(task))


def _dag() -> Any:
    from airflow.decorators import task
    from airflow.models.dag import DAG

    def begin() -> int:
        return 1

    def end(value: int) -> None:
        raise RuntimeError(value)

    with DAG(_DAG, schedule=None) as dag:
        task(end, retries=1)(task(begin)())
    return dag


def _execute(task: Any) -> None:
    from airflow.cli.commands.task_command import _get_ti

    instance, _ = _get_ti(task, -1, exec_date_or_run_id=_DAG)
    instance.check_and_change_state_before_execution(job_id="1")
    with suppress(RuntimeError):
        instance._run_raw_task(job_id="1")


@contextmanager
def _temporary_airflow(database: Path) -> Iterator[None]:
    """A temporary database, with listeners disabled. It leaves nothing behind in this process."""
    from airflow import settings
    from airflow.executors import executor_loader
    from airflow.listeners import listener
    from airflow.models.base import Base
    from airflow.models.tasklog import LogTemplate
    from airflow.utils.db import add_default_pool_if_not_exists
    from airflow.utils.session import create_session
    from sqlalchemy.schema import CreateTable

    on_terminate = signal.getsignal(signal.SIGTERM)
    logging.disable()
    try:
        with (
            patch.dict(os.environ, environment.database_variables(database)),
            patches.replaced(executor_loader, "_loaded_executors", {}),
            patches.replaced(listener, "_listener_manager", listener.ListenerManager()),
        ):
            settings.configure_vars()
            settings.configure_orm()
            with settings.engine.begin() as connection:
                for table in Base.metadata.tables.values():
                    connection.execute(CreateTable(table, include_foreign_key_constraints=[]))
            add_default_pool_if_not_exists()
            with create_session() as session:
                session.add(LogTemplate(filename="", elasticsearch_id=""))
            yield
    finally:
        logging.disable(logging.NOTSET)
        signal.signal(signal.SIGTERM, on_terminate)
        settings.configure_vars()
        settings.configure_orm()
