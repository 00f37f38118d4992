"""Run DAGs on real Airflow and prove that their OpenLineage events are right."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lineproof.captures import Capture
    from lineproof.model.errors import LineproofError
    from lineproof.model.findings import Finding, Verdict
    from lineproof.model.runs import Event, Run
    from lineproof.model.scenario import DagRunSetup, Step, Stub
    from lineproof.suite import Request, Suite

__all__ = [
    "Capture",
    "DagRunSetup",
    "Event",
    "Finding",
    "LineproofError",
    "Request",
    "Run",
    "Step",
    "Stub",
    "Suite",
    "Verdict",
]

# Pytest and every Airflow worker import this package, so its names are loaded on first use.
_HOMES = ("model.errors", "model.findings", "model.runs", "model.scenario", "captures", "suite")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{home}") for home in _HOMES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
