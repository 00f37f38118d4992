"""The ``run_dag`` fixture."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pytest

from lineproof.captures import Capture
from lineproof.engine.local.engine import LocalEngine
from lineproof.expected import ExpectedFile
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Scenario, Setup, Step
from lineproof.output.text.text import findings_text
from lineproof.pytest_plugin.project import project_of
from lineproof.settings import as_text
from lineproof.suite import Suite
from lineproof.verify import verify


class RunDag(ExitStack):
    """Runs DAGs on the session's warm engine."""

    def __init__(self, config: pytest.Config) -> None:
        super().__init__()
        self._project = project_of(config)
        self._others: dict[Path, Suite] = {}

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

        The test fails if the DAG run does not end in ``state`` or breaks a default rule, unless ``check`` is
        false. ``dags`` is a file or folder to take the DAG from, in place of the project's.
        """
        __tracebackhide__ = True
        settings = {name: as_text(value) for name, value in (config or {}).items()}
        scenario = Scenario(dag_id, dag_id, Setup(config=settings, steps=tuple(steps), **setup))
        try:
            suite = self._suite(dags)
            capture = self._capture(suite, scenario)
        except LineproofError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if check:
            own = ExpectedFile(Path("run_dag"), dag_id, state=state, closed=False)
            verdict = verify(capture, [own], replace(suite.options, expected_folder=None))
            if not verdict.ok:
                pytest.fail(findings_text(replace(f, location=None) for f in verdict.findings), pytrace=False)
        return capture

    def _suite(self, dags: str | Path | None) -> Suite:
        if dags is None:
            return self._project.suite
        path = Path(dags).resolve()
        if path not in self._others:
            request = replace(self._project.request, paths=(path,))
            self._others[path] = self.enter_context(Suite(request, self._project.settings, recording=True))
        return self._others[path]

    @staticmethod
    def _capture(suite: Suite, scenario: Scenario) -> Capture:
        engine = suite.engine
        if reason := engine.unsupported(scenario):
            pytest.skip(reason)
        if isinstance(engine, LocalEngine):
            found = engine.survey([scenario.setup])
            if scenario.dag_id not in found.dags:
                close = [
                    f"Did you mean {name!r}?" for name in get_close_matches(scenario.dag_id, found.dags, 1)
                ]
                errors = (f"{file} does not import:\n{error}" for file, error in found.errors.items())
                raise LineproofError(
                    "\n".join(itertools.chain([f"there is no DAG {scenario.dag_id!r}."], close, errors))
                )
            outcome = engine.result(engine.submit(scenario, urgent=True))
        else:
            (outcome,) = engine.run([scenario])
        return Capture(outcome.events, outcome.ledger, name=scenario.name)
