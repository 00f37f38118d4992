"""What the engine needs from a version of Airflow, and the part that all versions share."""

from __future__ import annotations

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from importlib import import_module
from pathlib import Path
from typing import Any

from lineproof.engine import patches, processes, provider
from lineproof.engine.adapters import passes
from lineproof.engine.messages import Job, Plan
from lineproof.engine.task_plugin import TaskSetup, children
from lineproof.model.scenario import Step

_LONG_AGO = datetime(2000, 1, 1, tzinfo=timezone.utc)


@dataclass(frozen=True, slots=True)
class Parsed:
    """The DAGs of one file or folder."""

    root: Path
    dags: Sequence[Any]
    errors: Mapping[Path, str]
    #: Airflow's DagBag.
    bag: Any


class Scheduler(ABC):
    """A running scheduler job, between two of its passes."""

    def __init__(self, runner: Any, executor: Any, serve: Callable[[float], None]) -> None:
        self.runner = runner
        self.executor = executor
        #: Answers tasks until a worker reports, or for that many seconds.
        self.serve = serve
        self._callbacks: list[Any] = []
        patches.replace(executor, "send_callback", lambda request, **_: self._callbacks.append(request))

    @abstractmethod
    def call_back(self, requests: Sequence[Any]) -> None:
        """In a fork: what the DAG processor does with the scheduler's requests for callbacks."""

    def run_callbacks(self) -> None:
        def call_back() -> None:
            if current := TaskSetup.current():
                children.redirect(current.transport, current.folder)
            self.call_back(requests)

        requests, self._callbacks = self._callbacks, []
        if requests:
            processes.Child("running callbacks", call_back).result()

    def collect(self) -> bool:
        """Take in the workers' results, and say whether one has finished."""
        from airflow.utils.session import create_session

        before = self.busy()
        self.executor.sync()
        if self.busy() == before:
            return False
        # Airflow does this after scheduling. With waits skipped, the task might by then be queued
        # again, and the old result would be taken for a task that died in the queue.
        with create_session() as session:
            self.runner._process_executor_events(executor=self.executor, session=session)
        return True

    def dismiss_workers(self) -> None:
        """LocalExecutor.end() sends one stop for each worker that it finds alive. If a worker takes another's
        and exits before it is counted, one stop too few is sent, and the executor waits for ever.
        """
        for _ in self.executor.workers:
            self.executor.activity_queue.put(None)

    def busy(self) -> int:
        """How many executions the executor has yet to see the end of."""
        return int(self.executor.slots_occupied)


def read_the_clock_in_milliseconds() -> None:
    """SQLite's ``now()`` is in whole seconds, so a new DAG run would lie in the future for up to one."""
    from sqlalchemy.ext.compiler import compiles
    from sqlalchemy.sql.functions import now

    compiles(now, "sqlite")(lambda *_, **__: "strftime('%Y-%m-%d %H:%M:%f000', 'now')")


class Adapter(ABC):
    """The methods are listed in the order that the engine calls them."""

    def __init__(self, plan: Plan, release: tuple[int, int]) -> None:
        self.plan = plan
        self.release = release

    @abstractmethod
    def load(self) -> None:
        """In the host: import as much of Airflow as parsing needs."""

    @abstractmethod
    def warm(self) -> None:
        """In the host, while DAGs are parsed: do once what every lane or task would otherwise repeat."""

    def preload(self, modules: Iterable[str]) -> None:
        """In the host: import ahead of the tasks. A module that fails will fail again where it is needed."""
        for module in modules:
            with suppress(Exception):
                import_module(module)

    def migrate(self) -> None:
        from airflow.utils.db import upgradedb

        upgradedb()

    def plugin_errors(self) -> Mapping[str, str]:
        """Once plugins are loaded: why each file or entry point that Airflow left out did not import."""
        manager = import_module("airflow.plugins_manager")
        return dict(manager.get_import_errors() if self.release >= (3, 2) else manager.import_errors)

    @abstractmethod
    def parse(self, path: Path, root: Path) -> Parsed: ...

    def serialize(self, dag: Any) -> Any:
        """What ``store`` puts into the ``serialized_dag`` table."""
        module = import_module("airflow.serialization.serialized_objects")
        return (module.DagSerialization if self.release >= (3, 2) else module.SerializedDAG).to_dict(dag)

    @abstractmethod
    def store(self, parsed: Sequence[Parsed]) -> None:
        """Write parsed DAGs to the database, as the DAG processor does."""

    def enter_lane(self) -> None:
        """In a new lane, whose database the environment now names."""
        from airflow import settings
        from sqlalchemy import event
        from sqlalchemy.engine import Engine

        @event.listens_for(Engine, "connect")  # type: ignore[untyped-decorator]
        def never_wait_for_the_disk(connection: Any, _: object) -> None:
            if "sqlite" in type(connection).__module__:
                cursor = connection.cursor()
                cursor.execute("PRAGMA synchronous=OFF")
                cursor.execute("PRAGMA busy_timeout=60000")
                cursor.close()

        read_the_clock_in_milliseconds()
        settings.configure_vars()
        settings.configure_orm()

    def enter_scenario(self, job: Job) -> None:  # noqa: B027
        """In a lane, with the scenario's environment in place."""

    @abstractmethod
    def trigger(self, dag_id: str, conf: dict[str, Any], logical_date: datetime | None) -> None:
        """Queue a DAG run as ``airflow dags trigger`` does."""

    def schedule(self, before_pass: Callable[[Scheduler], bool], *, real_waits: bool) -> None:
        """Run the scheduler job until ``before_pass`` says to stop."""
        from airflow.jobs.job import run_job
        from airflow.models.taskinstance import TaskInstance

        scheduler = self.new_scheduler()
        runner = scheduler.runner

        @patches.wrap(runner, "_do_scheduling")
        def stepped_pass(one_pass: Any, session: Any) -> int:
            if not before_pass(scheduler):
                scheduler.dismiss_workers()
                raise SystemExit  # how a scheduler is told to stop
            if self.release >= (3, 3):
                passes.end_unanswered_waits(runner, session)
            with provider.holding_dag_events():
                return int(one_pass(session))

        patches.shortcut(passes.skip_idle_scheduler_steps, runner, self.release)
        due_at_once = patches.replaced(TaskInstance, "next_retry_datetime", lambda *_, **__: _LONG_AGO)
        with nullcontext() if real_waits else due_at_once:
            run_job(job=runner.job, execute_callable=runner._execute)

    @abstractmethod
    def new_scheduler(self) -> Scheduler:
        """A scheduler that never sleeps."""

    def skip_stored_retry_delays(self, db: sqlite3.Connection) -> None:  # noqa: B027
        """For an Airflow that stores when a retry is due."""

    def run_triggerer(self) -> None:
        """In a fork of the lane, once something has deferred."""
        from airflow.jobs.job import Job, run_job
        from airflow.jobs.triggerer_job_runner import TriggererJobRunner

        runner = TriggererJobRunner(job=Job())
        run_job(job=runner.job, execute_callable=runner._execute)

    @abstractmethod
    def take_step(self, step: Step, dag_id: str, run_id: str) -> None:
        """Clear or mark a task as the web UI does."""
