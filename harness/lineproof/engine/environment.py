"""The environment that Airflow runs in: lineproof's own, whatever the user's shell holds."""

from __future__ import annotations

import json
import os
import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from lineproof.engine import measuring, task_plugin
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Setup

# Variables that could point Airflow or the client at the user's own home, database or backend.
# Airflow and the provider also change their behaviour when they see pytest's.
_FOREIGN = re.compile(r"_?AIRFLOW(?!_CONN_|_VAR_)|OPENLINEAGE|PYTEST_")
#: The variables with which an OpenLineage client is told where to send events.
TRANSPORT_SETTINGS = re.compile(r"OPENLINEAGE(_URL|_ENDPOINT|_API_KEY|__TRANSPORT(__.*)?)", re.IGNORECASE)
_CONFIG_PATH = "AIRFLOW__OPENLINEAGE__CONFIG_PATH"

_RESERVED = re.compile(
    r"(database\..*|core\.(sql_alchemy_conn|executor|dags_folder|execution_api_server_url)"
    r"|dag_processor\.dag_bundle_config_list|logging\.(base_log_folder|remote_logging)"
    r"|openlineage\.(transport|config_conn_id))(_cmd|_secret)?|openlineage\.config_path_(cmd|secret)"
)
# By default, the scheduler takes five minutes to notice that a worker has died. Airflow 2's names are last.
_NOTICING_A_DEAD_WORKER = {
    "scheduler.task_instance_heartbeat_timeout": "20",
    "scheduler.task_instance_heartbeat_timeout_detection_interval": "2",
    "scheduler.scheduler_zombie_task_threshold": "20",
    "scheduler.zombie_detection_interval": "2",
}

# The provider reads these through cached functions, which a lane can reset. Any other setting may
# have been read while Airflow was imported, so it needs a host of its own.
_READ_ON_USE = frozenset(
    f"AIRFLOW__OPENLINEAGE__{key.upper()}"
    for key in (
        "config_path",
        "custom_run_facets",
        "dag_state_change_process_pool_size",
        "debug_mode",
        "disable_source_code",
        "disabled_for_operators",
        "emission_policy",
        "execute_in_thread",
        "execution_timeout",
        "include_full_task_info",
        "selective_enable",
        "spark_inject_parent_job_info",
        "spark_inject_transport_info",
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
        if TRANSPORT_SETTINGS.fullmatch(name):
            raise LineproofError(
                f"env cannot set {name}: lineproof sets the transport, to capture the events"
            )
        if _FOREIGN.match(name) and not name.startswith("OPENLINEAGE") and not _is_the_users_own(name):
            raise LineproofError(f"env cannot set {name}; Airflow's settings go under config, as section.key")
    kills_a_worker = any(step.worker for step in setup.steps)
    return {
        **setup.env,
        **{f"AIRFLOW_CONN_{name.upper()}": value for name, value in setup.connections.items()},
        **{f"AIRFLOW_VAR_{name.upper()}": value for name, value in setup.variables.items()},
        **config_variables({**(_NOTICING_A_DEAD_WORKER if kills_a_worker else {}), **setup.config}),
    }


def _is_the_users_own(name: str) -> bool:
    """Projects have variables such as AIRFLOW_ENV, which Airflow never reads."""
    return name.startswith("AIRFLOW_") and not name.startswith(
        ("AIRFLOW__", "AIRFLOW_HOME", "AIRFLOW_CONFIG")
    )


def shared_variables(setups: Iterable[Setup]) -> dict[str, str]:
    """What all of the setups add to the environment."""
    each = [set(setup_variables(setup).items()) for setup in setups]
    return dict(set.intersection(*each) if each else ())


def with_home(variables: Mapping[str, str], home: Path) -> dict[str, str]:
    return {name: value.replace("${AIRFLOW_HOME}", str(home)) for name, value in variables.items()}


def import_time_variables(setup: Setup, loaded: Iterable[Path] = ()) -> dict[str, str]:
    """The part of a setup that must be in place before Airflow is imported.

    ``loaded`` are the project's files that Airflow imports at its start. They may read what they name.
    """
    source = b"".join(file.read_bytes() for file in loaded if file.is_file()).upper()

    def read_at_import(name: str) -> bool:
        if name.startswith(("AIRFLOW__", "OPENLINEAGE")):
            return name not in _READ_ON_USE and not name.startswith(("OPENLINEAGE__", "OPENLINEAGE_CONFIG"))
        key = re.escape(re.sub("^AIRFLOW_(CONN|VAR)_", "", name).upper())
        return bool(re.search(f"""["']{key}["']""".encode(), source))

    return {name: value for name, value in setup_variables(setup).items() if read_at_import(name)}


def project_variables(plugins: Path | None, python_path: Sequence[Path]) -> dict[str, str]:
    """Make Airflow see a project's plugins, its airflow_local_settings.py and its importable folders."""
    folders = (str(folder.resolve()) for folder in python_path if folder.is_dir())
    variables = {"LINEPROOF_PYTHON_PATH": os.pathsep.join(folders)}
    if plugins and plugins.is_dir():
        variables["AIRFLOW__CORE__PLUGINS_FOLDER"] = str(plugins.resolve())
    return variables


def without_proxy(environment: Mapping[str, str]) -> dict[str, str]:
    """Tasks reach the execution API and the collector on loopback, never through the user's proxy."""
    bypassed = (environment.get("no_proxy") or environment.get("NO_PROXY") or "").split(",")
    return dict.fromkeys(
        ("no_proxy", "NO_PROXY"), ",".join(dict.fromkeys(filter(None, [*bypassed, "127.0.0.1"])))
    )


def inherited_environment() -> dict[str, str]:
    """The part of the user's environment that Airflow gets."""
    kept = {name: value for name, value in os.environ.items() if not _FOREIGN.match(name)}
    return kept | without_proxy(kept) | measuring.variables()


def host_environment(work: Path, config: Mapping[str, str]) -> dict[str, str]:
    """The environment of a host that keeps its files in ``work``. ``config`` holds variables."""
    unclaimed = capture_transport(work / "unclaimed.jsonl")
    return {
        **inherited_environment(),
        "AIRFLOW_HOME": str(work / "home"),
        "AIRFLOW__CORE__EXECUTOR": "LocalExecutor",
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
        "AIRFLOW__CORE__DAGBAG_IMPORT_ERROR_TRACEBACK_DEPTH": "4",
        "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_urlsafe(64),
        "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG": "False",
        **with_home(config, work / "home"),
        **task_plugin.install(work),
        **database_variables(work / "parsed.db"),
        **transport_variables(work, unclaimed, unclaimed, config),
    }


def database_variables(database: Path) -> dict[str, str]:
    return {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{database}"}


def capture_transport(events: Path) -> dict[str, object]:
    return {"type": "lineproof.transport.CaptureTransport", "path": str(events)}


def http_transport(url: str) -> dict[str, object]:
    return {"type": "http", "url": url}


def transport_variables(
    folder: Path, provider: Mapping[str, Any], others: Mapping[str, Any], environment: Mapping[str, str]
) -> dict[str, str]:
    """Give a transport to the provider, and one to all other clients.

    The client's files that ``environment`` names keep their other settings.
    """
    variables = {"AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps(provider)}
    # The client takes OPENLINEAGE_CONFIG before an openlineage.yml in the working or the home directory.
    for name, transport in (("OPENLINEAGE_CONFIG", others), (_CONFIG_PATH, provider)):
        source = Path(environment[name]) if environment.get(name) else None
        if source or name != _CONFIG_PATH:
            variables[name] = str(write_client_config(folder / f"{name.lower()}.yml", transport, source))
    return variables


def write_client_config(file: Path, transport: Mapping[str, Any], source: Path | None) -> Path:
    """Write an openlineage.yml with this transport, and with the other settings of ``source``."""
    import yaml

    try:
        settings = (yaml.safe_load(source.read_bytes()) or {}) if source else {}
        text = yaml.safe_dump({**settings, "transport": json.loads(json.dumps(transport))})
    except (OSError, TypeError, yaml.YAMLError) as error:
        raise LineproofError(f"cannot read the OpenLineage client's settings in {source}: {error}") from None
    file.write_text(text, encoding="utf-8")
    return file
