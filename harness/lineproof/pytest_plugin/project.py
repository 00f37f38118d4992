"""The suite that a pytest session's scenarios and fixtures share."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pytest

from lineproof.arguments import request_fields
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Outcome
from lineproof.settings import load_settings
from lineproof.suite import Case, Request, Suite


class Project:
    """Airflow starts when ``suite`` is first used."""

    def __init__(self, config: pytest.Config) -> None:
        option = config.option
        self._config = config
        self.settings = load_settings(config.rootpath)
        if self.settings.file is None:
            dags, expected = config.rootpath / "dags", config.rootpath / "expected_events"
            self.settings = replace(self.settings, dags=(dags,), expected=expected)
        paths = tuple(option.lineproof_dags or ())
        self.request = Request(paths, option.lineproof_expected, **request_fields(vars(option), "lineproof_"))
        if hasattr(config, "workerinput"):  # xdist has a worker for each core already
            self.request = replace(self.request, cores=self.request.cores or 1)
        self.recording: bool = option.lineproof_record or option.lineproof_update
        self.roots = [path.resolve() for path in paths or self.settings.dags]
        self.expected = (self.request.expected or self.settings.expected).resolve()
        #: The cases that this process is known to need.
        self.selected: list[Case] = []
        self._arrived: dict[str, Outcome] = {}

    @cached_property
    def suite(self) -> Suite:
        suite = Suite(self.request, self.settings, recording=self.recording)
        self._config.add_cleanup(suite.close)
        return suite

    @cached_property
    def cases(self) -> list[Case] | LineproofError:
        try:
            found = self.suite.cases()
        except LineproofError as error:
            return error
        # A triggered DAG is recorded in the file of the DAG that triggers it.
        return [case for case in found if not (self.recording and case.follows)]

    def outcome(self, case: Case) -> Outcome:
        """Run a case, once. The first call starts all that are selected, to run side by side."""
        while case.name not in self._arrived:
            outcome = next(self._coming, None) or next(self.suite.engine.run([case.scenario]))
            self._arrived[outcome.scenario.name] = outcome
        return self._arrived[case.name]

    @cached_property
    def _coming(self) -> Iterator[Outcome]:
        return self.suite.engine.run(case.scenario for case in self.selected if case.runnable)

    def holds_dags(self, path: Path) -> bool:
        name = path.name
        own_test = name == "conftest.py" or name.startswith("test_") or name.endswith("_test.py")
        return path.suffix == ".py" and not own_test and any(map(path.resolve().is_relative_to, self.roots))

    def holds_expectations(self, path: Path) -> bool:
        return path.suffix.lower() in (".yaml", ".yml", ".json") and path.resolve().is_relative_to(
            self.expected
        )


_KEY = pytest.StashKey[Project]()


def project_of(config: pytest.Config) -> Project:
    if _KEY not in config.stash:
        config.stash[_KEY] = Project(config)
    return config.stash[_KEY]
