"""Which scenarios a set of changed files can affect, for watch mode and ``--changed``.

A scenario is unaffected only if every changed file has a known use, and none of those uses is the scenario's.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from lineproof.engine.messages import DagFacts
from lineproof.expected.variants import base_name
from lineproof.model.scenario import Setup
from lineproof.suite import source_file
from lineproof.suite.project_files import ProjectFiles, is_output

if TYPE_CHECKING:
    from lineproof.expected import ExpectedFile
    from lineproof.suite.cases import Case

_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_ENTRY_POINTS = re.compile(
    r"(?:airflow\.plugins|airflow\.policy|apache_airflow_provider)(.*?)(?:\n\[|\Z)", re.DOTALL
)
_NAME = re.compile(r"\w[\w.]*")
_ENVIRONMENT = re.compile(
    r".*(requirements|constraints).*\.(txt|in)|.*\.lock|pyproject\.toml|setup\.(cfg|py)|conftest\.py"
    r"|\.airflowignore|\.env.*|Dockerfile.*"
)
# No scenario reads these, unless a DAG refers to them.
_INERT = re.compile(
    r".*\.(md|rst|html|png|jpe?g|gif|svg|log)|LICEN[CS]E.*|NOTICE|CODEOWNERS|\.gitignore|\.coverage"
    r"|test_.*\.py|.*_test\.py",
    re.IGNORECASE,
)


class Impact:
    """The effect of ``changed``. ``dags`` gives the file of each DAG, as far as that is known."""

    def __init__(
        self,
        project: ProjectFiles,
        changed: Iterable[Path],
        dags: Iterable[tuple[str | None, Path]],
        expected: Iterable[ExpectedFile],
    ) -> None:
        self._layout = layout = project.layout
        self._project = project
        self._changed = frozenset(path.resolve() for path in changed if not is_output(path))
        self._expected = list(expected)
        self._homes: dict[str | None, set[Path]] = defaultdict(set)
        for dag, file in dags:
            self._homes[dag].add(file.resolve())
        self._dag_files: set[Path] = set().union(*self._homes.values())
        linked = {file for path, file in project.found.items() if layout.is_expected(path)}
        self._changed_expected = {p for p in self._changed if p in linked or layout.is_expected(p)}
        self._changed_families = set(map(_family, self._changed_expected))
        self._changed_sources = self._changed - self._changed_expected
        self._significant = {
            path
            for path in self._changed_sources
            if not _INERT.fullmatch(path.name)
            or (path.suffix == ".py" and any(map(path.is_relative_to, layout.dag_folders)))
        }
        self._data_changed = any(path.suffix != ".py" for path in self._significant)

    @cached_property
    def project_wide(self) -> Path | None:
        """A changed file that Airflow loads for every DAG, or that defines the environment."""
        project, layout = self._project, self._layout
        manifests = [file for path, file in project.found.items() if path.name in _MANIFESTS]
        texts = (file.read_text(errors="replace") for file in manifests if file.is_file())
        entry_points = [
            f"{name}.attribute"
            for text in texts
            for group in _ENTRY_POINTS.findall(text)
            for name in _NAME.findall(group)
        ]
        loaded = project.reach(
            {layout.local_settings.resolve()}
            | {file for file in project.below(layout.plugins) if file.suffix == ".py"}
            | project.referred_to(source_file.from_text([*layout.config, *entry_points])).possible
        )
        # pytest's session fixtures prepare the services of every scenario.
        fixtures = project.reach([layout.root / "conftest.py"], certain=True)
        for path in sorted(self._changed_sources):
            if _ENVIRONMENT.fullmatch(path.name) or path in loaded or path in fixtures:
                return path
        # A plugin that computes what it imports may import anything.
        return min(self._significant, default=None) if any(project.source(f).opaque for f in loaded) else None

    @cached_property
    def used(self) -> set[Path]:
        """The DAG files, and those that are imported or named on the way from one."""
        project = self._project
        return self._dag_files.union(*(project.uses(file).certain for file in project.reach(self._dag_files)))

    @cached_property
    def everything(self) -> Path | None:
        """A changed file that may affect any scenario's events."""
        if self.project_wide:
            return self.project_wide
        project = self._project
        for path in sorted(self._significant):
            # Files elsewhere were not read, so any of them may use it too.
            if not (project.complete and path in self.used and path.parent in project.folders):
                return path
        return None

    @cached_property
    def every_check(self) -> Path | None:
        """A changed expected file that may bear on any scenario: the shared one, or one that is gone."""
        known = {_family(file.path.resolve()) for file in self._expected}
        return min((path for path in self._changed_expected if _family(path) not in known), default=None)

    @property
    def dag_ids(self) -> set[str]:
        return set(filter(None, self._homes))

    @cached_property
    def stale_files(self) -> set[Path]:
        """The DAG files that may parse differently now."""
        return {file for file in self._dag_files if self.everything or self.touches([file])}

    def checks(self, case: Case) -> bool:
        """Whether the scenario's expectations or setup may have changed."""
        if self.every_check or (self._changed_expected and not any(file.dag for file in case.files)):
            return True
        return any(_family(file.path.resolve()) in self._changed_families for file in case.files)

    def events(self, case: Case) -> bool:
        """Whether the scenario may emit other events under the same setup."""
        if self.everything:
            return True
        named = self._project.referred_to(source_file.from_text(_texts(case.scenario.setup))).possible
        files, missing = self.dag_files(case)
        return (missing and bool(self._significant)) or self.touches(files | named)

    def touches(self, files: Iterable[Path]) -> bool:
        """Whether these files, or any that they use, have changed."""
        reached = self._project.reach(files)
        sources = [self._project.source(file) for file in reached]
        if self._significant and any(source.opaque for source in sources):
            return True
        if self._data_changed and any(source.lists_folders for source in sources):
            return True
        if not reached.isdisjoint(self._changed_sources):
            return True
        # An OpenLineageTestOperator reads the expected file that it names while it is parsed.
        return any(self._project.uses(file).certain & self._changed_expected for file in reached)

    def dag_files(self, case: Case) -> tuple[set[Path], bool]:
        """The files of all DAGs that may run in the scenario, and whether one of those DAGs is unknown."""
        scenario = case.scenario
        dags = {scenario.dag_id, *scenario.setup.before, *(dag for file in case.files for dag in file.dags)}
        files: set[Path] = set()
        fresh = set().union(*(self._homes.get(dag, ()) for dag in dags))
        while fresh:
            files |= fresh
            sources = [self._project.source(file) for file in self._project.reach(fresh)]
            dags.update(dag for source in sources for dag in source.triggers)
            fresh = set().union(*(self._homes.get(dag, ()) for dag in dags))
            if any(source.triggers_any for source in sources):
                fresh |= self._dag_files
            if any(source.produces_assets for source in sources):
                fresh |= self._asset_consumers
            fresh -= files
        return files, not dags <= self._homes.keys()

    @cached_property
    def _asset_consumers(self) -> set[Path]:
        def may_wait(file: Path) -> bool:
            sources = [self._project.source(one) for one in self._project.reach([file])]
            return any(one.mentions_assets for one in sources) and any(s.computes_schedule for s in sources)

        return set(filter(may_wait, self._dag_files))


def homes(dags: Mapping[str, DagFacts], errors: Iterable[Path]) -> list[tuple[str | None, Path]]:
    """The ``dags`` of an `Impact`, from what parsing found."""
    return [*((dag.dag_id, dag.file) for dag in dags.values()), *((None, file) for file in errors)]


def _family(path: Path) -> tuple[Path, str]:
    """Files that differ only in their version suffix stand in for each other."""
    return path.parent, base_name(path)


def _texts(setup: Setup) -> list[str]:
    tables = (setup.config, setup.connections, setup.variables, setup.env)
    data = json.dumps([setup.conf, [stub.value for stub in setup.stubs]], default=str, ensure_ascii=False)
    return [data, *(value for table in tables for value in table.values())]
