"""The stock engine as the CLI and pytest see it."""

from __future__ import annotations

import hashlib
import itertools
import secrets
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, as_completed
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path

from lineproof.engine import database, environment
from lineproof.engine.installed import installed_versions
from lineproof.engine.local.engine import cache_folder, dag_paths, usable_cores
from lineproof.engine.messages import Discovery, Plan
from lineproof.engine.remote.engine import HURRIED
from lineproof.engine.stock.instance import Conditions, Instance
from lineproof.engine.stock.parser import discover
from lineproof.engine.stock.project import StockProject, provider_suite_packages
from lineproof.engine.stock.services import ServiceError, Services
from lineproof.engine.stock.trial import StockTrial
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Outcome, Scenario, Setup
from lineproof.scratch import Scratch, require_space

#: Airflows that run at once by default. Each takes over a gigabyte of memory.
MOST_LANES = 4


@dataclass(frozen=True, slots=True, eq=False)
class _Job:
    number: int
    scenario: Scenario
    conditions: Conditions
    #: The DAGs as they were when it was submitted.
    found: Discovery
    outcome: Future[Outcome] = field(default_factory=Future)

    @property
    def hurried(self) -> bool:
        dag = self.found.dags.get(self.scenario.dag_id)
        return bool(dag and dag.dagrun_timeout and dag.dagrun_timeout < HURRIED)


class StockEngine:
    """Runs scenarios on services of the installed Airflow, with no patch of Airflow.

    Each lane is a thread with one Airflow. It keeps that for the next scenario if their conditions are equal.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        *,
        config: Mapping[str, str] | None = None,
        timeout: float = 300,
        cores: int | None = None,
        logical_date: datetime | None = None,
        plugins: Path | None = None,
        python_path: Sequence[Path] = (),
    ) -> None:
        resolved = dag_paths(paths)
        self.airflow, self.provider = installed_versions()
        self.notes: tuple[str, ...] = ()
        variables = environment.config_variables(config or {})
        self._scratch = Scratch()
        self._plan = Plan(
            resolved, self._scratch.path, cache_folder() / "stock", cores or min(usable_cores(), MOST_LANES)
        )
        packages = provider_suite_packages(self._plan.roots, self._plan.work / "packages")
        variables |= environment.project_variables(plugins, [*python_path, packages])
        self._project = StockProject(self._plan, self.airflow, variables)
        self._timeout, self._logical_date = timeout, logical_date
        self._password = secrets.token_hex(16)
        self._found: Discovery | None = None
        self._numbers = itertools.count()
        self._jobs: dict[int, _Job] = {}
        # The condition guards the rest.
        self._changed = threading.Condition()
        self._queue: list[_Job] = []
        self._lanes: dict[threading.Thread, Instance | None] = {}
        self._running: dict[threading.Thread, _Job] = {}
        self._closed = False

    def __enter__(self) -> StockEngine:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            lanes = dict(self._lanes)
        for instance in filter(None, lanes.values()):
            instance.services.stop()
        for lane in lanes:
            lane.join(2)  # one that is repeating a request to its stopped Airflow need not be waited for
        self._scratch.close()

    def survey(
        self, setups: Iterable[Setup] = (), changed: Iterable[Path] = (), skip: Iterable[Path] = ()
    ) -> Discovery:
        """What the DAG files hold. All are parsed at first, and again if ``changed`` names any.

        ``setups`` are tried on a file that does not import without one.
        """
        if self._found is None or any(changed):
            tried = [setup for setup in setups if environment.setup_variables(setup) or setup.before]
            try:
                self._found = self._discover(tried, {})
            except ServiceError:
                # A plugin or airflow_local_settings.py may need what all scenarios share.
                if not (shared := environment.shared_variables(tried)):
                    raise
                self._found = self._discover(tried, shared)
        return self._found

    def _discover(self, setups: Sequence[Setup], shared: Mapping[str, str]) -> Discovery:
        home, first = self._plan.work / "parser", self._found is None
        variables = self._project.environment(home, self._plan.database, shared)
        unclaimed = environment.capture_transport(home / "unclaimed.jsonl")
        variables |= environment.transport_variables(home, unclaimed, unclaimed, variables)
        services = Services(home, variables, self.airflow, password=self._password)
        try:
            found = discover(services, self._plan, setups, migrate=first)
            if first and services.old:
                services.create_user()
                _hash_password_once(self._plan.database, self._password)
            return found
        finally:
            services.stop()
            require_space(home)

    def unsupported(self, scenario: Scenario) -> str | None:
        return None

    def submit(self, scenario: Scenario, *, urgent: bool = False) -> int:
        """Queue a scenario. The number that comes back is for ``result``."""
        job = _Job(next(self._numbers), scenario, Conditions.of(scenario.setup), self.survey())
        self._jobs[job.number] = job
        with self._changed:
            self._queue.insert(0 if urgent else len(self._queue), job)
            self._changed.notify_all()
            if len(self._lanes) < min(len(self._queue) + len(self._running), self._plan.cores):
                lane = threading.Thread(target=self._work, name="stock lane", daemon=True)
                self._lanes[lane] = None
                lane.start()
        return job.number

    def result(self, number: int) -> Outcome:
        return self._jobs.pop(number).outcome.result()

    def run(self, scenarios: Iterable[Scenario]) -> Iterator[Outcome]:
        """Run scenarios, and yield each outcome as it comes."""
        self.survey()
        with self._changed:  # so that the lanes choose among all of them
            waiting = [self._jobs.pop(self.submit(scenario)).outcome for scenario in scenarios]
        return (outcome.result() for outcome in as_completed(waiting))

    def _work(self) -> None:
        instance: Instance | None = None
        try:
            while job := self._next_job(instance):
                try:
                    if instance and not self._fits(instance, job):
                        instance.close()
                        instance = None
                    if instance is None:
                        instance = self._new_instance(job)
                        instance.start()
                    job.outcome.set_result(self._run(instance, job))
                except Exception as error:
                    job.outcome.set_exception(error)
        finally:
            if instance:
                instance.close()

    def _next_job(self, instance: Instance | None) -> _Job | None:
        """Starting an Airflow takes longer than most scenarios, so a lane keeps to its conditions."""
        with self._changed:
            self._running.pop(threading.current_thread(), None)
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._closed or self._startable())
            if self._closed:
                return None
            own = instance and instance.conditions
            taken = [other.conditions for other in self._lanes.values() if other]
            job = min(self._startable(), key=lambda job: (job.conditions != own, job.conditions in taken))
            self._queue.remove(job)
            self._running[threading.current_thread()] = job
            return job

    def _startable(self) -> list[_Job]:
        """A DAG with a short dagrun_timeout runs alone, or it would spend that time waiting for a core."""
        if any(job.hurried for job in self._running.values()):
            return []
        return [job for job in self._queue if not job.hurried] or ([] if self._running else self._queue)

    def _fits(self, instance: Instance, job: _Job) -> bool:
        return instance.conditions == job.conditions and instance.found is job.found and instance.reset()

    def _new_instance(self, job: _Job) -> Instance:
        with self._changed:
            if self._closed:
                raise LineproofError("the engine was closed")
            folder = self._plan.work / f"airflow-{job.number}"
            instance = Instance(self._project, job.conditions, job.found, folder, self._password)
            self._lanes[threading.current_thread()] = instance
        return instance

    def _run(self, instance: Instance, job: _Job) -> Outcome:
        scenario, setup = job.scenario, job.scenario.setup
        how = setup.dag_run
        if self._logical_date and not how.logical_date:
            # runIds derive from the DAG id and the logical date, so a twin needs another date.
            twin = timedelta(microseconds=setup.loop_facts and how.type == "manual")
            setup = replace(setup, dag_run=replace(how, logical_date=self._logical_date - twin))
        instance.usable = False
        folder = self._plan.work / str(job.number)
        trial = StockTrial(instance, replace(scenario, setup=setup), self._timeout, folder)
        outcome = trial.run()
        require_space(self._plan.work)
        instance.usable = not trial.aborted and not trial.tasks_running
        if not instance.usable:
            instance.services.stop()  # a task that hangs would go on
        return replace(outcome, scenario=scenario)


def _hash_password_once(file: Path, password: str) -> None:
    """Airflow 2 hashes the password at every request, slowly on purpose. A random one needs no such care."""
    salt = secrets.token_hex(8)
    digest = hashlib.pbkdf2_hmac("sha256", password.encode(), salt.encode(), 1).hex()
    with closing(database.connect(file)) as db:
        db.execute("UPDATE ab_user SET password = ?", (f"pbkdf2:sha256:1${salt}${digest}",))
