"""Which Airflow is installed, found without importing it."""

from __future__ import annotations

import sys
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from packaging.version import Version

from lineproof.model.errors import LineproofError

OLDEST = {"apache-airflow": "2.10", "apache-airflow-providers-openlineage": "1.10"}


def airflow_distributions() -> dict[str, str]:
    """The versions of the distributions that decide the database's schema."""
    names = ("apache-airflow", "apache-airflow-core", "apache-airflow-providers-fab", "sqlalchemy")
    return {name: found for name in names if (found := _version(name))}


def installed_versions() -> tuple[str, str]:
    """The versions of Airflow and of the provider."""
    airflow = _version("apache-airflow-core") or _version("apache-airflow")
    provider = _version("apache-airflow-providers-openlineage")
    for (name, oldest), found in zip(OLDEST.items(), (airflow, provider), strict=True):
        if found is None:
            raise LineproofError(
                f"running DAGs needs {name}, which is not installed for {sys.executable}. "
                "Install it there, or install lineproof with its `airflow` extra."
            )
        if Version(found) < Version(oldest):
            raise LineproofError(f"running DAGs needs {name} {oldest} or newer, and {found} is installed")
    return str(airflow), str(provider)


@cache
def _version(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None
