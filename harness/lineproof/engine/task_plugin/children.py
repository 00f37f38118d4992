"""Sends the events of a task's own clients and child processes to the collector, whatever they were told."""

from __future__ import annotations

import hashlib
import inspect
import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lineproof.engine import patches
from lineproof.engine.environment import TRANSPORT_SETTINGS, without_proxy, write_client_config
from lineproof.engine.task_plugin import PLUGIN_PATH_VARIABLE, with_startup
from lineproof.engine.task_plugin.startup import lineproof_client


def redirect(transport: Mapping[str, Any], folder: Path) -> None:
    """In a task's process, for the rest of its life."""
    from openlineage.client import OpenLineageClient

    # A child may have Airflow and no lineproof, and could not load the plugin.
    os.environ.pop(PLUGIN_PATH_VARIABLE, None)
    os.environ[lineproof_client.TRANSPORT_VARIABLE] = json.dumps(transport)
    patches.replace(OpenLineageClient, "__init__", lineproof_client.redirecting(OpenLineageClient.__init__))

    @patches.wrap(subprocess.Popen, "__init__")
    def start_redirected(start: Any, *args: Any, **kwargs: Any) -> None:
        call = inspect.signature(start).bind(*args, **kwargs)
        given, cwd = call.arguments.get("env"), call.arguments.get("cwd")
        items = (os.environ if given is None else given).items()
        environment = {os.fsdecode(name): os.fsdecode(value) for name, value in items}
        call.arguments["env"] = child_environment(
            environment, Path(os.fsdecode(cwd or ".")), transport, folder
        )
        start(*call.args, **call.kwargs)


def child_environment(
    given: Mapping[str, str], cwd: Path, transport: Mapping[str, Any], folder: Path
) -> dict[str, str]:
    """The environment that a task gives its child, with every transport replaced and other settings kept."""
    own = cwd / given.get("OPENLINEAGE_CONFIG", "openlineage.yml")
    source = own if own.is_file() else None
    digest = hashlib.sha256(source.read_bytes() if source else b"").hexdigest()[:16]
    config = write_client_config(folder / f"child-{os.getpid()}-{digest}.yml", transport, source)
    key = transport.get("auth", {}).get("apiKey")
    return {
        **{name: value for name, value in given.items() if not TRANSPORT_SETTINGS.fullmatch(name)},
        "OPENLINEAGE_CONFIG": str(config),
        "OPENLINEAGE_URL": transport["url"],
        **({"OPENLINEAGE_API_KEY": key} if key else {}),
        lineproof_client.TRANSPORT_VARIABLE: json.dumps(transport),
        "PYTHONPATH": with_startup(given),
        **without_proxy(given),
    }
