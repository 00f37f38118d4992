"""The engine's reaches into the OpenLineage provider."""

from __future__ import annotations

import fcntl
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_PACKAGE = "airflow.providers.openlineage"


def forget_configuration() -> None:
    """Make the provider read its settings again: it caches each on first use."""
    for name, module in list(sys.modules.items()):
        if name.startswith(_PACKAGE) and name.endswith((".conf", ".emission_policy", ".utils.utils")):
            for member in vars(module).values():
                if hasattr(member, "cache_clear") and member.__module__ == name:
                    member.cache_clear()
    _listener().adapter._client = None


@contextmanager
def holding_dag_events() -> Iterator[None]:
    """Keep the scheduler's process pool from starting on an event until a pass has been committed.

    The pool reads the states of a DAG run's tasks from the database. After a timeout it would race
    the scheduler, which sets those states in the transaction that announces the failure.
    """
    members = vars(import_module(f"{_PACKAGE}.plugins.listener"))
    if members.get("ProcessPoolExecutor") is ProcessPoolExecutor:
        members["ProcessPoolExecutor"] = _HeldPool
    with _turn():
        yield


class _HeldPool(ProcessPoolExecutor):
    def submit(self, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(_after_the_pass, work, *args, **kwargs)


def _after_the_pass(work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with _turn():
        pass
    return work(*args, **kwargs)


@contextmanager
def _turn() -> Iterator[None]:
    with Path(os.environ["AIRFLOW_HOME"], "lineproof-pass.lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # closing is not enough: a fork may have the file open


def flush_dag_events() -> None:
    """Wait until the scheduler's process pool has emitted everything that it was given."""
    listener = _listener()
    if listener._executor is not None:
        listener._executor.shutdown(wait=True)
        listener._executor = None


def disown_dag_events() -> None:
    """In a fork of the scheduler: its process pool is not this process's to use or to shut down."""
    _listener()._executor = None


def _listener() -> Any:
    return import_module(f"{_PACKAGE}.plugins.listener").get_openlineage_listener()


def silenced(dag: Any) -> dict[str | None, str]:
    """Why tasks, by id, and the DAG itself, under None, are meant to emit nothing."""
    subjects = {None: dag} | {task.task_id: task for task in dag.tasks}
    if import_module(f"{_PACKAGE}.conf").is_disabled():
        return dict.fromkeys(subjects, "OpenLineage is disabled")
    return {name: reason for name, subject in subjects.items() if (reason := _reason(dag, name, subject))}


def _reason(dag: Any, task_id: str | None, subject: Any) -> str | None:
    if find_spec(f"{_PACKAGE}.utils.emission_policy"):
        policies = import_module(f"{_PACKAGE}.utils.emission_policy")
        if task_id is None:
            policy = policies.resolve_dag_emission_policy(dag.dag_id, dag=dag)
        else:
            policy = policies.resolve_task_emission_policy(
                operator=subject, dag_id=dag.dag_id, task_id=task_id
            )
        return None if policy.emit else "the emission policy"
    settings = import_module(f"{_PACKAGE}.utils.utils")
    if task_id is not None and settings.is_operator_disabled(subject):
        return "[openlineage] disabled_for_operators"
    return None if settings.is_selective_lineage_enabled(subject) else "[openlineage] selective_enable"
