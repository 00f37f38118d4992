"""Which tasks a stub selects, and what it does in their place."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from copy import deepcopy
from typing import Any

from lineproof.model.globs import glob_match
from lineproof.model.scenario import Stub


def operator_classes(task: Any) -> frozenset[str]:
    """The names and import paths of a task's operator class and of its base classes."""
    kind = task.operator_class if hasattr(task, "partial_kwargs") else type(task)
    bases = kind.__mro__[:-1]
    return frozenset(name for base in bases for name in (base.__name__, f"{base.__module__}.{base.__name__}"))


def selects(stub: Stub, dag_id: str, task_id: str, classes: Collection[str]) -> bool:
    """``classes`` are the task's ``operator_classes``, which ``DagFacts.tasks`` holds."""
    named = stub.task is None or any(glob_match(name, stub.task) for name in (task_id, f"{dag_id}.{task_id}"))
    return named and (stub.operator is None or stub.operator in classes)


def stub_for(task: Any, stubs: Iterable[Stub]) -> Stub | None:
    classes = operator_classes(task)
    return next((stub for stub in stubs if selects(stub, task.dag_id, task.task_id, classes)), None)


def execute(stub: Stub) -> Any:
    if stub.action == "returns":
        return deepcopy(stub.value)
    from airflow.exceptions import AirflowException, AirflowSkipException

    kind = AirflowException if stub.action == "raises" else AirflowSkipException
    raise kind(stub.value or f"the task's stub {stub.action}")
