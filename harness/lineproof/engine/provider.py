"""The engine's reaches into the OpenLineage provider."""

from __future__ import annotations

import fcntl
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from typing import Any

from lineproof.engine import patches

_PACKAGE = "airflow.providers.openlineage"
_LISTENER = f"{_PACKAGE}.plugins.listener"


def forget_configuration() -> None:
    """Make the provider read its settings again: it caches each on first use."""
    for name, module in list(sys.modules.items()):
        if name.startswith(_PACKAGE) and name.endswith((".conf", ".emission_policy", ".utils.utils")):
            for member in vars(module).values():
                if hasattr(member, "cache_clear") and member.__module__ == name:
                    member.cache_clear()
    patches.replace(_listener().adapter, "_client", None)


def keep_the_pool_out_of_forks() -> None:
    """A fork that used its parent's process pool would hand its events to that pool's workers.

    The pool can exist before any event does: up to 1.6, pluggy reads each property of a listener.
    """
    inherited = []  # if it were freed, the pool would write to a pipe that the parent reads

    def disown() -> None:
        if (pool := _listener()._executor) is not None:
            inherited.append(pool)
            _listener()._executor = None

    patches.require(_listener(), "_executor")
    os.register_at_fork(after_in_child=disown)
    disown()


@contextmanager
def holding_dag_events() -> Iterator[None]:
    """Keep the scheduler's process pool from starting on an event until a pass has been committed.

    The pool reads the states of a DAG run's tasks from the database. After a timeout it would race
    the scheduler, which sets those states in the transaction that announces the failure.
    """
    module = import_module(_LISTENER)
    if module.ProcessPoolExecutor is not _HeldPool:
        patches.replace(module, "ProcessPoolExecutor", _HeldPool)
    with _turn():
        yield


class _HeldPool(ProcessPoolExecutor):
    def submit(self, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        # The pool pickles in a thread, and provider 1.10 submits a DagRun that is still being changed.
        try:
            call = bytes(ForkingPickler.dumps(partial(work, *args, **kwargs)))
        except Exception:
            return super().submit(work, *args, **kwargs)  # which reports the error in its own way
        return super().submit(_after_the_pass, call)


def _after_the_pass(call: bytes) -> Any:
    with _turn():
        pass
    return ForkingPickler.loads(call)()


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


@cache
def _listener() -> Any:
    return import_module(_LISTENER).get_openlineage_listener()
