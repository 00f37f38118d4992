"""One scenario on an Airflow of its own: every DAG run and every event there belongs to it."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from lineproof.engine import dag_runs, provider_suite, task_plugin
from lineproof.engine.remote.history import History
from lineproof.engine.remote.inbox import Arrival
from lineproof.engine.remote.site import Obstructed
from lineproof.engine.remote.trial import Trial, Waiting, pause_after
from lineproof.engine.stock import parser
from lineproof.engine.stock.instance import Instance
from lineproof.engine.stock.supervisor import python_module
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import DagRunSetup, Outcome, Scenario
from lineproof.model.secrets import environment_secrets

#: The least seconds between two rounds of questions to Airflow.
POLL = 0.5
#: Seconds to wait for an event that is owed, once no task's process is left.
GRACE = 30
_BACKFILL = "backfill"


class StockTrial(Trial):
    def __init__(self, instance: Instance, scenario: Scenario, timeout: float, folder: Path) -> None:
        super().__init__(instance.site, instance.inbox, scenario, timeout, GRACE)
        self._instance, self._folder = instance, folder
        self._earlier: set[tuple[str, str]] = set()
        self._first_arrival = len(instance.inbox.arrivals)
        self._heartbeats: dict[str, set[str]] = defaultdict(set)
        self._dates: dag_runs.TimetableRun | None = None

    @property
    def arrivals(self) -> list[Arrival]:
        return self._inbox.arrivals[self._first_arrival :]

    @property
    def refused(self) -> list[str]:
        return [one.reason for one in self._inbox.lost[self._first_lost :]]

    @property
    def tasks_running(self) -> bool:
        return task_plugin.tasks_running(self._folder)

    def run(self) -> Outcome:
        instance, scenario = self._instance, self.scenario
        self._folder.mkdir()
        instance.set_up_tasks(scenario.dag_id, scenario.setup, self._folder)
        instance.clear_records()
        try:
            self._prepare()
            began = time.monotonic()
            for waiting in self.play():
                instance.services.check()
                time.sleep(pause_after(time.monotonic() - began, POLL))
                began = time.monotonic()
                if waiting is Waiting.AIRFLOW:
                    self._follow_new_runs()
            if not self.aborted:
                task_plugin.check_kill_steps(scenario.setup, self._folder)
        except LineproofError as error:
            self.aborted = instance.services.failure() or str(error)
        return self.outcome(self._folder / "events.jsonl")

    def outcome(self, events: Path) -> Outcome:
        outcome, instance = super().outcome(events), self._instance
        (record,) = outcome.ledger.scenarios
        ran = dict.fromkeys([record.dag_id, *(run.dag_id for run in self.dag_runs)])
        dags = {dag_id: instance.dags[dag_id] for dag_id in ran if dag_id in instance.dags}
        if (own := list(filter(provider_suite.needs_events, dags.values()))) and not self.aborted:
            dags |= parser.with_events(instance.services, own, events)
        checks = (check for dag in dags.values() for check in dag.operator_checks)
        ledger = replace(
            outcome.ledger,
            scenarios=(replace(record, operator_checks=tuple(checks)),),
            executions=tuple(task_plugin.with_actions(self.executions, self._folder)),
            logs=instance.read_records(record.name),
            secrets=environment_secrets(instance.given_environment, self.scenario.setup.conf),
        )
        return replace(outcome, ledger=ledger)

    def _prepare(self) -> None:
        setup, instance = self.scenario.setup, self._instance
        for dag_id in sorted({*setup.before, self.scenario.dag_id} - set(self._site.dag_ids())):
            reasons = (f"\n{file} does not import:\n{error}" for file, error in instance.errors.items())
            raise Obstructed(f"there is no DAG {dag_id} under this scenario's setup{''.join(reasons)}")
        instance.db.execute("UPDATE dag SET is_paused = 0")  # even a DAG that asks to start paused
        if setup.dag_run.type != "manual":
            began, which = time.monotonic(), (self.scenario.dag_id, setup.dag_run.logical_date)
            self._dates = instance.services.call("the timetable", dag_runs.dates_of, *which)
            self._logical_date = self._dates.logical_date
            self._deadline += time.monotonic() - began

    def _start(self, dag_id: str, setup: DagRunSetup, conf: Mapping[str, Any]) -> History:
        if setup.type == "manual" or self._dates is None:
            return super()._start(dag_id, setup, conf)
        services = self._instance.services
        if setup.type == "scheduled":
            dag_runs.make_due(self._instance.db, dag_id, self._dates)
        else:
            command = dag_runs.backfill_command(services.version, dag_id, self._dates, conf)
            services.spawn(_BACKFILL, [*python_module(services.python, "airflow"), *command])
        while not (runs := [run for run in self._instance.dag_runs() if run["run_type"] == setup.type]):
            services.check()
            if (backfill := services.processes.get(_BACKFILL)) and backfill.wait(0):
                raise Obstructed(f"Airflow did not create the backfill:\n{backfill.tail}")
            if self._out_of_time():
                raise Obstructed(f"timed out after {self._timeout:g} s, waiting for the {setup.type} run")
            time.sleep(POLL)
        self.run_id = runs[0]["dag_run_id"]
        return self._follow(dag_id, self.run_id)

    def _create_pools(self, dag_id: str) -> None:
        """A task whose pool does not exist would wait for ever."""
        for pool in {task["pool"] for task in self._site.dag(dag_id).tasks.values()} - {None, "default_pool"}:
            self._api.call("POST", "/pools", absent=(409,), json={"name": pool, "slots": 128})

    def _forget(self) -> None:
        self._earlier.update(self._histories)
        self._first_arrival = len(self._inbox.arrivals)
        self._instance.clear_records()
        super()._forget()

    def _follow_new_runs(self) -> bool:
        keys = [(run["dag_id"], run["dag_run_id"]) for run in self._instance.dag_runs()]
        new = [key for key in keys if key not in self._earlier and key not in self._histories]
        for dag_id, run_id in new:
            self._heartbeats.clear()
            self._follow(dag_id, run_id)
        return bool(new)

    def _follow(self, dag_id: str, run_id: str) -> History:
        if (dag_id, run_id) not in self._histories:
            self._create_pools(dag_id)
        return super()._follow(dag_id, run_id)

    def _is_all(self) -> bool:
        """An asset starts a DAG in a later pass of the scheduler, and a DAG's callback runs later too."""
        dags, services = self._instance.dags, self._instance.services
        awaited = {"scheduler"} if any(dag.waits_for_assets for dag in dags.values()) else set()
        if any(dags[dag_id].has_callbacks for dag_id, _ in self._histories if dag_id in dags):
            awaited.add("scheduler" if services.old else "dag_processor")
        if not all(map(self._has_made_a_pass, awaited)):
            return False
        if "dag_processor" in awaited and services.has_children("dag-processor"):
            return False
        self._heartbeats.clear()
        return not self._follow_new_runs()

    def _has_made_a_pass(self, service: str) -> bool:
        """A whole pass of its loop lies between the second and the third heartbeat that is seen."""
        health = self._api.get("/health" if self._api.old else "/monitor/health")
        self._heartbeats[service].add(health[service][f"latest_{service}_heartbeat"])
        return len(self._heartbeats[service]) >= 3

    def _await_events(self) -> Iterator[Waiting]:
        """A task's process outlives its state, and may still emit what the ledger does not ask for."""
        began = time.monotonic()
        while self.tasks_running and time.monotonic() < max(self._deadline, began + GRACE):
            yield Waiting.EVENTS
        yield from super()._await_events()
