"""Finds the DAGs with Airflow's DagBag, in a process of its own that needs none of the adapters."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import cast

from lineproof.engine import database, discovery
from lineproof.engine.adapters.base import Adapter, Parsed
from lineproof.engine.import_guard import ImportGuard
from lineproof.engine.messages import DagFacts, Discover, Discovery, Plan
from lineproof.engine.stock.services import Services
from lineproof.engine.stock.supervisor import python_module
from lineproof.model.scenario import Setup


def discover(services: Services, plan: Plan, setups: Sequence[Setup], *, migrate: bool = False) -> Discovery:
    """Parse the DAG files in the environment of ``services``, which need not be running.

    With ``migrate``, an empty database is first put at ``plan.database``.
    """
    return services.call("the DAG parser", _discover, plan, setups, migrate, services.home / "logs/parsing")


def with_events(services: Services, dags: Sequence[DagFacts], events: Path) -> dict[str, DagFacts]:
    """The facts of DAGs that have run, with their operators' own expressions tried on the events."""
    return services.call("the DAG parser", _with_events, dags, events)


class _DagBags:
    """The one method of an adapter that discovery needs when it stores nothing."""

    def __init__(self) -> None:
        moved = "airflow.dag_processing.dagbag"
        self._dag_bag = import_module(moved if find_spec(moved) else "airflow.models.dagbag").DagBag

    def parse(self, path: Path, root: Path) -> Parsed:
        if str(root) not in sys.path:
            sys.path.append(str(root))  # as the DAG processor does
        bag = self._dag_bag(dag_folder=path, load_op_links=False)
        errors = {root / file: text for file, text in bag.import_errors.items()}
        return Parsed(root, list(bag.dags.values()), errors, bag)


def _migrate() -> None:
    subprocess.run([*python_module(sys.executable, "airflow"), "db", "migrate"], check=True)


def _discover(plan: Plan, setups: Sequence[Setup], migrate: bool, progress: Path) -> Discovery:
    if migrate:
        database.provide_migrated(plan.cache, plan.database, _migrate)
    bags, guard = cast(Adapter, _DagBags()), ImportGuard(plan.roots, progress)
    request = Discover(tuple(setups), frozenset())
    return guard.run(lambda: discovery.discover(bags, plan, request, guard, store=False))


def _with_events(dags: Sequence[DagFacts], events: Path) -> dict[str, DagFacts]:
    return discovery.with_events(cast(Adapter, _DagBags()), dags, events)
