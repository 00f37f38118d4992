"""Airflow 3: tasks run under a supervisor, and reach the database through the execution API."""

from __future__ import annotations

import json
import os
import sqlite3
import sys
from collections.abc import Sequence
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any

from lineproof.engine import patches, records
from lineproof.engine.adapters import passes
from lineproof.engine.adapters.airflow3 import callbacks, execution_api, warm_up, worker
from lineproof.engine.adapters.base import Adapter, Parsed, Scheduler
from lineproof.engine.messages import Job
from lineproof.model.scenario import Step

_API_PATIENCE = 120


class _Scheduler3(Scheduler):
    def call_back(self, requests: Sequence[Any]) -> None:
        callbacks.run(requests)


class Airflow3(Adapter):
    _app: Any = None
    _full_app: Any
    _bags: Any
    _server: execution_api.Server

    def load(self) -> None:
        bundles = [
            {
                "name": self._bundle(root),
                "classpath": "lineproof.engine.adapters.bundle.VersionedBundle",
                "kwargs": {"path": str(root)},
            }
            for root in self.plan.roots
        ]
        os.environ["AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST"] = json.dumps(bundles).replace(
            "$", "\\u0024"
        )
        os.environ["AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH"] = str(self.plan.work / "bundles")
        os.environ["AIRFLOW__CORE__DAGS_FOLDER"] = str(self.plan.roots[0])
        # The API answers only between the scheduler's passes, and its tokens are not renewed.
        os.environ.setdefault("AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT", str(_API_PATIENCE))
        os.environ.setdefault("AIRFLOW__EXECUTION_API__JWT_EXPIRATION_TIME", str(7 * 24 * 3600))
        self._bags = import_module(
            "airflow.dag_processing.dagbag" if self.release >= (3, 2) else "airflow.models.dagbag"
        )
        patches.shortcut(warm_up.read_metrics_registry_once)

    def _bundle(self, root: Path) -> str:
        number = self.plan.roots.index(root)
        return f"dags-folder-{number + 1}" if number else "dags-folder"

    def warm(self) -> None:
        if self._app is not None:
            return
        from airflow.listeners.listener import get_listener_manager
        from sqlalchemy.orm import configure_mappers

        import_module("airflow.jobs.scheduler_job_runner")
        get_listener_manager()
        self._app = self._full_app = execution_api.full_app()
        patches.shortcut(self._serve_newest_api_only)
        patches.shortcut(execution_api.answer_without_threads)
        configure_mappers()
        worker.attribute_records(records.attribute_to)
        if self.release < (3, 1):
            worker.wait_for_the_api(_API_PATIENCE)
        patches.shortcut(worker.notice_task_exit_at_once)
        patches.shortcut(warm_up.build_message_decoders_once)
        if self.release >= (3, 2):
            patches.shortcut(warm_up.load_task_sdk_plugins_once)
        self.preload((*worker.LAZY_IMPORTS, *warm_up.LAZY_IMPORTS))

    def _serve_newest_api_only(self) -> None:
        execution_api.derive_only_the_newest_version()
        self._app = execution_api.newest_version_app(self._full_app)

    def parse(self, path: Path, root: Path) -> Parsed:
        if str(root) not in sys.path:
            sys.path.append(str(root))  # as the DAG processor does, for the modules beside a DAG
        named = {"bundle_name": self._bundle(root)} if self.release >= (3, 2) else {}
        bag = self._bags.DagBag(dag_folder=path, bundle_path=root, load_op_links=False, **named)
        return Parsed(
            root,
            list(bag.dags.values()),
            {root / file: text for file, text in bag.import_errors.items()},
            bag,
        )

    def store(self, parsed: Sequence[Parsed]) -> None:
        from airflow.dag_processing.bundles.manager import DagBundlesManager

        from lineproof.engine.adapters.bundle import VERSION

        DagBundlesManager().sync_bundles_to_db()
        sync = self._bags.sync_bag_to_db if self.release >= (3, 1) else self._bags.DagBag.sync_to_db
        for one in parsed:
            one.bag.dags = {dag.dag_id: dag for dag in one.dags}
            one.bag.import_errors = {}
            sync(one.bag, self._bundle(one.root), VERSION)

    def enter_lane(self) -> None:
        super().enter_lane()
        os.environ["_AIRFLOW_PROCESS_CONTEXT"] = "server"
        self._server = execution_api.Server(self._app)
        os.environ["AIRFLOW__CORE__EXECUTION_API_SERVER_URL"] = self._server.url

    def enter_scenario(self, job: Job) -> None:
        execution_api.forget_dags(self._full_app)

    def trigger(self, dag_id: str, conf: dict[str, Any], logical_date: datetime | None) -> None:
        from airflow.api.common.trigger_dag import trigger_dag
        from airflow.utils.platform import getuser
        from airflow.utils.types import DagRunTriggeredByType

        user = {"triggering_user_name": getuser()} if self.release >= (3, 1) else {}
        trigger_dag(
            dag_id,
            triggered_by=DagRunTriggeredByType.CLI,
            conf=conf,
            logical_date=logical_date,
            run_after=logical_date,  # the data interval follows from it
            replace_microseconds=False,
            **user,
        )

    def new_scheduler(self) -> Scheduler:
        from airflow.jobs import job
        from airflow.jobs.scheduler_job_runner import SchedulerJobRunner

        runner = SchedulerJobRunner(job=job.Job(), scheduler_idle_sleep_time=0)
        if self.release < (3, 1):
            # It deactivates an asset that is only an inlet, and here no DAG processor would undo that.
            patches.replace(runner, "_update_asset_orphanage", lambda *_, **__: None)
        executor = (runner if self.release >= (3, 2) else runner.job).executors[0]
        if self.release >= (3, 2) or hasattr(executor, "is_mp_using_fork"):  # it came within 3.1
            # Workers are forked as they are needed, and not `parallelism` of them at once.
            patches.replace(executor, "is_mp_using_fork", False)
        patches.shortcut(passes.fork_workers_sparingly, executor)
        if self.release < (3, 4):
            self._count_running_tasks(executor)
        return _Scheduler3(
            runner, executor, lambda seconds: self._server.serve(seconds, executor.result_queue._reader)
        )

    def _count_running_tasks(self, executor: Any) -> None:
        """The executor forgets a task on handing it to a worker, so it would never seem busy."""
        one_by_one = self.release < (3, 1)

        @patches.wrap(executor, "queue_workload" if one_by_one else "_process_workloads")
        def count_and_hand_over(hand_over: Any, work: Any, **kwargs: Any) -> None:
            workloads = [work] if one_by_one else work
            executor.running.update(workload.ti.key for workload in workloads if hasattr(workload, "ti"))
            hand_over(work, **kwargs)

    def skip_stored_retry_delays(self, db: sqlite3.Connection) -> None:
        if self.release >= (3, 4):
            db.execute("UPDATE task_instance SET retry_at = NULL WHERE retry_at > datetime()")

    def take_step(self, step: Step, dag_id: str, run_id: str) -> None:
        from lineproof.engine.adapters.airflow3 import steps

        steps.take(step, dag_id, run_id)
