"""What an engine is asked to run, and what it gives back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from lineproof.model.ledger import Ledger


@dataclass(frozen=True, slots=True)
class Step:
    """Something a person would do to a finished DAG run, after which it runs to its end again."""

    action: Literal["clear", "mark"]
    task: str
    iteration: int | None = None
    map_index: int | None = None
    #: For ``clear``: the tasks after it too.
    downstream: bool = True
    #: For ``mark``: ``success``, ``failed`` or ``skipped``.
    state: str | None = None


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
