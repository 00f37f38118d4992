"""A project's scenarios on one warm engine."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from os.path import relpath
from pathlib import Path
from typing import TYPE_CHECKING

from lineproof.engine.local.engine import LocalEngine
from lineproof.engine.messages import DagFacts, Discovery
from lineproof.model.errors import LineproofError
from lineproof.model.findings import ScenarioVerdict, Verdict
from lineproof.model.scenario import Outcome, Scenario
from lineproof.settings import Settings, load_settings
from lineproof.suite import cases, engines, kept
from lineproof.suite.cases import Case
from lineproof.suite.request import Request

if TYPE_CHECKING:
    from lineproof.captures import Capture
    from lineproof.engine.remote import RemoteEngine
    from lineproof.expected import ExpectedFile
    from lineproof.verify import Options


class Suite:
    """Use it in a ``with`` block. Airflow warms up from the moment that it is made."""

    def __init__(
        self,
        request: Request | None = None,
        settings: Settings | None = None,
        options: Options | None = None,
        *,
        recording: bool = False,
    ) -> None:
        self.request = request = request or Request()
        self.settings = settings = settings or load_settings()
        self.paths = request.paths or settings.dags
        self.expected = request.expected_path(settings, must_exist=not recording)
        self._given_options = options
        self._recording = recording
        #: Where the captures of scenarios with findings go.
        self.kept = kept.new_folder()
        self.files: list[ExpectedFile] = []
        self.discovery = Discovery({}, {}, {}, ())
        #: DAG files that do not import, and should.
        self.errors: dict[Path, str] = {}
        self._stack = ExitStack()
        self.engine = self._start()

    def __enter__(self) -> Suite:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    def restart(self) -> None:
        self.close()
        self.engine = self._start()

    def _start(self) -> LocalEngine | RemoteEngine:
        engine = engines.start(self.request, self.settings, has_expected=self.expected is not None)
        self._stack.callback(engine.close)
        return engine

    @cached_property
    def options(self) -> Options:
        from lineproof.verify import options_from

        folder = self.expected if self.expected and self.expected.is_dir() else None
        return replace(
            self._given_options or options_from(self.settings), expected_folder=folder, partial=True
        )

    @property
    def whole(self) -> bool:
        """Whether every scenario of the project is among the cases."""
        covered = self.expected is None or self.request.covers(self.expected, self.settings)
        return covered and not (self.request.only or self.request.shard)

    def cases(self, changed: Iterable[Path] = ()) -> list[Case]:
        """Read the expected files and the DAGs. ``changed`` names DAG files to parse again."""
        if self.expected:
            from lineproof.expected import load

            self.files = list(load(self.expected, airflow=self.engine.airflow, provider=self.engine.provider))
        dags = self._dags(changed)
        excused = cases.excused(self.discovery.errors, self.files)
        self.errors = {file: error for file, error in self.discovery.errors.items() if file not in excused}
        for path, files in excused.items():
            dags = {**{str(file.dag): DagFacts(str(file.dag), path, path.parent) for file in files}, **dags}
        if not dags and not self.errors:
            raise LineproofError(
                f"there are no DAGs in {', '.join(map(str, self.paths))}. Airflow reads only the Python "
                'files that hold both the words "airflow" and "dag".'
            )
        whole = bool(
            self.expected and not self._recording and self.request.covers(self.expected, self.settings)
        )
        planned = cases.select(
            list(cases.plan(dags, self.files, whole=whole and not self.errors)), self.request
        )
        if self._recording:
            planned = [case for case in planned if case.name == case.scenario.dag_id]
        return [replace(case, skip=case.skip or self._unsupported(case.scenario)) for case in planned]

    def _unsupported(self, scenario: Scenario) -> str | None:
        config = {**self.settings.config, **self.request.config, **scenario.setup.config}
        return self.engine.unsupported(replace(scenario, setup=replace(scenario.setup, config=config)))

    def _dags(self, changed: Iterable[Path]) -> Mapping[str, DagFacts | None]:
        if isinstance(self.engine, LocalEngine):
            self.discovery = self.engine.survey([file.setup for file in self.files if not file.skip], changed)
            return self.discovery.dags
        wanted = {dag for file in self.files for dag in file.dags}
        return {dag: None for dag in self.engine.discover() if dag in wanted or self.request.only}

    def check_imports(self) -> None:
        if self.errors:
            raise LineproofError("\n".join(map(self.import_error, self.errors)))

    def import_error(self, file: Path) -> str:
        return f"{relpath(file)} does not import:\n  " + self.errors[file].strip().replace("\n", "\n  ")

    def runnable_cases(self) -> list[Case]:
        found = self.cases()
        self.check_imports()
        return [case for case in found if case.runnable]

    def outcomes(self, chosen: Sequence[Case]) -> Iterator[tuple[Case, Outcome]]:
        """Run cases side by side. A DAG that another has triggered runs again only if it owes a file."""
        owes_a_file = not self._recording and self.expected is not None and self.expected.is_dir()
        later = [case for case in chosen if case.follows and not owes_a_file]
        ran: set[str] = set()
        for wave in ([case for case in chosen if not case.follows or owes_a_file], later):
            by_name = {
                case.name: case for case in wave if wave is not later or case.scenario.dag_id not in ran
            }
            for outcome in self.engine.run(case.scenario for case in by_name.values()):
                ran.update(run.dag_id for run in outcome.ledger.dag_runs)
                yield by_name[outcome.scenario.name], outcome

    def capture(self, outcome: Outcome) -> Capture:
        """The outcome's capture, named for where it will be kept if it has findings."""
        from lineproof.captures import Capture

        return Capture(
            outcome.events, outcome.ledger, name=str(kept.file_for(self.kept, outcome.scenario.name))
        )

    def judge(self, case: Case, capture: Capture | None) -> Verdict:
        """One case's verdict. It has no capture if it is not runnable."""
        if capture is None:
            status = ScenarioVerdict(case.name, "failed" if case.fault else "skipped", case.skip)
            return Verdict((case.fault,) if case.fault else (), (status,))
        from lineproof.verify import verify

        source = (relpath(case.source),) if case.source else ("--dag", case.scenario.dag_id)
        verdict = verify(capture, case.files, replace(self.options, record_from=source))
        if any(finding.severity != "unchecked" for finding in verdict.findings):
            kept.keep(capture)
        return verdict

    def conclusion(self, total: Verdict, *, whole: bool = True) -> Verdict:
        """What can be said only once every case has been judged."""
        from lineproof.verify import unused_waivers

        notes = [*self.engine.notes]
        if self.expected and not self.request.covers(self.expected, self.settings):
            elsewhere = sum(bool(file.dag) and file.dag not in self.discovery.dags for file in self.files)
            if elsewhere:
                notes.append(
                    f"Expected files left unchecked, as their DAGs are not in these paths: {elsewhere}."
                )
        if not total.ok and (files := list(self.kept.glob("*.jsonl"))):
            command = kept.command(files, self.expected)
            notes.append(f"The captures with findings were kept. To verify them again: {command}")
        return unused_waivers(total, self.options, whole=whole and self.whole) + Verdict(notes=tuple(notes))

    def results(self) -> Iterator[tuple[Verdict, Capture | None]]:
        """Run and judge every case, and yield each as it ends."""
        found = self.cases()
        self.check_imports()
        yield from ((self.judge(case, None), None) for case in found if not case.runnable)
        for case, outcome in self.outcomes([case for case in found if case.runnable]):
            capture = self.capture(outcome)
            yield self.judge(case, capture), capture

    def run(self) -> Verdict:
        """Run and judge every case."""
        total = sum((verdict for verdict, _ in self.results()), Verdict())
        return total + self.conclusion(total)
