"""Finds the DAGs with Airflow's DagBag, in a program of its own that needs none of the adapters."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lineproof.engine import database, discovery
from lineproof.engine.adapters.base import Parsed
from lineproof.engine.import_guard import ImportGuard
from lineproof.engine.messages import Discovery, Plan
from lineproof.engine.stock.services import Services
from lineproof.engine.stock.supervisor import python_module
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Setup


@dataclass(frozen=True, slots=True)
class _Request:
    plan: Plan
    setups: Sequence[Setup]
    migrate: bool


def discover(services: Services, plan: Plan, setups: Sequence[Setup], *, migrate: bool = False) -> Discovery:
    """Parse the DAG files in the environment of ``services``, which need not be running.

    With ``migrate``, an empty database is first put at ``plan.database``.
    """
    file = services.home / "logs" / "parser.pickle"
    file.write_bytes(pickle.dumps(_Request(plan, setups, migrate)))
    services.run("the DAG parser", [*python_module(services.python, __name__), str(file)])
    found: Discovery = pickle.loads(file.read_bytes())
    return found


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
    if subprocess.run([*python_module(sys.executable, "airflow"), "db", "migrate"], check=False).returncode:
        raise LineproofError("`airflow db migrate` failed")


def _main(file: Path) -> None:
    request = pickle.loads(file.read_bytes())
    plan = request.plan
    if request.migrate:
        database.provide_migrated(plan.cache, plan.database, _migrate)
    bags: Any = _DagBags()
    guard = ImportGuard(plan.roots, file.with_suffix(".progress"))
    found = guard.run(lambda: discovery.discover(bags, plan, request.setups, guard, store=False))
    file.write_bytes(pickle.dumps(found))


if __name__ == "__main__":
    try:
        _main(Path(sys.argv[1]))
    except LineproofError as error:
        print(error, flush=True)
        os._exit(1)
    os._exit(0)  # airflow_local_settings.py may have started a thread
