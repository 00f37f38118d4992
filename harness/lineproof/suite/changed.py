"""``--changed``: parse and run only what a git change can affect."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from os.path import relpath
from pathlib import Path
from typing import TYPE_CHECKING

from lineproof.engine.messages import DagFacts, Discovery
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Scenario, Setup
from lineproof.settings import Settings
from lineproof.suite import git
from lineproof.suite.cases import Case
from lineproof.suite.impact import Impact, homes
from lineproof.suite.layout import Layout
from lineproof.suite.project_files import ProjectFiles
from lineproof.suite.request import Request
from lineproof.suite.source_file import SOURCE_SUFFIXES

if TYPE_CHECKING:
    from lineproof.expected import ExpectedFile

Survey = Callable[[Iterable[Setup], Iterable[Path], Iterable[Path]], Discovery]


class Changes:
    """What differs from ``ref``. Call `survey`, and then `mark`."""

    def __init__(self, ref: str, request: Request, settings: Settings) -> None:
        if request.airflow_url:
            raise LineproofError("--changed reads the DAG files here, and cannot go with --airflow-url")
        self._ref = ref
        self._layout = layout = Layout(request, settings)
        tree = git.compare(layout.root, ref)
        self._project = ProjectFiles(layout, (path for path in tree.changed if not path.exists()))
        # Git cannot say that a file which it ignores, or which is outside the repository, is unchanged.
        unknown = self._project.below(*layout.own) - tree.tracked
        self._changed = tree.changed.union(file for file in unknown if file.suffix in SOURCE_SUFFIXES)
        self._impact = self._impact_on((), ())

    def survey(self, survey: Survey, setups: Sequence[Setup], expected: Sequence[ExpectedFile]) -> Discovery:
        """Parse the DAG files that are needed. The DAGs of the others are read from their text."""
        sources = {
            file: self._project.source(file)
            for file in self._project.below(*self._layout.dag_folders)
            if file.suffix == ".py" and file.is_file()
        }
        guess = self._impact_on(
            [(dag, file) for file, source in sources.items() for dag in source.dags or [None]], expected
        )
        needed = self._needed(guess, expected)
        found = survey(
            setups, (), [file for file, source in sources.items() if source.dags and file not in needed]
        )
        unparsed = [
            DagFacts(dag, file, file.parent, triggers=sources[file.resolve()].triggers)
            for file in found.skipped
            for dag in sources[file.resolve()].dags
        ]
        dags = {**{dag.dag_id: dag for dag in unparsed}, **found.dags}
        self._impact = self._impact_on(homes(dags, found.errors), expected)
        # The text can mislead, and only parsing everything shows that a DAG is gone or defined twice.
        doubt = (
            len(dags) < len(unparsed) + len(found.dags)
            or any(file.dag and file.dag not in dags and not file.skip for file in expected)
            or not {file.resolve() for file in found.skipped}.isdisjoint(self._needed(self._impact, expected))
        )
        if not (found.skipped and doubt):
            return replace(found, dags=dags)
        found = survey(setups, found.skipped, ())
        self._impact = self._impact_on(homes(found.dags, found.errors), expected)
        return found

    def mark(self, case: Case) -> Case:
        if not case.runnable or _affects(self._impact, case):
            return case
        return replace(case, not_run=f"no change since {self._ref} affects it")

    @property
    def notes(self) -> list[str]:
        cause = self._impact.everything or self._impact.every_check
        return [f"{relpath(cause)} differs from {self._ref}, and may affect any scenario."] if cause else []

    def _impact_on(self, dags: Iterable[tuple[str | None, Path]], expected: Sequence[ExpectedFile]) -> Impact:
        return Impact(self._project, self._changed, dags, expected)

    @staticmethod
    def _needed(impact: Impact, expected: Sequence[ExpectedFile]) -> set[Path]:
        """The DAG files of every scenario that may have to run."""
        of_any_job = [file for file in expected if not file.dag]
        cases = [
            Case(one, (file, *of_any_job)) for file in expected if not file.skip for one in file.scenarios
        ]
        described = {dag for file in expected if not file.skip for dag in file.dags}
        cases += [Case(Scenario(dag, dag), tuple(of_any_job)) for dag in impact.dag_ids - described]
        affected = (case for case in cases if _affects(impact, case))
        return impact.stale_files.union(*(impact.dag_files(case)[0] for case in affected))


def _affects(impact: Impact, case: Case) -> bool:
    return impact.checks(case) or impact.events(case)
