"""One test for each scenario."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from lineproof.model.errors import LineproofError
from lineproof.pytest_plugin.project import Project
from lineproof.suite import Case


def _hooks(node: pytest.Item | pytest.Collector) -> Any:
    """Pytest 7 would import each conftest.py above a file that lies outside its root, as the examples do."""
    inside = node.path.is_relative_to(node.config.rootpath)
    return node.session.gethookproxy(node.path if inside else node.config.rootpath)


class ScenarioItem(pytest.Function):
    """A function, so that pytest gives it fixtures."""

    ihook = property(_hooks)

    def __init__(self, *, case: Case, run: Callable[[ScenarioItem], None], **node: Any) -> None:
        def scenario() -> None:
            try:
                run(self)
            except LineproofError as error:
                raise pytest.fail.Exception(str(error), pytrace=False) from None

        super().__init__(callobj=scenario, **node)
        self.case = case
        self.add_marker("lineproof")
        # Scenarios run side by side, so a fixture that wraps one test cannot wrap a scenario.
        definitions = self._fixtureinfo.name2fixturedefs
        self.fixturenames[:] = [
            name
            for name in self.fixturenames
            if name not in definitions or definitions[name][-1].scope == "session"
        ]

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"scenario {self.name}"


class ScenarioFile(pytest.File):
    """A DAG file, or an expected file."""

    collection: Collection
    ihook = property(_hooks)

    def collect(self) -> Iterator[ScenarioItem]:
        try:
            for case in self.collection.claim(self.path.resolve()):
                yield ScenarioItem.from_parent(self, name=case.name, case=case, run=self.collection.run)
        except LineproofError as error:
            raise self.CollectError(str(error)) from None


class Collection:
    """Hooks that collect scenarios. ``run`` is what their tests call."""

    def __init__(self, project: Project, run: Callable[[ScenarioItem], None]) -> None:
        self._project = project
        self.run = run
        # A scenario can be reached by its DAG file or by its expected file. The first to ask keeps it.
        self._owners: dict[str, Path] = {}
        self._asked: set[Path] = set()
        # Not a property: pytest 7 reads every attribute of a plugin, which would start Airflow.
        self._by_file = cache(self._group_by_file)

    def claim(self, path: Path) -> list[Case]:
        first = not self._asked
        self._asked.add(path)
        if isinstance(self._project.cases, LineproofError):
            if first:
                raise self._project.cases
            return []
        return [case for case in self._by_file()[path] if self._owners.setdefault(case.name, path) == path]

    def _group_by_file(self) -> dict[Path, list[Case]]:
        by_file: dict[Path, list[Case]] = defaultdict(list)
        cases = self._project.cases
        for case in () if isinstance(cases, LineproofError) else cases:
            for path in filter(None, [case.source, *(file.path for file in case.files if file.dag)]):
                by_file[path.resolve()].append(case)
        return by_file

    def _collector(self, parent: pytest.Collector, path: Path) -> ScenarioFile:
        # Pytest can name only the files below its root or its arguments.
        outside = not path.is_relative_to(parent.config.rootpath) and parent is parent.session
        file: ScenarioFile = ScenarioFile.from_parent(
            parent, path=path, nodeid=path.name if outside else None
        )
        file.collection = self
        return file

    def pytest_ignore_collect(self, collection_path: Path, config: pytest.Config) -> bool | None:
        # Walking into such a folder would import its conftest.py, and with it Airflow.
        return (
            True
            if config.option.lineproof_dags and collection_path.resolve() in self._project.roots
            else None
        )

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Generator[None, Any, None]:
        outcome = yield
        if self._project.holds_dags(file_path) or self._project.holds_expectations(file_path):
            outcome.force_result([self._collector(parent, file_path)])

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        """Add the scenarios that the walk through the arguments, or through ``testpaths``, did not reach."""
        project, config = self._project, session.config
        arguments = [(config.invocation_params.dir / argument).resolve() for argument in config.args]
        named = (
            config.args_source == config.ArgsSource.ARGS or config.invocation_params.dir != config.rootpath
        )
        covered = all(any(map(root.is_relative_to, arguments)) for root in project.roots)
        if named and not (covered or config.option.lineproof_dags or project.request.examples):
            return
        if not (project.request.paths or project.expected.exists() or any(map(Path.exists, project.roots))):
            return  # only the fixture is in use, with DAGs from elsewhere
        broken = isinstance(project.cases, LineproofError)
        paths = project.roots[:1] if broken else list(self._by_file())
        for path in paths:
            if path not in self._asked:
                items.extend(session.genitems(self._collector(session, path)))
