"""What all of one engine's Airflows have in common: the project's folders, and their base environment."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from lineproof.engine import environment, provider_suite, task_plugin
from lineproof.engine.messages import Plan

_BUNDLE = "lineproof.engine.adapters.bundle.VersionedBundle"
_AIRFLOW_2 = {
    # Airflow's own switch for LocalExecutor on SQLite. Tasks that wait for each other need two slots.
    "_AIRFLOW__SKIP_DATABASE_EXECUTOR_COMPATIBILITY_CHECK": "1",
    # Only a row lock, which SQLite lacks, keeps a task's mini-scheduler from racing the scheduler.
    "AIRFLOW__SCHEDULER__SCHEDULE_AFTER_TASK_EXECUTION": "False",
}
# The DAG files do not change while the services run, so they are parsed once.
_YEAR = str(365 * 24 * 3600)


@dataclass(frozen=True, slots=True)
class StockProject:
    plan: Plan
    airflow: str
    #: Environment variables for every scenario.
    variables: Mapping[str, str]

    def environment(self, home: Path, database: Path, variables: Mapping[str, str]) -> dict[str, str]:
        """The environment of an Airflow in ``home``. ``variables`` are those of a scenario's setup."""
        old = self.airflow.startswith("2.")
        parser = "SCHEDULER" if old else "DAG_PROCESSOR"
        return {
            **environment.inherited_environment(),
            **(_AIRFLOW_2 if old else {"AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": self._bundles()}),
            "AIRFLOW__CORE__EXECUTOR": "LocalExecutor",
            "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH": str(home / "bundles"),
            "AIRFLOW__CORE__DAGS_FOLDER": str(self.plan.roots[0]),
            "AIRFLOW__CORE__DAGBAG_IMPORT_ERROR_TRACEBACK_DEPTH": "4",
            "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG": "False",
            f"AIRFLOW__{parser}__MIN_FILE_PROCESS_INTERVAL": _YEAR,
            "AIRFLOW__SCHEDULER__DAG_STALE_NOT_SEEN_DURATION": _YEAR,
            # Heartbeats show that the scheduler has made a pass.
            "AIRFLOW__SCHEDULER__SCHEDULER_HEARTBEAT_SEC": "1",
            **environment.with_home({**self.variables, **variables}, home),
            **task_plugin.install(home),
            # Several services share the database, so a writer may have to wait.
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{database}?timeout=60",
        }

    def _bundles(self) -> str:
        names = ["dags-folder", *(f"dags-folder-{n}" for n in range(2, len(self.plan.roots) + 1))]
        bundles = [
            {"name": name, "classpath": _BUNDLE, "kwargs": {"path": os.fspath(root)}}
            for name, root in zip(names, self.plan.roots, strict=True)
        ]
        return json.dumps(bundles).replace("$", "\\u0024")  # Airflow expands variables in a setting


def provider_suite_packages(roots: Iterable[Path], target: Path) -> Path:
    """Write the packages that the provider's system tests import, if they are among the DAGs."""
    if folders := [str(folder) for folder in provider_suite.package_folders(roots)]:
        files = {
            "system/__init__.py": f"__path__ = {folders!r}",
            "tests_common/test_utils/system_tests.py": "def get_test_run(*_, **__): pass",
        }
        for name, text in files.items():
            (target / name).parent.mkdir(parents=True)
            (target / name).write_text(text, encoding="utf-8")
    return target
