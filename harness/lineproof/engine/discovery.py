"""Parses DAG files into the database. It runs in a fork, so the user's code never enters a warm process."""

from __future__ import annotations

import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from lineproof.engine import database, provider_suite, skipping
from lineproof.engine.adapters.base import Adapter, Parsed
from lineproof.engine.dag_facts import facts_of
from lineproof.engine.environment import setup_variables
from lineproof.engine.import_guard import ImportGuard
from lineproof.engine.messages import DagFacts, Discover, Discovery, Plan
from lineproof.engine.sources import ImportGraph, without_our_frames
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Setup


def discover(
    adapter: Adapter, plan: Plan, request: Discover, guard: ImportGuard, *, store: bool = True
) -> Discovery:
    """Parse the DAGs under the plan's paths, into the plan's database if ``store``."""
    parser = _Parser(adapter, plan, request.setups, guard)
    skipped = skipping.skip(request.skip - set(plan.paths))
    found = parser.discover({path: path if path.is_dir() else path.parent for path in plan.paths}, store)
    return replace(found, skipped=frozenset(skipped))


def rediscover(
    adapter: Adapter, plan: Plan, request: Discover, before: Discovery, guard: ImportGuard
) -> Discovery | None:
    """Replace the DAGs of the changed files. None where only parsing everything is sure to be right."""
    old = [dag for dag in before.dags.values() if dag.file in request.changed]
    roots = {dag.file: dag.root for dag in old if dag.listed and dag.file.exists()}
    if before.errors.keys() & request.changed or roots.keys() != request.changed:
        return None
    _delete((dag.dag_id for dag in old), plan.database)
    parser = _Parser(adapter, plan, request.setups, guard)
    parser.dags = {name: dag for name, dag in before.dags.items() if dag.file not in roots}
    found = parser.discover(roots)
    unchanged = {file: imports for file, imports in before.imports.items() if file not in roots}
    return replace(found, errors={**before.errors, **found.errors}, imports={**found.imports, **unchanged})


def parse_again(adapter: Adapter, dags: Iterable[DagFacts], target: Path) -> dict[str, DagFacts]:
    """Parse the files of ``dags`` under the setup that is now in the environment."""
    parsed = [adapter.parse(file, root) for file, root in {dag.file: dag.root for dag in dags}.items()]
    for one in parsed:
        for file, error in one.errors.items():
            raise LineproofError(f"{file} does not import under this scenario's setup:\n{error}")
    if not all(_is_stored(adapter, dag, target) for one in parsed for dag in one.dags):
        _delete((dag.dag_id for one in parsed for dag in one.dags), target)
        _store(adapter, parsed, target)
    return {dag.dag_id: facts_of(dag, one.root) for one in parsed for dag in one.dags}


def with_events(adapter: Adapter, dags: Iterable[DagFacts], events: Path) -> dict[str, DagFacts]:
    """The facts of DAGs that have run, with their operators' own expressions tried on the events."""
    by_job = defaultdict(list)
    with events.open("rb") as lines:
        for event in map(json.loads, lines):
            by_job[event.get("job", {}).get("name")].append(event)
    return {
        dag.dag_id: replace(facts, operator_checks=provider_suite.operator_checks(dag, by_job))
        for facts in dags
        for dag in adapter.parse(facts.file, facts.root).dags
        if dag.dag_id == facts.dag_id
    }


def _is_stored(adapter: Adapter, dag: Any, path: Path) -> bool:
    """Most setups leave a DAG as it is, and storing it takes several times as long as finding that out."""
    with suppress(Exception), closing(database.connect(path)) as db:  # storing it will name the error
        ((stored,),) = db.execute("SELECT data FROM serialized_dag WHERE dag_id = ?", (dag.dag_id,))
        return bool(json.loads(stored) == json.loads(json.dumps(adapter.serialize(dag))))
    return False


def _delete(dag_ids: Iterable[str], path: Path) -> None:
    """Airflow would not overwrite a DAG that it stored in the last 30 s, and later would add a version."""
    rows = [(dag_id,) for dag_id in dag_ids]
    with closing(database.connect(path)) as db:
        db.execute("PRAGMA foreign_keys=ON")
        db.executemany("DELETE FROM serialized_dag WHERE dag_id = ?", rows)
        db.executemany("DELETE FROM dag WHERE dag_id = ?", rows)


def _store(adapter: Adapter, parsed: Sequence[Parsed], path: Path) -> None:
    adapter.store(parsed)
    pools = {
        (task.pool,) for one in parsed for dag in one.dags for task in dag.tasks if isinstance(task.pool, str)
    }
    with closing(database.connect(path)) as db:
        # A task whose pool does not exist would wait for ever.
        db.executemany(
            "INSERT OR IGNORE INTO slot_pool (pool, slots, include_deferred) VALUES (?, 128, 0)", pools
        )
        # Each DAG is run whether or not it asks to start paused.
        db.execute("UPDATE dag SET is_paused = 0")


class _Parser:
    def __init__(self, adapter: Adapter, plan: Plan, setups: Sequence[Setup], guard: ImportGuard) -> None:
        self._guard = guard
        self._setups = setups
        self._adapter = adapter
        self._plan = plan
        self.parsed: list[Parsed] = []
        self.dags: dict[str, DagFacts] = {}
        self.errors: dict[Path, str] = {}

    def discover(self, roots: Mapping[Path, Path], store: bool = True) -> Discovery:
        """Parse each path, under its root, into the plan's database."""
        loaded = set(sys.modules)
        graph = ImportGraph()
        with graph.watching(), self._guard.importing():
            for path, root in roots.items():
                self._add(path, root)
            self._add_trigger_targets()
        preload = tuple(name for name in sys.modules if name not in loaded and name.startswith("airflow."))
        if store:
            _store(self._adapter, self.parsed, self._plan.database)
            self._note_unstored()
        return Discovery(
            self.dags,
            self.errors,
            {file: graph.reach(file) for file in {*self.errors, *(dag.file for dag in self.dags.values())}},
            preload,
        )

    def _note_unstored(self) -> None:
        """A DAG can import and still not serialize, which Airflow only writes down."""
        with closing(database.connect(self._plan.database)) as db:
            stored = {row["dag_id"] for row in db.execute("SELECT dag_id FROM serialized_dag")}
            reasons = {
                Path(name).name: text
                for name, text in db.execute("SELECT filename, stacktrace FROM import_error")
            }
        for dag in map(self.dags.pop, self.dags.keys() - stored):
            self.errors[dag.file] = reasons.get(dag.file.name, f"Airflow cannot serialize {dag.dag_id}")

    def _add(self, path: Path, root: Path) -> None:
        parsed = self._adapter.parse(path, root)
        self._keep(parsed)
        for file, error in parsed.errors.items():
            if not self._add_with_a_setup(file, root):
                self.errors[file] = without_our_frames(error)

    def _add_with_a_setup(self, file: Path, root: Path) -> bool:
        """A file may read a scenario's variables, or its environment, while it is imported."""
        original = dict(os.environ)
        for setup in self._setups:
            os.environ.update(setup_variables(setup))
            parsed = self._adapter.parse(file, root)
            os.environ.clear()
            os.environ.update(original)
            if not parsed.errors:
                self._keep(parsed)
                return True
        return False

    def _add_trigger_targets(self) -> None:
        """A DAG that was named by its file can trigger one from the file next to it, or run after one."""
        for root in set(self._plan.roots) - set(self._plan.paths):
            siblings = None
            while missing := {target for dag in self.dags.values() for target in dag.triggers}.union(
                *(setup.before for setup in self._setups)
            ) - set(self.dags):
                siblings = siblings or self._adapter.parse(root, root)
                if not (found := [dag for dag in siblings.dags if dag.dag_id in missing]):
                    break
                self._keep(replace(siblings, dags=found), listed=False)

    def _keep(self, parsed: Parsed, listed: bool = True) -> None:
        fresh = []
        for dag in parsed.dags:
            facts = replace(facts_of(dag, parsed.root), listed=listed)
            known = self.dags.setdefault(dag.dag_id, facts)
            if known is facts:
                fresh.append(dag)
            elif known.file != facts.file:
                self.errors[facts.file] = f"the DAG id {dag.dag_id!r} is also used in {known.file}"
        self.parsed.append(replace(parsed, dags=fresh))
