"""The pytest plugin. Every project loads this module, so the rest is imported only where it is used."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from lineproof.arguments import add_rule_options, add_run_options

if TYPE_CHECKING:
    from lineproof.pytest_plugin.fixture import RunDag


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("lineproof", "OpenLineage scenarios (lineproof)").addoption
    add("--lineproof-dags", type=Path, action="append", metavar="PATH", help="DAG files or folders")
    add("--lineproof-expected", type=Path, metavar="PATH", help="an expected file, or a folder of them")
    add_run_options(add, "--lineproof-")
    add_rule_options(add, "--lineproof-")
    add("--lineproof-record", action="store_true", help="write the expected files that are missing")
    add("--lineproof-update", action="store_true", help="record, and also update files that no longer hold")
    add("--lineproof-flat", action="store_true", help="record new files in the provider's flat format")
    add("--lineproof-lineage-only", action="store_true", help="record none of Airflow's own facets")
    add("--lineproof-allow-failure", action="store_true", help="record a DAG run although it failed")
    versions = {"dest": "lineproof_versions", "action": "store_const"}
    add("--lineproof-this-version", const="this", help="update for the versions at hand only", **versions)
    add("--lineproof-all-versions", const="all", help="update for every version", **versions)


def pytest_configure(config: pytest.Config) -> None:
    if _in_use(config):
        from lineproof.pytest_plugin.session import activate

        activate(config)


def _in_use(config: pytest.Config) -> bool:
    if any(value for name, value in vars(config.option).items() if name.startswith("lineproof_")):
        return True
    root = config.rootpath
    if (root / "dags").is_dir() and (root / "expected_events").is_dir():
        return True
    project = root / "pyproject.toml"
    return project.is_file() and b"[tool.lineproof" in project.read_bytes()


@pytest.fixture(scope="session")
def run_dag(pytestconfig: pytest.Config) -> Iterator[RunDag]:
    """Run a DAG on real Airflow and return its capture: ``run_dag("orders").runs(task="load")``."""
    from lineproof.pytest_plugin.fixture import RunDag

    with RunDag(pytestconfig) as runner:
        yield runner
