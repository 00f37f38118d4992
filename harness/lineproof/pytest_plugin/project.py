"""The suite that a pytest session's scenarios and fixtures share."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pytest

from lineproof.arguments import request_fields, rule_fields
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Outcome
from lineproof.suite import Case, Request, Suite
from lineproof.verify import Options, options_from


class Project:
    """Airflow starts when ``suite`` is first used."""

    def __init__(self, config: pytest.Config) -> None:
        option = config.option
        self._config = config
        paths = tuple(option.lineproof_dags or ())
        self.request = Request(paths, option.lineproof_expected, **request_fields(vars(option), "lineproof_"))
        self.settings = self.request.settings(config.rootpath)
        if self.settings.file is None and not self.request.examples:
            dags, expected = config.rootpath / "dags", config.rootpath / "expected_events"
            self.settings = replace(self.settings, dags=(dags,), expected=expected)
        if hasattr(config, "workerinput"):  # xdist has a worker for each core already
            self.request = replace(self.request, cores=self.request.cores or 1)
        self.recording: bool = option.lineproof_record or option.lineproof_update
        if self.recording and self.request.examples:
            raise LineproofError("the examples' expected files are part of lineproof, and are not recorded")
        self.roots = [path.resolve() for path in paths or self.settings.dags]
        self.expected = (self.request.expected or self.settings.expected).resolve()
        #: The cases that this process is known to need.
        self.selected: list[Case] = []
        self._restarted = False
        self._arrived: dict[str, Outcome] = {}

    @cached_property
    def options(self) -> Options:
        return options_from(self.settings, **rule_fields(vars(self._config.option), "lineproof_"))

    @cached_property
    def suite(self) -> Suite:
        suite = Suite(self.request, self.settings, self.options, recording=self.recording)
        self._config.add_cleanup(suite.close)
        return suite

    @cached_property
    def cases(self) -> list[Case] | LineproofError:
        """The cases that are collected, before any fixture has run."""
        try:
            return self._plan()
        except LineproofError as error:
            return error

    def _plan(self) -> list[Case]:
        # A triggered DAG is recorded in the file of the DAG that triggers it.
        return [case for case in self.suite.cases() if not (self.recording and case.follows)]

    @cached_property
    def current(self) -> dict[str, Case]:
        """The cases that run, by name. They are planned anew if fixtures have changed the environment."""
        collected = self.cases
        self.refresh()
        if self._restarted or isinstance(collected, LineproofError):
            collected = self._plan()
        return {case.name: case for case in collected}

    def refresh(self) -> None:
        """Restart the engine if the environment has changed, unless scenarios are running on it."""
        if self.suite.outdated and "current" not in vars(self):
            self._restarted = True
            self.suite.restart()

    @cached_property
    def late(self) -> list[Case]:
        """The cases that only the fixtures brought about, and that therefore have no test."""
        collected = () if isinstance(self.cases, LineproofError) else self.cases
        known = {case.name for case in collected}
        return [case for case in self.current.values() if case.name not in known]

    def outcome(self, case: Case) -> Outcome:
        """Run a case, once. The first call starts all that are selected, to run side by side."""
        scenario = self.current[case.name].scenario
        while case.name not in self._arrived:
            outcome = next(self._coming, None) or next(self.suite.engine.run([scenario]))
            self._arrived[outcome.scenario.name] = outcome
        return self._arrived[case.name]

    @cached_property
    def _coming(self) -> Iterator[Outcome]:
        chosen = (self.current.get(case.name) for case in self.selected)
        return self.suite.engine.run(case.scenario for case in chosen if case and case.runnable)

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
