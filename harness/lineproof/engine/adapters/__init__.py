"""Everything that depends on the version of Airflow."""

from __future__ import annotations

from importlib import import_module

from packaging.version import Version

from lineproof.engine import patches
from lineproof.engine.adapters.base import Adapter
from lineproof.engine.messages import Plan

#: The module and class that serve each known release.
_ADAPTERS = {
    (2, 10): ("airflow2", "Airflow2"),
    (2, 11): ("airflow2", "Airflow2"),
    (3, 0): ("airflow3", "Airflow3"),
    (3, 1): ("airflow3", "Airflow3"),
    (3, 2): ("airflow3", "Airflow3"),
    (3, 3): ("airflow3", "Airflow3"),
    (3, 4): ("airflow3", "Airflow3"),
}


def choose(airflow: str, plan: Plan) -> Adapter:
    """The adapter for this version of Airflow, or else the nearest. Airflow is not imported yet."""
    release = (Version(airflow).major, Version(airflow).minor)
    nearest = max((known for known in _ADAPTERS if known <= release), default=min(_ADAPTERS))
    module, name = _ADAPTERS[nearest]
    adapter: Adapter = getattr(import_module(f"{__name__}.{module}.adapter"), name)(plan, nearest)
    if nearest != release:
        patches.note(
            f"Airflow {airflow} is unknown to lineproof, which treats it as {nearest[0]}.{nearest[1]}."
        )
    return adapter
