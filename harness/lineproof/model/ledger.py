"""What Airflow itself recorded, independent of the events. Times are seconds since the epoch."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field

from lineproof.model.audit import Audit

#: The states in which a task instance or a DAG run is over.
ENDED = frozenset({"success", "failed", "skipped", "upstream_failed", "removed"})


def value_digest(value: object) -> str:
    """Stands for a value of an event, which may hold a secret, in a ledger."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True, slots=True)
class ScenarioRecord:
    """One scenario that was run."""

    name: str
    dag_id: str
    #: Airflow's id of the DAG run that lineproof started.
    dag_run_id: str
    #: Whether the loop-facts add-on was on.
    enriched: bool = False
    #: Why the scenario was cut short, naming what was still running.
    aborted: str | None = None
    #: The provider-format expectations that the DAG's own OpenLineageTestOperator tasks name, as JSON text.
    operator_checks: tuple[str, ...] = ()
    #: For each event that was sent and could not be captured, why.
    refused: tuple[str, ...] = ()
    #: Every task of the DAGs that ran, as a job name, whether or not it ran. Empty where that is unknown.
    tasks: tuple[str, ...] = ()
    #: In a merged capture, scenarios that share runIds are in different groups: see `captures.overlap`.
    group: int = 0
    #: Past the first group, a digest of each event.
    events: tuple[str, ...] = ()
    #: The connections whose databases were asked what each task read and wrote.
    audited: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class DagRunRecord:
    """One pass of a DAG run. Clearing a finished DAG run begins another, with the next ``clear_number``."""

    scenario: str
    dag_id: str
    dag_run_id: str
    state: str
    clear_number: int = 0
    start: float | None = None
    end: float | None = None
    #: Why it is meant to emit nothing.
    silenced: str | None = None
    #: Why Airflow failed it, where no task did: ``timed_out``.
    reason: str | None = None
    #: Whether a person set its state.
    marked: bool = False


@dataclass(frozen=True, slots=True)
class Execution:
    """One try of one task, at one map index, in one loop iteration."""

    dag_id: str
    dag_run_id: str
    task_id: str
    #: How this try ended. A failed try is ``failed`` whether or not another followed.
    state: str
    try_number: int = 1
    map_index: int | None = None
    #: Counted from 1.
    iteration: int | None = None
    trajectory: int | None = None
    clear_number: int = 0
    start: float | None = None
    end: float | None = None
    #: False when no worker ever took it up: an EmptyOperator, or a task skipped from upstream.
    executed: bool = True
    #: How often it deferred (or waited for a human) and so gave up its worker.
    deferrals: int = 0
    reschedules: int = 0
    #: Whether a step or a person set the state, and not the task.
    marked: bool = False
    #: What a ``kill`` step ended, if one did: ``task``, or ``worker`` for the task and its worker.
    killed: str | None = None
    #: Why it is meant to emit nothing.
    silenced: str | None = None
    operator: str | None = None
    #: What its stub did, if it had one: ``returns``, ``raises`` or ``skips``.
    stubbed: str | None = None
    #: Airflow 3's own ids: of the task instance, and of its region.
    id: str | None = None
    region_id: str | None = None
    #: The end of the task's log, when it failed or hung.
    log: str | None = None
    #: Its scenario's `ScenarioRecord.group`.
    group: int = 0
    #: What the audited databases recorded of it.
    audits: tuple[Audit, ...] = ()


@dataclass(frozen=True, slots=True)
class LogRecord:
    """One record that the provider or the OpenLineage client logged, at INFO or above."""

    scenario: str
    #: Upper case: ``INFO``, ``WARNING``, ``ERROR``.
    level: str
    logger: str
    message: str
    #: The task in whose process it was logged; none for the scheduler.
    dag_id: str | None = None
    task_id: str | None = None
    #: The exception that came with it, formatted.
    exception: str | None = None


@dataclass(frozen=True, slots=True)
class Secret:
    """A password or token that no event may hold."""

    #: Where it comes from: ``the password of connection warehouse``.
    name: str
    value: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Ledger:
    """Airflow's record of one or more scenarios. ``(dag_id, dag_run_id)`` is unique in each group."""

    airflow: str
    provider: str
    scenarios: tuple[ScenarioRecord, ...] = ()
    dag_runs: tuple[DagRunRecord, ...] = ()
    executions: tuple[Execution, ...] = ()
    #: None where logs were out of reach, as on a remote Airflow.
    logs: tuple[LogRecord, ...] | None = ()
    secrets: tuple[Secret, ...] = ()
