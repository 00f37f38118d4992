"""One scenario on a deployment, from its trigger to its last event."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from datetime import datetime, timezone
from enum import Enum
from pathlib import Path
from typing import Any

from lineproof.engine.environment import setup_variables
from lineproof.engine.remote.api import ApiError
from lineproof.engine.remote.history import History
from lineproof.engine.remote.inbox import Arrival, DagRunKey, Inbox, is_complete
from lineproof.engine.remote.site import Obstructed, Site, seconds
from lineproof.engine.rest import Json, NoSuchTaskInstance, instance_path, path, region, requests_for
from lineproof.model.ledger import ENDED, DagRunRecord, Execution, Ledger, ScenarioRecord
from lineproof.model.runs import describe
from lineproof.model.scenario import DagRunSetup, Outcome, Scenario, Step
from lineproof.model.secrets import environment_secrets
from lineproof.model.times import instant


class Waiting(Enum):
    """What a trial needs before it can go on."""

    AIRFLOW = "airflow"
    EVENTS = "events"


def pause_after(seconds: float, least: float) -> float:
    """A slow API is asked less often: it is never kept busy for more than a third of the time."""
    return min(max(least, 2 * seconds), 10)


class Trial:
    """``play`` yields whenever it has to wait, so that one thread can keep many trials going."""

    def __init__(self, site: Site, inbox: Inbox, scenario: Scenario, timeout: float, grace: float) -> None:
        self.scenario = scenario
        self.run_id = ""
        self.aborted: str | None = None
        self._site, self._api, self._inbox = site, site.api, inbox
        self._timeout, self._grace = scenario.setup.timeout or timeout, grace
        self._logical_date = scenario.setup.dag_run.logical_date or datetime.now(timezone.utc)
        self._histories: dict[DagRunKey, History] = {}
        self._followed: set[tuple[object, ...]] = set()
        self._retry_waits: dict[tuple[object, ...], float] = {}
        self._first_lost = len(inbox.lost)
        self._since = 0.0
        self._checked = time.monotonic()
        self._deadline = self._checked + self._timeout

    @property
    def dag_runs(self) -> tuple[DagRunRecord, ...]:
        return tuple(run for history in self._histories.values() for run in history.passes)

    @property
    def executions(self) -> tuple[Execution, ...]:
        return tuple(one for history in self._histories.values() for one in history.executions)

    @property
    def arrivals(self) -> list[Arrival]:
        return self._inbox.of(self._histories)

    @property
    def refused(self) -> list[str]:
        """Why events were refused, unless they are known to be of someone else's runs."""
        ours = {run_id for _, run_id in self._histories} | {one.run_id for one in self.arrivals}
        return [one.reason for one in self._inbox.lost[self._first_lost :] if not one.ids or one.ids & ours]

    def play(self) -> Iterator[Waiting]:
        setup = self.scenario.setup
        try:
            for dag_id in setup.before:
                yield from self._run_before(dag_id)
            root = self._start(self.scenario.dag_id, setup.dag_run, setup.conf)
            for step in (None, *(step for step in setup.steps if step.action != "kill")):
                if step:
                    self._take(step, root)
                yield from self._come_to_rest()
                yield from self._await_events()
        except (Obstructed, NoSuchTaskInstance, ApiError) as error:
            self.aborted = str(error)

    def outcome(self, events: Path) -> Outcome:
        """Copy the scenario's events to ``events``, and build its ledger."""
        scenario, arrivals = self.scenario, self.arrivals
        self._inbox.copy(arrivals, events)
        dags = {history.dag_id: history.dag for history in self._histories.values()}
        record = ScenarioRecord(
            scenario.name,
            scenario.dag_id,
            self.run_id,
            enriched=self._site.enriched or any(arrival.enriched for arrival in arrivals),
            aborted=self.aborted,
            refused=tuple(self.refused),
            tasks=tuple(f"{dag_id}.{task}" for dag_id, dag in dags.items() for task in dag.tasks),
            audited=scenario.setup.audit,
        )
        secrets = environment_secrets(setup_variables(scenario.setup), scenario.setup.conf)
        versions = self._api.version, self._site.provider
        return Outcome(
            scenario, events, Ledger(*versions, (record,), self.dag_runs, self.executions, None, secrets)
        )

    def abandon(self) -> None:
        """Fail the DAG runs that are still going, or they would resume when their DAG is next unpaused."""
        for history in self._histories.values():
            if self._api.find(history.where).get("state") in ("queued", "running"):
                self._api.call("PATCH", history.where, json={"state": "failed"})

    def _run_before(self, dag_id: str) -> Iterator[Waiting]:
        """Run a DAG as setup. Its runs and events are then forgotten."""
        history = self._start(dag_id, DagRunSetup(), {})
        yield from self._come_to_rest()
        yield from self._await_events()
        failed = [one for one in history.executions if one.state == "failed"]
        self._forget()
        if history.passes[-1].state != "success":
            detail = "".join(f" in task {one.task_id}:\n{one.log or ''}" for one in failed[-1:])
            raise Obstructed(f"the DAG {dag_id}, which `before` names, failed{detail}".rstrip())

    def _forget(self) -> None:
        self._histories.clear()
        self.run_id, self._since, self._first_lost = "", 0.0, len(self._inbox.lost)

    def _start(self, dag_id: str, setup: DagRunSetup, conf: Mapping[str, Any]) -> History:
        """Create a manual DAG run."""
        date = self._logical_date.astimezone(timezone.utc).isoformat()
        # No other run has this date, so one with this id shows that a request took effect.
        self.run_id = f"manual__{date}"
        history = self._follow(dag_id, self.run_id)
        body = {"dag_run_id": self.run_id, "logical_date": None, "conf": dict(conf)}
        if setup.has_logical_date:
            body |= {"logical_date": date} | ({} if self._api.old else {"run_after": date})
        elif self._api.old:
            raise Obstructed("a DAG run without a logical date needs Airflow 3")
        self._api.change("POST", path("dags", dag_id, "dagRuns"), body, lambda: self._api.find(history.where))
        return history

    def _take(self, step: Step, history: History) -> None:
        def progress(row: Json | None) -> object:
            """A value that a mark changes on its task instance, and a clear on its DAG run."""
            now = self._api.get(instance_path(row), **region(row)) if row else self._api.get(history.where)
            return now["state"], now["end_date"]

        for request in requests_for(step, history.instances(), old=self._api.old):
            before = progress(request.marks)
            self._api.change(*request[:3], lambda: progress(request.marks) != before)  # noqa: B023
            if request.marks:
                history.note_marked(request.marks, request.body["new_state"])

    def _follow(self, dag_id: str, run_id: str) -> History:
        if (dag_id, run_id) not in self._histories:
            self._histories[dag_id, run_id] = History(self._site, self.scenario.name, dag_id, run_id)
        return self._histories[dag_id, run_id]

    def _come_to_rest(self) -> Iterator[Waiting]:
        """Wait until the DAG run and all that it triggered have ended, and read them into the ledger."""
        ended: dict[DagRunKey, tuple[Json, list[Json]]] = {}
        while True:
            for key, history in list(self._histories.items()):
                if key not in ended and (found := self._look_at(history)):
                    ended[key] = found
            if len(ended) == len(self._histories) and self._is_all():
                break
            if self._out_of_time():
                for key, history in self._histories.items():
                    found = ended.get(key) or (self._api.get(history.where), history.instances())
                    history.read(*found, self._since)
                raise Obstructed(f"timed out after {self._timeout:g} s, waiting for {self._unfinished()}")
            yield Waiting.AIRFLOW
        for key, history in self._histories.items():
            history.read(*ended[key], self._since)

    def _is_all(self) -> bool:
        """Whether no other DAG run belongs to the scenario, now that those that are known have ended."""
        return True

    def _look_at(self, history: History) -> tuple[Json, list[Json]] | None:
        """Help a DAG run along, and return it with its task instances once all have ended."""
        run = self._api.get(history.where)
        if history.run_id == self.run_id and not self._since:
            self._since = instant(run["start_date"]) or 0.0
        if run["state"] == "queued":
            self._site.let_run(history.dag_id)
            return None
        over = run["state"] != "running"
        retries = any(task["retries"] for task in history.dag.tasks.values())
        if history.dag.triggering or over:
            rows = history.instances()
        else:
            rows = history.instances(state="up_for_retry") if retries else []
        for row in rows:
            if row["task_id"] in history.dag.triggering and row["start_date"]:
                self._follow_triggered(history, row)
            if row["state"] == "up_for_retry" and not self.scenario.setup.real_waits:
                self._allow_for_retry(history, row)
        # Airflow 2 pages in no fixed order. A row that came twice means that another did not come.
        whole = len({(row["task_id"], row["map_index"], *region(row).values()) for row in rows}) == len(rows)
        busy = any(row["state"] in ("queued", "running", "restarting") for row in rows)
        return (run, rows) if over and whole and not busy else None

    def _follow_triggered(self, history: History, row: Json) -> None:
        key = (history.where, row["task_id"], row["map_index"], *region(row).values(), row["try_number"])
        if key in self._followed:
            return
        entry = history.where + path("taskInstances", row["task_id"], "xcomEntries", "trigger_run_id")
        if run_id := self._api.find(entry, map_index=row["map_index"], **region(row)).get("value"):
            fields = self._api.get(instance_path(row), **region(row))["rendered_fields"]
            if dag_id := fields.get("trigger_dag_id"):
                self._followed.add(key)
                self._follow(dag_id, run_id.strip('"'))

    def _allow_for_retry(self, history: History, row: Json) -> None:
        """A retry delay cannot be skipped from outside, but it need not count against the timeout."""
        task = history.dag.tasks.get(row["task_id"], {})
        growth = max(2, task["retry_exponential_backoff"]) if task.get("retry_exponential_backoff") else 1
        delay = min((seconds(task.get("retry_delay")) or 0) * growth ** min(row["try_number"], 20), 86400)
        key = (history.where, row["task_id"], row["map_index"], *region(row).values(), row["try_number"])
        self._retry_waits.setdefault(key, time.monotonic() + delay)

    def _out_of_time(self) -> bool:
        now = time.monotonic()
        excused_until = max(self._retry_waits.values(), default=0.0)
        self._deadline += max(0.0, min(now, excused_until) - self._checked)
        self._checked = now
        return now > self._deadline

    def _unfinished(self) -> str:
        names = [
            f"{describe(f'{e.dag_id}.{e.task_id}', e.iteration, e.map_index, e.try_number)} ({e.state})"
            for e in self.executions
            if e.state not in ENDED
        ] or [f"the DAG run of {run.dag_id} ({run.state})" for run in self.dag_runs if run.state not in ENDED]
        return "; ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")

    def _await_events(self) -> Iterator[Waiting]:
        """Wait for what the ledger says is owed. The rules report what has not come after the grace."""
        began = time.monotonic()
        while not self._is_complete() and time.monotonic() < began + self._grace:
            yield Waiting.EVENTS
        self._checked = time.monotonic()
        self._deadline += self._checked - began

    def _is_complete(self) -> bool:
        # Airflow 2 calls no listener for a state set by hand.
        owing = [one for one in self.executions if not (self._api.old and one.marked)]
        return is_complete(self.arrivals, self.dag_runs, owing)
