"""What an engine is asked to run, and what it gives back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from lineproof.model.findings import Location
from lineproof.model.ledger import Ledger


@dataclass(frozen=True, slots=True)
class Step:
    """Something done to a DAG run. ``kill`` waits until its task runs, and the others until the run ends."""

    action: Literal["clear", "mark", "kill"]
    task: str
    iteration: int | None = None
    map_index: int | None = None
    #: For ``clear``: the tasks after it too.
    downstream: bool = True
    #: For ``mark``: ``success``, ``failed`` or ``skipped``.
    state: str | None = None
    #: For ``kill``: the worker that supervises the task too, so that nothing reports the task's end.
    worker: bool = False


@dataclass(frozen=True, slots=True)
class Stub:
    """Replaces what the selected tasks execute. A task must match ``task`` and ``operator``, if given."""

    #: A task id, in which ``*`` stands for any text.
    task: str | None = None
    #: The name or import path of the operator's class, or of one of its base classes.
    operator: str | None = None
    action: Literal["returns", "raises", "skips"] = "returns"
    #: What it returns, or the message with which it raises or skips.
    value: Any = None
    location: Location | None = None
    #: Whether it is given for the whole project, and so need not match a task of each DAG.
    shared: bool = False


@dataclass(frozen=True, slots=True)
class DagRunSetup:
    """How the DAG run is created."""

    type: Literal["manual", "scheduled", "backfill"] = "manual"
    #: None means the default: ``--logical-date``, or else now.
    logical_date: datetime | None = None
    #: False for a manual run without one, as ``airflow dags trigger`` creates on Airflow 3.
    has_logical_date: bool = True


@dataclass(frozen=True, slots=True)
class Setup:
    """The conditions that a DAG runs under."""

    #: Airflow configuration by ``section.key``, as the text that airflow.cfg would hold.
    config: Mapping[str, str] = field(default_factory=dict)
    #: The DAG run's trigger conf.
    conf: Mapping[str, Any] = field(default_factory=dict)
    #: Connections by id, each a URI or JSON text.
    connections: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    real_waits: bool = False
    #: Seconds; none means the project's default.
    timeout: float | None = None
    loop_facts: bool = False
    steps: tuple[Step, ...] = ()
    #: The first that matches a task applies.
    stubs: tuple[Stub, ...] = ()
    dag_run: DagRunSetup = DagRunSetup()
    #: DAGs that run first, one after another, in the same Airflow.
    before: tuple[str, ...] = ()
    #: The connections whose databases are asked what each task read and wrote.
    audit: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Scenario:
    """A DAG and its setup. The name is the DAG's id, with ``[loop-facts]`` added for an enriched twin."""

    name: str
    dag_id: str
    setup: Setup = field(default_factory=Setup)


@dataclass(frozen=True, slots=True)
class Outcome:
    """What running one scenario left behind."""

    scenario: Scenario
    #: JSON Lines, one unaltered event a line. It lasts until the engine is closed.
    events: Path
    ledger: Ledger
