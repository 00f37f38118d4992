"""Work that each of Airflow 3's lanes, workers and tasks would repeat, done once before they are forked."""

from __future__ import annotations

import sys
from functools import cache
from importlib import import_module
from pathlib import Path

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
    """Each task has a plugin manager of its own, which finds the same entry points every time.

    It also runs the files of the plugins folder again, in the task's environment, so those are left to it.
    """
    from airflow import settings

    task_runner = import_module("airflow.sdk.execution_time.task_runner")
    if not any(Path(settings.PLUGINS_FOLDER).rglob("*.py")):
        task_runner.get_listener_manager()
