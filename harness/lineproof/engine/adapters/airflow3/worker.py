"""Reaches into Airflow 3's supervisor and task runner."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partialmethod
from typing import Any

from lineproof.engine import patches

#: What each task, or each fork that its listener makes, would otherwise import for itself.
LAZY_IMPORTS = (
    "airflow.executors.local_executor",
    "airflow.sdk.execution_time.task_runner",
    "lineproof.engine.adapters.bundle",
    "lineproof.transport",
)


def attribute_records(attribute_to: Callable[[str, str], None]) -> None:
    """Tell each task's process which task it is, before it parses the DAG."""
    from airflow.sdk.execution_time import task_runner

    @patches.wrap(task_runner, "parse")
    def attributed_parse(parse: Any, what: Any, *args: Any, **kwargs: Any) -> Any:
        attribute_to(what.ti.dag_id, what.ti.task_id)
        return parse(what, *args, **kwargs)


def wait_for_the_api(seconds: float) -> None:
    """Airflow 3.0 has no setting for this. It repeats a request after 5 s, and the repeat is refused."""
    from airflow.sdk.api.client import Client

    patches.replace(Client, "__init__", partialmethod(Client.__init__, timeout=seconds))


def notice_task_exit_at_once() -> None:
    """With every socket closed, the supervisor would sit in ``select`` until its next heartbeat."""
    from airflow.sdk.execution_time.supervisor import WatchedSubprocess

    patches.require(WatchedSubprocess, "selector", "_exit_code", "_process", "_check_subprocess_exit")

    @patches.wrap(WatchedSubprocess, "_service_subprocess")
    def service_or_wait(service: Any, self: Any, max_wait_time: float, *args: Any, **kwargs: Any) -> Any:
        if self.selector.get_map() or self._exit_code is not None:
            return service(self, max_wait_time, *args, **kwargs)
        with suppress(Exception):  # a timeout, which `service` then reports in its own way
            self._process.wait(timeout=max_wait_time)
        return self._check_subprocess_exit(*args, **kwargs)
