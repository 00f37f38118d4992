"""Airflow 2: tasks run under ``airflow tasks run``, and write to the database themselves."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Sequence
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any

from lineproof.engine import patches
from lineproof.engine.adapters.airflow2 import triggerer, warm_up, worker
from lineproof.engine.adapters.airflow2.scheduler import Scheduler2
from lineproof.engine.adapters.base import Adapter, Parsed, Scheduler, read_the_clock_in_milliseconds
from lineproof.engine.messages import Job
from lineproof.engine.rest import NoSuchTaskInstance
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Step

_ENVIRONMENT = {
    "_AIRFLOW__SKIP_DATABASE_EXECUTOR_COMPATIBILITY_CHECK": "1",
    # The DAGs are parsed once, beforehand, and never go stale.
    "AIRFLOW__SCHEDULER__STANDALONE_DAG_PROCESSOR": "True",
    "AIRFLOW__SCHEDULER__DAG_STALE_NOT_SEEN_DURATION": str(365 * 24 * 3600),
    # Only a row lock keeps a task's mini-scheduler and the scheduler from both counting up one try.
    "AIRFLOW__SCHEDULER__SCHEDULE_AFTER_TASK_EXECUTION": "False",
}


class Airflow2(Adapter):
    _warmed = False

    def load(self) -> None:
        os.environ.update(_ENVIRONMENT, AIRFLOW__CORE__DAGS_FOLDER=str(self.plan.roots[0]))
        # This is how Airflow 2 learns that a task's process was killed.
        os.environ.setdefault("AIRFLOW__SCHEDULER__ZOMBIE_DETECTION_INTERVAL", "3")
        # Airflow 2 sets an attribute on its Fernet, which newer releases of cryptography refuse.
        os.environ.setdefault("AIRFLOW__CORE__FERNET_KEY", "")
        import_module("airflow.models.dagbag")
        patches.shortcut(worker.skip_dag_permissions)
        sys.path.extend(str(root) for root in self.plan.roots[1:])

    def warm(self) -> None:
        if self._warmed:
            return
        self._warmed = True
        from airflow.listeners.listener import get_listener_manager
        from sqlalchemy.orm import configure_mappers

        for shortcut in worker.SHORTCUTS:
            patches.shortcut(shortcut)
        import_module("airflow.jobs.scheduler_job_runner")
        get_listener_manager()
        configure_mappers()
        read_the_clock_in_milliseconds()
        self.preload(worker.LAZY_IMPORTS)
        # A cluster policy may refuse the made-up task, with any exception.
        patches.shortcut(warm_up.rehearse_a_task, self.plan.work / "rehearsal.db", misfit=Exception)

    def parse(self, path: Path, root: Path) -> Parsed:
        from airflow.models.dagbag import DagBag

        bag = DagBag(dag_folder=path, load_op_links=False)
        errors = {Path(file): text for file, text in bag.import_errors.items()}
        return Parsed(root, list(bag.dags.values()), errors, bag)

    def store(self, parsed: Sequence[Parsed]) -> None:
        from airflow import settings
        from airflow.models.dagbag import DagBag

        dags = {dag.dag_id: dag for one in parsed for dag in one.dags}
        for file, error in DagBag._sync_to_db(dags, processor_subdir=settings.DAGS_FOLDER).items():
            raise LineproofError(f"Airflow cannot serialize the DAG in {file}:\n{error.rstrip()}")

    def enter_scenario(self, job: Job) -> None:
        for handler in logging.getLogger("airflow.task").handlers:
            if hasattr(handler, "local_base"):
                patches.replace(handler, "local_base", str(job.logs))

    def trigger(self, dag_id: str, conf: dict[str, Any], logical_date: datetime | None) -> None:
        from airflow.api.common.trigger_dag import trigger_dag

        if logical_date is None:
            raise LineproofError("a DAG run without a logical date needs Airflow 3")
        trigger_dag(dag_id, conf=conf, execution_date=logical_date, replace_microseconds=False)

    def new_scheduler(self) -> Scheduler:
        from airflow.jobs.job import Job
        from airflow.jobs.scheduler_job_runner import SchedulerJobRunner

        return Scheduler2(SchedulerJobRunner(job=Job(), scheduler_idle_sleep_time=0))

    def run_triggerer(self) -> None:
        patches.shortcut(triggerer.wake_triggerer_on_work)
        super().run_triggerer()

    def take_step(self, step: Step, dag_id: str, run_id: str) -> None:
        from airflow.models.dagbag import DagBag
        from airflow.utils.state import TaskInstanceState

        dag = DagBag(read_dags_from_db=True).get_dag(dag_id)
        run = dag.get_dagrun(run_id=run_id)
        if step.iteration is not None or not any(
            one.task_id == step.task and step.map_index in (None, one.map_index)
            for one in run.get_task_instances()
        ):
            raise NoSuchTaskInstance(step)
        if step.action == "mark":
            indexes = None if step.map_index is None else [step.map_index]
            state = TaskInstanceState(step.state)
            dag.set_task_instance_state(task_id=step.task, map_indexes=indexes, run_id=run_id, state=state)
            return
        cleared: list[Any] = [step.task if step.map_index is None else (step.task, step.map_index)]
        if step.downstream:
            cleared.extend(dag.get_task(step.task).get_flat_relative_ids(upstream=False))
        dag.clear(task_ids=cleared, start_date=run.execution_date, end_date=run.execution_date)
