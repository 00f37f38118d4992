"""Work that each of Airflow 3's lanes, workers and tasks would repeat, done once before they are forked."""

from __future__ import annotations

import os
import sys
from functools import cache
from importlib import import_module
from typing import Any

from lineproof.engine import patches

#: What each lane, worker, task or listener would otherwise import for itself.
LAZY_IMPORTS = (
    "airflow.api.common.trigger_dag",
    "airflow.callbacks.database_callback_sink",
    "airflow.providers.common.compat.lineage.hook",
    "airflow.providers.common.sql.hooks.lineage",
    "airflow.sdk._shared.logging.factory",
    "airflow.sdk._shared.logging.remote",
    "airflow.sdk.definitions.asset.metadata",
    "airflow.sdk.definitions.connection",
    "airflow.sdk.definitions.retry_policy",
    "airflow.sdk.execution_time.task_mapping",
    "anyio._backends._asyncio",
    "jinja2.ext",
    "uvicorn.lifespan.on",
    "uvicorn.protocols.http.auto",
)
# Nobody reads what these say about a scenario that goes well, and rendering it takes a tenth of its time.
_CHATTY = (
    "airflow.api_fastapi",
    "airflow.dag_processing.bundles",
    "airflow.executors",
    "airflow.jobs",
    "airflow.models",
    "httpx",
    "supervisor",
)


def quieten_services() -> None:
    levels = " ".join(f"{name}=WARNING" for name in _CHATTY)
    os.environ.setdefault("AIRFLOW__LOGGING__NAMESPACE_LEVELS", levels)


def skip_unused_web_frameworks() -> None:
    """svcs imports every web framework that is installed, and Airflow uses it only with FastAPI."""
    unused: Any = dict.fromkeys(("svcs.aiohttp", "svcs.flask"))
    sys.modules.update(unused)


def read_metrics_registry_once() -> None:
    """It is a long YAML file, which is read in pure Python on the first metric."""
    import yaml

    with patches.replaced(yaml, "SafeLoader", getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        for package in ("airflow._shared", "airflow.sdk._shared"):
            stats = sys.modules.get(f"{package}.observability.metrics.stats")
            if read := getattr(stats, "_get_registry", None):
                read()


def build_message_decoders_once() -> None:
    from pydantic import JsonValue, TypeAdapter

    adapter = cache(TypeAdapter)
    comms = import_module("airflow.sdk.execution_time.comms")
    adapter(comms.ToTask)
    adapter(JsonValue)
    for module in (comms, import_module("airflow.sdk.execution_time.task_runner")):
        if vars(module).get("TypeAdapter") is TypeAdapter:
            patches.replace(module, "TypeAdapter", adapter)


def load_task_sdk_plugins_once() -> None:
    """From Airflow 3.2 on, a task has a plugin manager of its own."""
    task_runner = import_module("airflow.sdk.execution_time.task_runner")
    if load := getattr(task_runner, "get_listener_manager", None):
        load()


def log_task_output_once() -> None:
    """The executor has each line rendered twice: for the task's log, and for its own output."""
    from airflow.sdk.execution_time.supervisor import ActivitySubprocess

    start = ActivitySubprocess.start.__func__

    def start_quietly(cls: Any, /, **kwargs: Any) -> Any:
        return start(
            cls, **{name: value for name, value in kwargs.items() if name != "subprocess_logs_to_stdout"}
        )

    patches.replace(ActivitySubprocess, "start", classmethod(start_quietly))


SHORTCUTS = (
    build_message_decoders_once,
    load_task_sdk_plugins_once,
    log_task_output_once,
)
