"""What a deployment has and how it is set up, and the one thing that lineproof changes there: pausing."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from lineproof.engine import policy
from lineproof.engine.remote.api import Api, ApiError
from lineproof.engine.rest import Json, path
from lineproof.engine.task_plugin import stubs
from lineproof.loop_facts import CARRIER
from lineproof.model.errors import LineproofError
from lineproof.model.globs import glob_match
from lineproof.model.scenario import Scenario, Setup, Stub

PROVIDER = "apache-airflow-providers-openlineage"
_REDACTED = "***"


@dataclass(frozen=True, slots=True)
class DeployedDag:
    """A DAG as the API describes it."""

    details: Json
    tasks: Mapping[str, Json]
    silenced: Mapping[str | None, str]

    @property
    def scheduled(self) -> bool:
        return (self.details.get("timetable_summary") or self.details.get("schedule_interval")) not in (
            None,
            "None",
        )

    @property
    def can_drain(self) -> bool:
        """Whether Airflow can run its existing runs while making no scheduled ones."""
        return "scheduling_state" in self.details

    @property
    def timeout(self) -> float | None:
        return seconds(self.details.get("dag_run_timeout"))

    @property
    def triggering(self) -> list[str]:
        """TriggerDagRunOperator tasks, under whatever name a subclass gives them."""
        return [
            name for name, task in self.tasks.items() if "trigger_dag_id" in (task["template_fields"] or ())
        ]


def seconds(duration: Json | str | None) -> float | None:
    """The API spells a duration as a timedelta's fields or, for a DAG on Airflow 3, in ISO 8601."""
    if isinstance(duration, dict):
        return timedelta(duration["days"], duration["seconds"], duration["microseconds"]).total_seconds()
    if not duration:
        return None
    units = {"Y": 365 * 86400, "D": 86400, "H": 3600, "M": 60, "S": 1}
    return float(
        sum(float(amount) * units[unit] for amount, unit in re.findall(r"([\d.]+)([YDHMS])", duration))
    )


class Site:
    """One Airflow deployment."""

    def __init__(self, api: Api) -> None:
        self.api = api
        versions = {one["package_name"]: one["version"] for one in self._providers()}
        if PROVIDER not in versions:
            raise LineproofError(f"the Airflow at {api.url} does not have {PROVIDER}")
        self.provider: str = versions[PROVIDER]
        #: By ``section.key``; empty where the deployment does not expose it.
        self.config: dict[str, str] = {
            f"{section['name']}.{option['key']}": str(option["value"])
            for section in api.find("/config", absent=(403,)).get("sections", ())
            for option in section["options"]
        }
        self.enriched = CARRIER in self.config.get("openlineage.custom_run_facets", "")
        #: What a scenario needs and the API cannot confirm, as sentences for the user.
        self.notes: dict[str, None] = {}
        self._dags: dict[str, DeployedDag] = {}
        self._unpaused: set[str] = set()

    def _providers(self) -> Iterator[Json]:
        return (
            iter(self.api.get("/providers")["providers"])
            if self.api.old
            else self.api.pages("/providers", "providers")
        )

    def dag_ids(self) -> list[str]:
        return sorted({dag["dag_id"] for dag in self.api.pages("/dags", "dags", order_by="dag_id")})

    def dag(self, dag_id: str) -> DeployedDag:
        if dag_id not in self._dags:
            details = self.api.get(path("dags", dag_id, "details"))
            tasks = self.api.get(path("dags", dag_id, "tasks"))["tasks"]
            silenced = policy.silenced(
                dag_id, _params(details), list(map(_policy_task, tasks)), self.config, self.provider
            )
            self._dags[dag_id] = DeployedDag(details, {task["task_id"]: task for task in tasks}, silenced)
        return self._dags[dag_id]

    def obstacles(self, scenario: Scenario) -> Iterator[str]:
        """Why a scenario cannot run here as it is written."""
        setup = scenario.setup
        for key, wanted in setup.config.items():
            if not self.config:
                yield f"needs {key}, and this Airflow does not expose its configuration"
            elif _meaning(self.config.get(key.lower(), "")) != _meaning(wanted):
                yield f"needs another value of {key}, which cannot be set through the API"
        for name in setup.env:
            yield f"needs the environment variable {name}, which cannot be set through the API"
        yield from self._connections_and_variables(setup)
        yield from self._worker_features(scenario)
        yield from self._run_obstacles(scenario)
        if setup.loop_facts and not self.enriched:
            yield "needs the loop-facts add-on, which this Airflow's configuration does not show"
        if self.api.old and any(s.action == "clear" and s.map_index is not None for s in setup.steps):
            yield "clears one map index, which the API of Airflow 2 cannot do"

    def _connections_and_variables(self, setup: Setup) -> Iterator[str]:
        """The API lists neither those of the environment nor of a secrets backend, so absence is no proof."""
        for name in setup.connections:
            if not self.api.find(path("connections", name), absent=(403, 404)):
                self.notes[f"The API does not list the connection {name}; it is assumed to exist."] = None
        for name, wanted in setup.variables.items():
            shown = self.api.find(path("variables", name), absent=(403, 404)).get("value")
            if shown is not None and not _may_equal(shown, wanted):
                yield f"needs another value of the variable {name}, which lineproof does not change"
            elif shown is None or _meaning(shown) != _meaning(wanted):
                self.notes[f"The API does not show the variable {name}; it is assumed to match."] = None

    def _worker_features(self, scenario: Scenario) -> Iterator[str]:
        setup, reason = scenario.setup, "which cannot be done through the API"
        if any(not stub.shared for stub in setup.stubs):
            yield f"has stubs, and so replaces what a task executes, {reason}"
        for dag_id in {*setup.before, scenario.dag_id} & set(self.dag_ids()) if setup.stubs else ():
            for name, task in self.dag(dag_id).tasks.items():
                if any(_selects(stub, dag_id, task) for stub in setup.stubs):
                    yield f"has a shared stub for {dag_id}.{name}, and so replaces what it executes, {reason}"
        if setup.stubs:
            self.notes["Shared stubs are not applied on an existing Airflow."] = None
        if any(step.action == "kill" for step in setup.steps):
            yield f"kills a task's process, {reason}"
        if setup.audit:
            yield f"audits a database, and so marks each task's connections, {reason}"

    def _run_obstacles(self, scenario: Scenario) -> Iterator[str]:
        run = scenario.setup.dag_run
        if run.type == "scheduled":
            yield "needs a scheduled DAG run, which only this Airflow's scheduler can create"
        if run.type == "backfill":
            yield "needs a backfill, which lineproof does not start on an existing Airflow"
        if self.api.old and not run.has_logical_date:
            yield "needs a DAG run with no logical date, which Airflow 2 does not have"
        for dag_id in (*scenario.setup.before, scenario.dag_id):
            if dag_id != scenario.dag_id and dag_id not in self.dag_ids():
                raise LineproofError(f"`before` names {dag_id!r}, and this Airflow has no such DAG")
            if run.logical_date and self._has_run(dag_id, run.logical_date):
                date = run.logical_date.isoformat()
                yield f"needs the logical date {date}, for which {dag_id} has a run already"
            if risk := self._catch_up_risk(dag_id):
                yield risk

    def _has_run(self, dag_id: str, date: datetime) -> bool:
        name = "execution_date" if self.api.old else "logical_date"
        bounds = {f"{name}_{side}": date.isoformat() for side in ("gte", "lte")}
        return bool(self.api.get(path("dags", dag_id, "dagRuns"), **bounds)["dag_runs"])

    def _catch_up_risk(self, dag_id: str) -> str | None:
        dag = self.dag(dag_id)
        if dag.details["is_paused"] and dag.scheduled and dag.details["catchup"] and not dag.can_drain:
            return f"{dag_id} is paused and has catchup on, so unpausing it would run its whole history"
        return None

    def let_run(self, dag_id: str) -> None:
        """Make a DAG's queued runs start, if it is paused."""
        where = path("dags", dag_id)
        if not self.api.get(where)["is_paused"]:
            return
        if risk := self._catch_up_risk(dag_id):
            raise Obstructed(risk)
        dag = self.dag(dag_id)
        # Noted first: the change may be made even if its answer never arrives.
        self._unpaused.add(dag_id)
        drain = dag.scheduled and dag.can_drain
        self.api.call(
            "PATCH", where, json={"scheduling_state": "draining"} if drain else {"is_paused": False}
        )

    def restore(self) -> None:
        """Pause again what was paused."""
        problem: LineproofError | None = None
        for dag_id in sorted(self._unpaused):
            try:
                self.api.call("PATCH", path("dags", dag_id), json={"is_paused": True})
                self._unpaused.remove(dag_id)
            except ApiError as error:
                problem = error
            except LineproofError as error:
                problem = error
                break  # Out of reach: the others would only wait as long.
        if problem:
            raise LineproofError(f"could not pause {', '.join(sorted(self._unpaused))} again: {problem}")


class Obstructed(LineproofError):
    """One scenario cannot go on. The others can."""


def _policy_task(task: Json) -> policy.PolicyTask:
    origin = task["class_ref"]
    return policy.PolicyTask(
        task["task_id"], f"{origin['module_path']}.{origin['class_name']}", _params(task)
    )


def _selects(stub: Stub, dag_id: str, task: Json) -> bool:
    """The API names a task's class, and not its base classes."""
    name = task["class_ref"]["class_name"]
    # An operator is often imported from another module than its own.
    stub = replace(stub, operator=stub.operator and stub.operator.rpartition(".")[2])
    return stubs.selects(stub, dag_id, task["task_id"], {name})


def _may_equal(shown: str, wanted: str) -> bool:
    """Airflow redacts a sensitive Variable whole, and in any other the secrets that it knows."""
    if _REDACTED not in shown:
        return _meaning(shown) == _meaning(wanted)
    # A redacted number or list in JSON becomes a string.
    parts = re.split(r'"?\*\*\*"?', _meaning(shown))
    return glob_match(_meaning(wanted), "*".join(parts))


def _params(owner: Json) -> Json:
    return {
        name: param["value"] if isinstance(param, dict) and "value" in param else param
        for name, param in (owner.get("params") or {}).items()
    }


def _meaning(text: str) -> str:
    """The same for two spellings of one setting."""
    text = text.strip()
    try:
        return json.dumps(
            json.loads(text.lower() if text.lower() in ("true", "false") else text), sort_keys=True
        )
    except ValueError:
        return text
