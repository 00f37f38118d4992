"""One running Airflow with its collector. It runs one scenario at a time."""

from __future__ import annotations

import os
import shutil
import sqlite3
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from lineproof import loop_facts
from lineproof.collector.server import Collector
from lineproof.engine import dag_runs, database, environment, policy, records
from lineproof.engine.messages import DagFacts, Discovery
from lineproof.engine.remote.api import Api
from lineproof.engine.remote.inbox import Inbox
from lineproof.engine.remote.site import Site
from lineproof.engine.rest import Json, path
from lineproof.engine.stock.parser import discover
from lineproof.engine.stock.project import StockProject
from lineproof.engine.stock.services import USERNAME, Services
from lineproof.engine.task_plugin import TaskSetup
from lineproof.model.ledger import LogRecord
from lineproof.model.scenario import Setup, Stub

_FACETS = "AIRFLOW__OPENLINEAGE__CUSTOM_RUN_FACETS"


@dataclass(frozen=True, slots=True)
class Conditions:
    """The part of a setup that is fixed when the services start."""

    variables: Mapping[str, str]
    loop_facts: bool
    #: A stub can change how its task is parsed.
    stubs: tuple[Stub, ...]
    #: The user's environment, to which a pytest fixture may add at any time.
    inherited: Mapping[str, str]

    @staticmethod
    def of(setup: Setup) -> Conditions:
        variables = environment.setup_variables(setup)
        return Conditions(variables, setup.loop_facts, setup.stubs, environment.inherited_environment())


class Instance:
    """Nothing runs until ``start``. ``services.stop`` interrupts it from another thread."""

    site: Site
    db: sqlite3.Connection

    def __init__(
        self, project: StockProject, conditions: Conditions, found: Discovery, folder: Path, password: str
    ) -> None:
        self.conditions, self.folder = conditions, folder
        #: The DAGs as they were parsed without these conditions.
        self.found = found
        #: Whether the services have started, and no scenario has left them busy or broken.
        self.usable = False
        self.home = folder / "home"
        self.dags: Mapping[str, DagFacts] = {}
        self.errors: Mapping[Path, str] = {}
        self._project = project
        self._database = folder / "airflow.db"
        self._setup_file = folder / "task-setup.pickle"
        self._records, self._api_records = folder / "records.jsonl", folder / "api-records.jsonl"
        self._startup_bytes = 0
        self._own_files: set[Path] = set()
        with ExitStack() as stack:
            self.home.mkdir(parents=True)
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            self.inbox = stack.enter_context(closing(Inbox(folder / "all.jsonl")))
            collector = Collector(self.inbox.store, on_lost_event=self.inbox.note_lost, api_key="")
            url = stack.enter_context(collector).url
            # The collector shares a process with the verifier, so it may be slow to answer.
            self.transport = {**environment.http_transport(url), "timeout": 60}
            #: Without the passwords that the services get for their own use.
            self.given_environment = self._environment()
            self.services = Services(self.home, self.given_environment, project.airflow, password=password)
            self._stack = stack.pop_all()

    def close(self) -> None:
        self.services.stop()
        self._stack.close()

    def _environment(self) -> dict[str, str]:
        variables = self._project.environment(self.home, self._database, self.conditions.variables)
        provider = self.transport
        if self.conditions.loop_facts:
            provider = loop_facts.wrapped(provider)
            variables[_FACETS] = ";".join(filter(None, [variables.get(_FACETS), loop_facts.CARRIER]))
        return {
            **variables,
            **environment.transport_variables(self.folder, provider, self.transport, variables),
            **self.set_up_tasks("", Setup(stubs=self.conditions.stubs), self.folder),
            records.FILE_VARIABLE: str(self._records),
        }

    def set_up_tasks(self, dag_id: str, setup: Setup, folder: Path) -> dict[str, str]:
        return TaskSetup(dag_id, setup, folder, self.transport).save(self._setup_file)

    def start(self) -> None:
        """Return once the API answers and has every DAG."""
        services, found = self.services, self.found
        database.copy(self._project.plan.database, self._database)
        # It stays open: SQLite deletes its write-ahead log when the last connection closes, and a fork of
        # the scheduler, which inherits no lock, would go on reading the deleted one.
        self.db = self._stack.enter_context(closing(database.connect(self._database)))
        self.db.execute("PRAGMA journal_mode=WAL")
        dag_runs.hold_timetables(self.db)
        if services.old:  # which has one DAG folder
            for root in self._project.plan.roots[1:]:
                services.airflow("dags", "reserialize", "--subdir", str(root))
        services.start(api_variables={records.FILE_VARIABLE: str(self._api_records)})
        # The services load the whole folder of a file that was named, and a setup can change the DAGs.
        plan = self._project.plan
        has_setup = any(not name.startswith("AIRFLOW__OPENLINEAGE__") for name in self.conditions.variables)
        if has_setup or plan.paths != plan.roots:
            found = discover(services, replace(plan, paths=plan.roots), ())
        self.dags, self.errors = dict(found.dags), dict(found.errors)
        api = self._stack.enter_context(closing(Api(services.url, (USERNAME, services.password))))
        self.site = Site(api)
        if policy.is_on(services.environ.get("OPENLINEAGE_DISABLED")):
            self.site.config["openlineage.disabled"] = "true"
        services.wait_until("Airflow did not parse the DAG files", self._parsed)
        self._own_files = self._files()
        self._api_records.touch()
        self._startup_bytes = self._api_records.stat().st_size

    def clear_records(self) -> None:
        """Keep only what the provider logs at every start. The API has that, and parses no DAG file."""
        self._records.write_bytes(b"")
        os.truncate(self._api_records, self._startup_bytes)

    def read_records(self, scenario: str) -> tuple[LogRecord, ...]:
        found = (one for file in (self._api_records, self._records) for one in records.read(file, scenario))
        return tuple(dict.fromkeys(found))

    def _files(self) -> set[Path]:
        return {file for file in self.home.iterdir() if file.name != "logs"}

    def _parsed(self) -> bool:
        """Whether each DAG is stored, or else its file has an import error."""
        api, present = self.site.api, set(self.site.dag_ids())
        missing = [dag for dag in self.dags.values() if dag.dag_id not in present]
        if not missing:
            return True
        errors = {one["filename"]: one["stack_trace"] for one in api.pages("/importErrors", "import_errors")}
        failed = {
            dag.file: text for dag in missing for name, text in errors.items() if dag.root / name == dag.file
        }
        self.errors = {**self.errors, **failed}
        return all(dag.file in failed for dag in missing)

    def dag_runs(self) -> list[Json]:
        return list(self.site.api.pages("/dags/~/dagRuns", "dag_runs", order_by="id"))

    def reset(self) -> bool:
        """Delete what a scenario left, and say whether the next one would find this Airflow as new."""
        if not self.usable or self.services.failure():
            return False
        api, logs = self.site.api, self.home / "logs"
        events = "/datasets/events" if api.old else "/assets/events"
        stored = any(api.get(where)["total_entries"] for where in ("/variables", "/connections", events))
        runs = self.dag_runs()
        if stored or self._files() - self._own_files or any(run["run_type"] == "backfill" for run in runs):
            return False
        for run in runs:
            api.delete(path("dags", run["dag_id"], "dagRuns", run["dag_run_id"]))
        # The next run may have the same id, and its ledger is read from these.
        self.db.execute("DELETE FROM log")
        for folder in logs.glob("dag_id=*"):
            shutil.rmtree(folder, ignore_errors=True)
        return True
