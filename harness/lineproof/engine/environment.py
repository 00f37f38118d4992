"""The environment that Airflow runs in: lineproof's own, whatever the user's shell holds."""

from __future__ import annotations

import json
import os
import re
import secrets
from collections.abc import Mapping
from pathlib import Path

from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Setup

# Variables that could point Airflow or the client at the user's own home, database or backend.
# Airflow and the provider also change their behaviour when they see pytest's.
_FOREIGN = re.compile(r"_?AIRFLOW(?!_CONN_|_VAR_)|OPENLINEAGE|PYTEST_")

_RESERVED = re.compile(
    r"(database\..*|core\.(sql_alchemy_conn|executor|dags_folder|execution_api_server_url)"
    r"|dag_processor\.dag_bundle_config_list|logging\.(base_log_folder|remote_logging)"
    r"|openlineage\.(transport|config_path|config_conn_id))(_cmd|_secret)?"
)

# The provider reads these through cached functions, which a lane can reset. Any other setting may
# have been read while Airflow was imported, so it needs a host of its own.
_READ_ON_USE = frozenset(
    f"AIRFLOW__OPENLINEAGE__{key.upper()}"
    for key in (
        "custom_run_facets",
        "debug_mode",
        "disable_source_code",
        "disabled_for_operators",
        "emission_policy",
        "execution_timeout",
        "include_full_task_info",
        "selective_enable",
    )
)


def config_variables(config: Mapping[str, str]) -> dict[str, str]:
    """Spell ``section.key`` settings as Airflow's environment variables."""
    variables = {}
    for name, value in config.items():
        section, _, key = name.lower().rpartition(".")
        if not section or not key:
            raise LineproofError(f"the Airflow setting {name!r} must be spelled section.key")
        if _RESERVED.fullmatch(name.lower()):
            raise LineproofError(
                f"the Airflow setting {name} cannot be changed: lineproof sets it, to keep a run "
                "away from your own database and lineage backend"
            )
        if name.lower() == "logging.logging_level" and value.upper() not in ("DEBUG", "INFO"):
            raise LineproofError(f"{name} must be INFO or DEBUG, or the provider's log cannot be checked")
        variables[f"AIRFLOW__{section.replace('.', '_')}__{key}".upper()] = value
    return variables


def setup_variables(setup: Setup) -> dict[str, str]:
    """Everything that a setup adds to the environment."""
    for name in setup.env:
        if _FOREIGN.match(name):
            raise LineproofError(f"env cannot set {name}; Airflow's settings go under config, as section.key")
    return {
        **setup.env,
        **{f"AIRFLOW_CONN_{name.upper()}": value for name, value in setup.connections.items()},
        **{f"AIRFLOW_VAR_{name.upper()}": value for name, value in setup.variables.items()},
        **config_variables(setup.config),
    }


def import_time_variables(setup: Setup) -> dict[str, str]:
    """The part of a setup that must be in place before Airflow is imported."""
    return {name: value for name, value in config_variables(setup.config).items() if name not in _READ_ON_USE}


def host_environment(work: Path, config: Mapping[str, str]) -> dict[str, str]:
    """The environment of a host that keeps its files in ``work``. ``config`` holds variables."""
    environment = {name: value for name, value in os.environ.items() if not _FOREIGN.match(name)}
    # Tasks reach the execution API on loopback, never through the user's proxy.
    bypassed = environment.get("no_proxy") or environment.get("NO_PROXY")
    environment["no_proxy"] = environment["NO_PROXY"] = ",".join(filter(None, (bypassed, "127.0.0.1")))
    key = secrets.token_urlsafe(64)
    return {
        **environment,
        "AIRFLOW_HOME": str(work / "home"),
        "AIRFLOW__CORE__EXECUTOR": "LocalExecutor",
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
        "AIRFLOW__CORE__DAGBAG_IMPORT_ERROR_TRACEBACK_DEPTH": "4",
        "AIRFLOW__API_AUTH__JWT_SECRET": key,
        "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG": "False",
        **config,
        **database_variables(work / "parsed.db"),
        **transport_variables(work, capture_transport(work / "unclaimed.jsonl")),
    }


def database_variables(database: Path) -> dict[str, str]:
    return {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{database}"}


def capture_transport(events: Path) -> dict[str, object]:
    return {"type": "lineproof.transport.CaptureTransport", "path": str(events)}


def transport_variables(folder: Path, transport: Mapping[str, object]) -> dict[str, str]:
    """Send the provider's events, and those of any client that a task makes, to ``transport``."""
    # The client takes this file before an openlineage.yml in the working or the home directory.
    file = folder / "openlineage.yml"
    file.write_text(json.dumps({"transport": transport}), encoding="utf-8")
    return {"OPENLINEAGE_CONFIG": str(file), "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps(transport)}
