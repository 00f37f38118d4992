"""Watch mode: keep the engine warm, and redo only what a saved file affects."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from watchfiles import watch

from lineproof.model.errors import LineproofError
from lineproof.model.findings import Verdict
from lineproof.model.scenario import Scenario
from lineproof.suite import kept
from lineproof.suite.cases import Case
from lineproof.suite.impact import Impact, homes
from lineproof.suite.layout import Layout
from lineproof.suite.project_files import ProjectFiles, is_generated, is_output, walk
from lineproof.suite.source_file import CODE_SUFFIXES, SOURCE_SUFFIXES
from lineproof.suite.suite import Suite

if TYPE_CHECKING:
    from lineproof.captures import Capture


class Watcher:
    """Holds each scenario's latest capture and verdict. ``progress`` is called with each new verdict.

    ``reopen`` gives a new suite, with the settings as they are then. The watcher closes those that it opens.
    """

    def __init__(
        self, suite: Suite, reopen: Callable[[], Suite], progress: Callable[[Verdict], None]
    ) -> None:
        self.suite = suite
        self._reopen = reopen
        self._progress = progress
        self._captures: dict[str, tuple[Scenario, Capture]] = {}
        self._verdicts: dict[str, Verdict] = {}
        # A change stays pending until a round has acted on it.
        self._pending: set[Path] = set()
        self._started = False
        self._scan()

    @property
    def captures(self) -> list[Capture]:
        return [capture for _, capture in self._captures.values()]

    def rounds(self) -> Iterator[Verdict | LineproofError]:
        """The whole suite's verdict, at first and after each change, or why there is none."""
        changed: set[Path] = set()
        # Watching starts before a round, so that a file saved during it is not missed.
        folders = _Folders(self._folders())
        try:
            while True:
                try:
                    verdict: Verdict | LineproofError = self.round(changed)
                except LineproofError as error:
                    verdict = error
                folders.follow(self._folders())
                ended = time.time()
                yield verdict
                while not (changed := {path for path in folders.changes() if self._matters(path, ended)}):
                    pass
        finally:
            self.suite.close()

    def round(self, changed: Iterable[Path]) -> Verdict:
        self._pending |= set(changed)
        self._scan()
        before, discovery = self._impact(), self.suite.discovery
        loaded = not self._pending.isdisjoint(path.resolve() for path in discovery.pinned)
        # An engine that failed to start, as on a broken plugin, is of no more use.
        if self._pending and (loaded or before.project_wide or not self._started):
            self._restart()
        suite = self.suite
        suite.kept = kept.new_folder()
        suite.expected = suite.request.expected_path(suite.settings)
        stale = {dag.file for dag in discovery.dags.values() if dag.file.resolve() in before.stale_files}
        stale.update(discovery.errors)  # any change may fix them, even one of a scenario's variables
        # A file that the engine does not know makes it look for new DAGs.
        cases = suite.cases(stale | {before.everything} if before.everything else stale)
        self._started = True
        self._scan()
        impact = self._impact()
        names = {case.name for case in cases}
        self._verdicts = {name: verdict for name, verdict in self._verdicts.items() if name in names}
        self._captures = {c.name: self._captures[c.name] for c in cases if self._still_holds(c, impact)}
        for case in cases:
            capture = self._captures[case.name][1] if case.name in self._captures else None
            if not case.runnable or (capture and impact.checks(case)):
                self._note(case, capture)
        self._pending = set()
        covered = {run.dag_id for c in self.captures if c.ledger for run in c.ledger.dag_runs}
        due = [c for c in cases if c.runnable and c.name not in self._captures]
        for case, outcome in suite.outcomes([c for c in due if not (c.follows and c.name in covered)]):
            self._captures[case.name] = case.scenario, suite.capture(outcome)
            self._note(case, self._captures[case.name][1])
        total = sum(self._verdicts.values(), Verdict())
        return total + suite.conclusion(total)

    def _restart(self) -> None:
        self._started = False
        self._captures.clear()
        old, self.suite = self.suite, self._reopen()
        old.close()

    def _scan(self) -> None:
        self._layout = Layout(self.suite.request, self.suite.settings)
        deleted = (path for path in self._pending if not path.exists())
        self._project = ProjectFiles(self._layout, deleted, self.suite.discovery.imports)

    def _impact(self) -> Impact:
        found = self.suite.discovery
        dags = homes(found.dags, found.errors)
        return Impact(self._project, self._pending, dags, self.suite.files)

    def _note(self, case: Case, capture: Capture | None) -> None:
        self._verdicts[case.name] = self.suite.judge(case, capture)
        self._progress(self._verdicts[case.name])

    def _still_holds(self, case: Case, impact: Impact) -> bool:
        scenario, capture = self._captures.get(case.name, (None, None))
        if not (case.runnable and scenario == case.scenario and capture and capture.ledger):
            return False
        dags, ran = self.suite.discovery.dags, {run.dag_id for run in capture.ledger.dag_runs}
        return ran <= dags.keys() and not (
            impact.events(case) or impact.touches(dags[dag].file.resolve() for dag in ran)
        )

    def _modules(self) -> set[Path]:
        """The modules that Airflow has imported, which may be outside the project."""
        found = self.suite.discovery
        return {path.resolve() for path in found.pinned.union(*found.imports.values())}

    def _folders(self) -> set[Path]:
        files = {*self._modules(), *self._project.found.values()}
        return self._project.folders | {file.parent for file in files}

    def _matters(self, path: Path, round_ended: float) -> bool:
        """What a task writes, or an editor beside a file, must not start another round."""
        project, layout = self._project, self._layout
        if path.parent not in project.folders and not any(map(path.is_relative_to, layout.folders)):
            return path in self._modules() or path in project.found.values()
        if is_output(path) or (path.name.startswith(".") and path.name != ".airflowignore"):
            return False
        try:
            during_round = path.stat().st_mtime < round_ended
        except OSError:
            if path not in project.found.values():
                return False
            during_round = True
        suffix = path.suffix.lower()
        if suffix in CODE_SUFFIXES or path.name in ("pyproject.toml", ".airflowignore"):
            return True
        if suffix in SOURCE_SUFFIXES:
            return not during_round or any(map(path.is_relative_to, layout.own))
        return not during_round and path in self._impact().used


class _Folders:
    """Watches folders one by one, so that a virtual environment below one of them costs nothing."""

    def __init__(self, folders: set[Path]) -> None:
        self._folders: set[Path] = set()
        self._batches: Iterator[set[Path]] = iter(())
        self._missed: set[Path] = set()
        self.follow(folders)

    def follow(self, folders: set[Path]) -> None:
        folders = {folder for folder in folders if folder.is_dir()}
        if folders != self._folders:
            old, self._folders, self._batches = self._batches, folders, _batches(folders)
            self._missed |= next(self._batches) | next(old, set())

    def changes(self) -> set[Path]:
        """The files that have changed, after a tenth of a second at most."""
        paths, self._missed = self._missed or next(self._batches), set()
        new = [path for path in paths - self._folders if path.is_dir() and not is_generated(path)]
        if new:
            self.follow(self._folders | walk(new)[0])
            paths.update(walk(new)[1])  # saved before the folder was watched
        return paths


def _batches(folders: set[Path]) -> Iterator[set[Path]]:
    for batch in watch(*folders, recursive=False, step=20, rust_timeout=100, yield_on_timeout=True):
        yield {Path(path) for _, path in batch}
