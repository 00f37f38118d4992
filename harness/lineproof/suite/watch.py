"""Watch mode: keeps the engine warm, and redoes only what a saved file affects."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from watchfiles import DefaultFilter, watch

from lineproof.model.errors import LineproofError
from lineproof.model.findings import Verdict
from lineproof.model.scenario import Scenario
from lineproof.suite import kept
from lineproof.suite.cases import Case
from lineproof.suite.suite import Suite

if TYPE_CHECKING:
    from lineproof.captures import Capture

_EXPECTED_SUFFIXES = (".yaml", ".yml", ".json")


class Watcher:
    """Holds each scenario's latest capture and verdict. ``progress`` hears of each new verdict."""

    def __init__(self, suite: Suite, progress: Callable[[Verdict], None]) -> None:
        self._suite = suite
        self._progress = progress
        self._captures: dict[str, tuple[Scenario, Capture]] = {}
        self._verdicts: dict[str, Verdict] = {}
        # A change stays pending until a round has got as far as acting on it.
        self._pending: set[Path] = set()

    @property
    def captures(self) -> list[Capture]:
        return [capture for _, capture in self._captures.values()]

    def rounds(self) -> Iterator[Verdict | LineproofError]:
        """The whole suite's verdict, at first and after each change, or why there is none."""
        changed: set[Path] = set()
        watched: set[Path] = set()
        changes: Iterator[set[Path]] = iter(())
        while True:
            # Watching starts before a round, so that a file saved during it is not missed.
            if (folders := self._folders()) != watched:
                watched, changes = folders, _changes(folders)
                next(changes)
            try:
                verdict: Verdict | LineproofError = self.round(changed)
            except LineproofError as error:
                verdict = error
            if (folders := self._folders()) != watched:
                missed = next(changes)
                watched, changes = folders, _changes(folders)
                self._pending |= self._relevant(missed | next(changes))
            yield verdict
            changed = self._pending if self._pending and isinstance(verdict, Verdict) else set()
            while not changed:
                changed = self._relevant(next(changes))

    def round(self, changed: Iterable[Path]) -> Verdict:
        suite = self._suite
        self._pending = self._pending | set(changed)
        sources = {path for path in self._pending if not self._is_expected(path)}
        if sources & suite.discovery.pinned:
            suite.restart()
            self._captures.clear()
        stale = self._affected(sources)
        suite.kept = kept.new_folder()
        suite.expected = suite.request.expected_path(suite.settings)
        cases = suite.cases(stale)
        suite.check_imports()
        saved = {path.resolve() for path in self._pending}
        names = {case.name for case in cases}
        self._verdicts = {name: verdict for name, verdict in self._verdicts.items() if name in names}
        self._captures = {c.name: self._captures[c.name] for c in cases if self._still_holds(c, stale)}
        for case in cases:
            capture = self._captures[case.name][1] if case.name in self._captures else None
            touched = any(not path.exists() for path in saved) or any(
                f.path.resolve() in saved for f in case.files
            )
            if not case.runnable or (capture and touched):
                self._note(case, capture)
        self._pending = set()
        covered = {run.dag_id for c in self.captures if c.ledger for run in c.ledger.dag_runs}
        due = [c for c in cases if c.runnable and c.name not in self._captures]
        for case, outcome in suite.outcomes([c for c in due if not (c.follows and c.name in covered)]):
            self._captures[case.name] = case.scenario, suite.capture(outcome)
            self._note(case, self._captures[case.name][1])
        total = sum(self._verdicts.values(), Verdict())
        return total + suite.conclusion(total)

    def _note(self, case: Case, capture: Capture | None) -> None:
        self._verdicts[case.name] = self._suite.judge(case, capture)
        self._progress(self._verdicts[case.name])

    def _still_holds(self, case: Case, stale: set[Path]) -> bool:
        scenario, capture = self._captures.get(case.name, (None, None))
        if not (case.runnable and scenario == case.scenario and capture and capture.ledger):
            return False
        dags = self._suite.discovery.dags
        return all(
            run.dag_id in dags and dags[run.dag_id].file not in stale for run in capture.ledger.dag_runs
        )

    def _affected(self, sources: set[Path]) -> set[Path]:
        """The DAG files that may behave differently now."""
        discovery = self._suite.discovery
        affected = set(discovery.errors) if sources else set()
        for source in sources:
            users = {file for file, imports in discovery.imports.items() if source in {file, *imports}}
            if not users and source not in discovery.errors:
                return {*discovery.imports, *discovery.errors, *sources}  # any task may read it
            # A task can import a module while it runs, which parsing does not show.
            named = re.compile(rf"^\s+(from|import)\b.*\b{re.escape(source.stem)}\b".encode(), re.MULTILINE)
            affected |= users | {
                file
                for file, imports in discovery.imports.items()
                if any(path.exists() and named.search(path.read_bytes()) for path in (file, *imports))
            }
        return affected

    def _is_expected(self, path: Path) -> bool:
        expected = (self._suite.request.expected or self._suite.settings.expected).resolve()
        return path.is_relative_to(expected) and path.suffix.lower() in _EXPECTED_SUFFIXES

    def _modules(self) -> set[Path]:
        discovery = self._suite.discovery
        return {*discovery.pinned, *(module for imports in discovery.imports.values() for module in imports)}

    def _roots(self) -> list[Path]:
        return [path.resolve() if path.is_dir() else path.resolve().parent for path in self._suite.paths]

    def _folders(self) -> set[Path]:
        expected = (self._suite.request.expected or self._suite.settings.expected).resolve()
        folders = {*self._roots(), expected if expected.is_dir() else expected.parent}
        folders |= {module.parent for module in self._modules()}
        return {folder for folder in folders if folder.is_dir() and folders.isdisjoint(folder.parents)}

    def _relevant(self, paths: set[Path]) -> set[Path]:
        modules, roots = self._modules(), self._roots()

        def matters(path: Path) -> bool:
            if path in modules or self._is_expected(path):
                return True
            # What a task writes beside its DAG, or an editor beside a file, must not start another round.
            source = path.suffix in (".py", ".sql", ".sh", ".md", ".j2", ".yaml", ".yml", ".json")
            return (source or path.name == ".airflowignore") and any(map(path.is_relative_to, roots))

        return set(filter(matters, paths))


def _changes(folders: set[Path]) -> Iterator[set[Path]]:
    """Changed files as they come, and an empty set every tenth of a second in which there are none."""
    ignore = DefaultFilter(ignore_dirs=(*DefaultFilter.ignore_dirs, ".lineproof"))
    for batch in watch(*folders, watch_filter=ignore, step=20, rust_timeout=100, yield_on_timeout=True):
        yield {Path(path) for _, path in batch}
