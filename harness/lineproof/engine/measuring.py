"""Extends a measurement by `coverage run` or pytest-cov to Airflow's processes."""

from __future__ import annotations

import copy
import sys
from typing import Any

# From this release on, coverage.py starts itself in each Python that has the variable below.
_SELF_STARTING = (7, 13)


def variables() -> dict[str, str]:
    """What makes a new process, and each fork of it, measure as this process does."""
    measurement = _current()
    if measurement is None:
        return {}
    config = copy.copy(measurement.config)
    config.parallel = True
    # Tasks and the provider's listener run in forks that end in os._exit, which skips atexit.
    config.patch = [*config.patch, "_exit"]
    return {"COVERAGE_PROCESS_CONFIG": config.serialize()}


def save() -> None:
    """Write what has been measured so far, in a process that will be killed."""
    if measurement := _current():
        measurement.save()


def _current() -> Any:
    coverage = sys.modules.get("coverage")
    return coverage.Coverage.current() if coverage and coverage.version_info >= _SELF_STARTING else None
