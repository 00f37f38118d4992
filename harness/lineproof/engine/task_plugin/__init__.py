"""What lineproof does inside a task's process: stubs, ``kill`` steps, and capturing child producers.

Airflow loads it as an ordinary plugin and cluster policy, so it works on the stock engine too.
This module is the engine's side, and does not import Airflow.
"""

from __future__ import annotations

import fcntl
import os
import pickle
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lineproof.captures.ledger_file import from_json
from lineproof.lines import read_lines
from lineproof.model.audit import Audit
from lineproof.model.ledger import Execution
from lineproof.model.scenario import Setup

#: Holds the ``sitecustomize`` that Airflow's processes and their children start with.
STARTUP = Path(__file__).parent / "startup"
PLUGIN_PATH_VARIABLE = "LINEPROOF_PLUGIN_PATH"
_SETUP_VARIABLE = "LINEPROOF_TASK_SETUP"
_ENTRY_POINTS = f"""\
[airflow.plugins]
lineproof = {__name__}.plugin:TaskPlugin
[airflow.policy]
lineproof = {__name__}.cluster_policy
"""


def install(work: Path) -> dict[str, str]:
    """Register the plugin for every Airflow process that is started with the returned variables."""
    metadata = work / "task-plugin" / "lineproof_task_plugin-0.dist-info"
    metadata.mkdir(parents=True, exist_ok=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: lineproof-task-plugin\nVersion: 0\n")
    (metadata / "entry_points.txt").write_text(_ENTRY_POINTS)
    return {PLUGIN_PATH_VARIABLE: str(metadata.parent), "PYTHONPATH": with_startup(os.environ)}


def with_startup(environment: Mapping[str, str]) -> str:
    """The environment's PYTHONPATH, with ``STARTUP`` first."""
    folders = [str(STARTUP), *environment.get("PYTHONPATH", "").split(os.pathsep)]
    return os.pathsep.join(dict.fromkeys(filter(None, folders)))


@dataclass(frozen=True, slots=True)
class TaskSetup:
    """What the plugin does in the tasks of one scenario."""

    dag_id: str
    setup: Setup
    #: The scenario's own folder, where the plugin notes what it did.
    folder: Path
    #: The HTTP transport that child producers get.
    transport: Mapping[str, Any]
    #: A task whose parent is this process is its own worker.
    scheduler_pid: int | None = None

    def save(self, file: Path) -> dict[str, str]:
        """Write it for the tasks that start with the returned variables. Each task reads the file anew."""
        draft = file.with_suffix(".draft")
        draft.write_bytes(pickle.dumps(self))
        draft.replace(file)
        return {_SETUP_VARIABLE: str(file)}

    @staticmethod
    def current() -> TaskSetup | None:
        file = os.environ.get(_SETUP_VARIABLE)
        return pickle.loads(Path(file).read_bytes()) if file and Path(file).exists() else None


def actions_file(folder: Path) -> Path:
    """A line for each execution that was stubbed or killed, and for each audit."""
    return folder / "task-actions.jsonl"


def kill_marker(folder: Path, number: int) -> Path:
    """Exists once the step with this index has killed its task."""
    return folder / f"killed-{number}"


def note_running(folder: Path) -> None:
    """In a task's process: hold a lock until it and its forks have ended."""
    fcntl.flock(os.open(folder / "running", os.O_CREAT, 0o666), fcntl.LOCK_SH)


def tasks_running(folder: Path) -> bool:
    with (folder / "running").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        fcntl.flock(file, fcntl.LOCK_UN)
    return False


def with_actions(executions: Iterable[Execution], folder: Path) -> Iterator[Execution]:
    """Add which executions were stubbed or killed, and their audits."""
    actions: dict[tuple[Any, ...], dict[str, Any]] = {}
    for key, fields in read_lines(actions_file(folder)):
        known = actions.setdefault(tuple(key), {})
        if audit := fields.pop("audit", None):
            fields["audits"] = (*known.get("audits", ()), from_json(Audit, audit))
        known.update(fields)
    for one in executions:
        key = (one.dag_id, one.dag_run_id, one.task_id, one.iteration, one.map_index, one.try_number)
        yield replace(one, **actions[key]) if one.executed and key in actions else one


def check_kill_steps(setup: Setup, folder: Path) -> None:
    """Once the DAG run is over: a ``kill`` step that never found its task running is an error."""
    from lineproof.engine.rest import NoSuchTaskInstance

    for number, step in enumerate(setup.steps):
        if step.action == "kill" and not kill_marker(folder, number).exists():
            raise NoSuchTaskInstance(step, "no such task instance ran")
