"""The ``run_dag`` fixture."""

from __future__ import annotations

import itertools
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pytest

from lineproof.captures import Capture
from lineproof.expected import ExpectedFile, expand_setup, load_shared
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Scenario, Setup, Step
from lineproof.output.text.text import findings_text
from lineproof.pytest_plugin.project import project_of
from lineproof.scratch import Scratch
from lineproof.settings import as_text
from lineproof.suite import Suite, stubs
from lineproof.suite.engines import parses_dags
from lineproof.verify import verify


class RunDag(ExitStack):
    """Runs DAGs on the session's warm engine."""

    def __init__(self, config: pytest.Config) -> None:
        super().__init__()
        self._project = project_of(config)
        self._others: dict[Path | None, Suite] = {}
        # A capture outlives its engine, which is restarted when the environment changes.
        self._folder = self.enter_context(Scratch())
        self._numbers = itertools.count()

    def __call__(
        self,
        dag_id: str,
        *,
        dags: str | Path | None = None,
        state: str = "success",
        check: bool = True,
        config: Mapping[str, Any] | None = None,
        steps: Sequence[Step] = (),
        **setup: Any,
    ) -> Capture:
        """Run a DAG and return its capture. ``setup`` takes the other fields of ``Setup``.

        The setup in the project's ``_shared.yaml`` applies, where the arguments do not replace it.

        The test fails if the DAG run does not end in ``state`` or breaks a default rule, unless ``check`` is
        false. ``dags`` is a file or folder to take the DAG from, in place of the project's.
        """
        __tracebackhide__ = True
        settings = {name: as_text(value) for name, value in (config or {}).items()}
        scenario = Scenario(dag_id, dag_id, Setup(config=settings, steps=tuple(steps), **setup))
        try:
            suite = self._suite(dags)
            capture = self._capture(suite, replace(scenario, setup=self._over_shared(scenario.setup, suite)))
        except LineproofError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if check:
            own = ExpectedFile(Path("run_dag"), dag_id, state=state, closed=False)
            verdict = verify(capture, [own], replace(suite.options, expected_folder=None))
            if not verdict.ok:
                pytest.fail(findings_text(replace(f, location=None) for f in verdict.findings), pytrace=False)
        return capture

    def _suite(self, dags: str | Path | None) -> Suite:
        """A suite whose engine has the environment as it is now, with all that fixtures have exported."""
        project = self._project
        if dags is None and not project.request.changed:  # which leaves some DAGs unparsed
            project.refresh()
            if not project.suite.outdated or project.request.airflow_url:
                return project.suite
        path = Path(dags).resolve() if dags else None
        if path not in self._others:
            request = replace(project.request, paths=(path,)) if path else project.request
            suite = Suite(request, project.settings, project.options, recording=True)
            self._others[path] = self.enter_context(suite)
        elif self._others[path].outdated:
            self._others[path].restart()
        return self._others[path]

    @staticmethod
    def _over_shared(own: Setup, suite: Suite) -> Setup:
        if suite.expected is None:
            return own
        engine = suite.engine
        shared = expand_setup(load_shared(suite.expected, airflow=engine.airflow, provider=engine.provider))
        default = Setup()
        given = {
            f.name: value for f in fields(own) if (value := getattr(own, f.name)) != getattr(default, f.name)
        }
        for name in ("config", "connections", "variables", "env"):
            given[name] = {**getattr(shared, name), **getattr(own, name)}
        return replace(shared, **{**given, "stubs": (*own.stubs, *shared.stubs)})

    @staticmethod
    def _check_stubs(scenario: Scenario, tasks: stubs.Tasks) -> None:
        own = (stub for stub in scenario.setup.stubs if not stub.shared)
        if unused := findings_text(stubs.unused(own, tasks, scenario.dag_id)):
            raise LineproofError(unused)

    def _capture(self, suite: Suite, scenario: Scenario) -> Capture:
        engine = suite.engine
        if reason := engine.unsupported(scenario):
            pytest.skip(reason)
        if parses_dags(engine):
            found = engine.survey([scenario.setup])
            if scenario.dag_id not in found.dags:
                close = [
                    f"Did you mean {name!r}?" for name in get_close_matches(scenario.dag_id, found.dags, 1)
                ]
                errors = (f"{file} does not import:\n{error}" for file, error in found.errors.items())
                raise LineproofError(
                    "\n".join(itertools.chain([f"there is no DAG {scenario.dag_id!r}."], close, errors))
                )
            reachable = stubs.reachable(scenario, found.dags)
            if not stubs.reads_setup(scenario, reachable, found):
                self._check_stubs(scenario, stubs.tasks_of(reachable))
            outcome = engine.result(engine.submit(scenario, urgent=True))
            self._check_stubs(scenario, stubs.tasks_of(reachable, outcome.ledger))
        else:
            (outcome,) = engine.run([scenario])
        events = shutil.copyfile(outcome.events, self._folder / f"{next(self._numbers)}.jsonl")
        return Capture(events, outcome.ledger, name=scenario.name)
