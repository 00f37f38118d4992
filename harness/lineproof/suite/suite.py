"""A project's scenarios on one warm engine."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from os.path import relpath
from pathlib import Path
from typing import TYPE_CHECKING, cast

from lineproof.engine.messages import DagFacts, Discovery
from lineproof.model.errors import LineproofError
from lineproof.model.findings import UNUSABLE_INPUT, CheckOutcome, CheckResult, Finding, Location, Verdict
from lineproof.model.ledger import Ledger
from lineproof.model.scenario import Outcome, Setup
from lineproof.settings import Settings
from lineproof.suite import cases, engines, kept, stubs
from lineproof.suite.cases import Case
from lineproof.suite.request import Request

if TYPE_CHECKING:
    from lineproof.captures import Capture
    from lineproof.engine.remote import RemoteEngine
    from lineproof.expected import ExpectedFile, SharedFile
    from lineproof.suite.changed import Changes
    from lineproof.suite.ending import Ending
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
        self.settings = settings = settings or request.settings()
        self.paths = request.paths or settings.dags
        self.expected = request.expected_path(settings, must_exist=not recording)
        self._given_options = options
        self._recording = recording
        #: Where the captures of scenarios with findings go.
        self.kept = kept.new_folder()
        self.files: list[ExpectedFile] = []
        #: The project's ``_shared.yaml``, once `cases` has read it.
        self.shared: SharedFile | None = None
        self.discovery = Discovery({}, {}, {}, ())
        self._jobs: frozenset[str] | None = None
        self._planned: list[Case] = []
        self._named: list[Case] = []
        self._selected: list[Case] = []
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

    def _start(self) -> engines.Engine:
        self._environment = _environment()
        engine = engines.start(self.request, self.settings, has_expected=self.expected is not None)
        self._stack.callback(engine.close)
        return engine

    @property
    def outdated(self) -> bool:
        """Whether the environment, which the engine inherits, has changed since the engine started."""
        return self._environment != _environment()

    @cached_property
    def options(self) -> Options:
        from lineproof.verify import options_from

        folder = self.expected if self.expected and self.expected.is_dir() else None
        given = self._given_options or options_from(self.settings)
        return replace(
            given, expected_folder=folder, partial=True, strict=given.strict or self.request.strict
        )

    @property
    def covers_project(self) -> bool:
        """Whether the DAG of every expected file has to be among the paths."""
        return self.expected is None or self.request.covers(self.expected, self.settings)

    @property
    def whole(self) -> bool:
        """Whether every scenario of the project is among the cases."""
        chosen = self.request.only or self.request.shard or any(case.not_run for case in self._selected)
        return self.covers_project and not chosen

    def cases(self, changed: Iterable[Path] = ()) -> list[Case]:
        """Read the expected files and the DAGs. ``changed`` names DAG files to parse again.

        ``${NAME}`` in a setup is expanded from the environment as it is now.
        """
        if self.expected:
            from lineproof.expected import load, load_shared

            airflow, provider = self.engine.airflow, self.engine.provider
            self.files = load(self.expected, airflow=airflow, provider=provider)
            self.shared = load_shared(self.expected, airflow=airflow, provider=provider)
        dags = self._dags(changed)
        errors = self._import_errors()
        if not dags and not errors:
            raise LineproofError(
                f"there are no DAGs in {', '.join(map(str, self.paths))}. Airflow reads only the Python "
                'files that hold both the words "airflow" and "dag".'
            )
        # With a part of the project, or a file that does not import, a name may be of a DAG that is not seen.
        seen = self.discovery.dags if self.covers_project and not (errors or self.discovery.skipped) else {}
        self._jobs = frozenset([*seen, *map(".".join, stubs.tasks_of(seen.values()))]) or None
        whole = self.covers_project and not self._recording
        self._planned = list(cases.plan(dags, self.files, whole=whole, errors=errors))
        self._named = cases.named(self._planned, self.request.only, dags)
        chosen = cases.select(self._named, self.request)
        if self._recording:  # a twin has the same file
            chosen = [case for case in chosen if not case.own_file or case.name == case.own_file.name]
        if self._changes:
            chosen = list(map(self._changes.mark, chosen))
        self._selected = [self._prepared(case) if case.runnable else case for case in chosen]
        return self._selected

    def _import_errors(self) -> dict[Path, str]:
        """A traceback can show a secret of the environment, or of a setup that the file was tried with."""
        if not self.discovery.errors:
            return {}
        from lineproof.captures.secrets import Secrets
        from lineproof.engine.environment import setup_variables
        from lineproof.model.secrets import environment_secrets

        found = list(environment_secrets(os.environ))
        for setup in self._setups():
            with suppress(LineproofError):  # it is reported with the file's scenario
                found += environment_secrets(setup_variables(setup))
        mask = Secrets(found).mask
        return {path: mask(text) for path, text in self.discovery.errors.items()}

    def _prepared(self, case: Case) -> Case:
        """The case with its setup expanded, or with the reason why it cannot run."""
        scenario = case.scenario
        try:
            if file := case.own_file or self.shared:
                from lineproof.expected import expand

                scenario = expand(scenario, file)
        except LineproofError as error:
            return replace(case, fault=Finding(UNUSABLE_INPUT, error.message, location=error.location))
        config = {**self.settings.config, **self.request.config, **scenario.setup.config}
        skip = self.engine.unsupported(replace(scenario, setup=replace(scenario.setup, config=config)))
        case = replace(case, scenario=scenario, skip=skip)
        if (
            scenario.setup.stubs
            and not skip
            and not stubs.reads_setup(scenario, self._reachable(case), self.discovery)
        ):
            return replace(case, fault=next(self._unused_stubs(case), None))
        return case

    def _reachable(self, case: Case) -> list[DagFacts]:
        return stubs.reachable(
            case.scenario, self.discovery.dags, case.own_file.dags if case.own_file else ()
        )

    def _unused_stubs(self, case: Case, ledger: Ledger | None = None) -> Iterator[Finding]:
        own = (stub for stub in case.scenario.setup.stubs if not stub.shared)
        return stubs.unused(own, stubs.tasks_of(self._reachable(case), ledger), case.scenario.dag_id)

    @cached_property
    def _changes(self) -> Changes | None:
        if self.request.changed is None:
            return None
        from lineproof.suite.changed import Changes

        return Changes(self.request.changed, self.request, self.settings)

    def _dags(self, changed: Iterable[Path]) -> Mapping[str, DagFacts | None]:
        if engines.parses_dags(self.engine):
            if self._changes:
                self.discovery = self._changes.survey(self.engine.survey, self._setups(), self.files)
            else:
                self.discovery = self.engine.survey(self._setups(), changed)
            return self.discovery.dags
        wanted = {dag for file in self.files for dag in file.dags}
        remote = cast("RemoteEngine", self.engine)
        return {dag: None for dag in remote.discover() if dag in wanted or self.request.only}

    def _setups(self) -> list[Setup]:
        """Those to try on a DAG file that does not import without one."""
        if self.shared is None:
            return []
        from lineproof.expected import expand_setup

        setups = []
        files: list[ExpectedFile | SharedFile] = [self.shared, *(f for f in self.files if not f.skip)]
        for file in files:
            with suppress(LineproofError):  # it is reported with the file's scenario
                setups.append(expand_setup(file, missing_ok=True))
        # Most files repeat the shared setup, and each try parses the DAG file again.
        return list({repr((s.config, s.connections, s.variables, s.env)): s for s in setups}.values())

    def runnable_cases(self) -> list[Case]:
        """For recording, where a case that cannot be set up is an error and not a finding."""
        found = self.cases()
        if faults := [cases.problem(case) for case in found if case.fault]:
            raise LineproofError("\n".join(dict.fromkeys(faults)))
        return [case for case in found if case.runnable]

    def outcomes(self, chosen: Sequence[Case]) -> Iterator[tuple[Case, Outcome]]:
        """Run cases side by side. A DAG that another has triggered runs again only if it needs a file."""
        needs_a_file = not self._recording and self.expected is not None and self.expected.is_dir()
        later = [case for case in chosen if case.follows and not needs_a_file]
        ran: set[str] = set()
        for wave in ([case for case in chosen if not case.follows or needs_a_file], later):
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
        from lineproof.verify import conclusion, verify

        if capture is None:
            if cause := case.fault or case.skip:
                return conclusion.not_run(case.name, case.files, self.options, cause)
            return conclusion.left_out(case.name, case.files, str(case.not_run))
        source = (relpath(case.source),) if case.source else ("--dag", case.scenario.dag_id)
        options = replace(self.options, record_from=source, project_jobs=self._jobs)
        if any(not stub.shared for stub in case.scenario.setup.stubs):
            found = tuple(self._unused_stubs(case, capture.ledger))
            options = replace(options, setup_checks=(CheckResult("stubs", findings=found),))
        verdict = verify(capture, case.files, options)
        shown = verdict.failures or any(finding.severity != "unchecked" for finding in verdict.findings)
        if shown and (problem := kept.keep(capture)):
            verdict += Verdict(notes=(problem,))
        return verdict

    def ending(self) -> Ending:
        """What `conclusion` needs, as data."""
        from lineproof.suite.ending import Ending
        from lineproof.verify.account import Account
        from lineproof.verify.conclusion import nothing_checked

        own = Verdict(notes=(*self.engine.notes, *self._notes()), checks=tuple(self._imports()))
        if self.shared and self.shared.setup.stubs:
            account = Account(None, self.options.waivers, strict=self.options.strict)
            if self._jobs and self.shared.is_in(self.expected):
                tasks = stubs.tasks_of(self.discovery.dags.values())
                account.check("shared stubs", stubs.unused(self.shared.setup.stubs, tasks))
            else:
                account.not_evaluated(
                    [CheckResult("shared stubs")], "not every DAG of the project was parsed"
                )
            own += account.verdict()
        if not self._planned:
            own += nothing_checked("no DAG in these paths is a scenario of its own", self.options)
        must_run = not self.request.shard or all(case.skip for case in self._named)
        engine = self.engine
        return Ending(self.options, self.expected, engine.airflow, engine.provider, self.whole, must_run, own)

    def _imports(self) -> Iterator[CheckOutcome]:
        """The outcome of each selected DAG file. One that should import and does not is its case's fault."""
        sources = {case.source for case in self._selected if case.source}
        if self.whole:
            sources |= {facts.file for facts in self.discovery.dags.values()}
        broken = {case.source for case in self._selected if case.fault}
        for path in sorted(sources):
            outcome = CheckOutcome("import", "passed", location=Location(relpath(path)))
            if path not in self.discovery.errors:
                yield outcome
            elif path not in broken:
                yield replace(outcome, status="unchecked", reason="its scenarios are skipped")

    def _notes(self) -> Iterator[str]:
        yield from self._changes.notes if self._changes else ()
        if self.request.shard and not any(case.runnable or case.fault for case in self._selected):
            yield "Shard {}/{} is empty: it has no scenario to run.".format(*self.request.shard)
        if not self.covers_project:
            planned = {case.scenario.dag_id for case in self._planned}
            if elsewhere := sum(bool(file.dag) and file.dag not in planned for file in self.files):
                yield f"Expected files left unchecked, as their DAGs are not in these paths: {elsewhere}."
        unrelated = {c.source for c in self._planned if c.fault} - {c.source for c in self._named}
        if names := sorted(relpath(path) for path in self.discovery.errors if path in unrelated):
            more = f" and {len(names) - 3:,} more" * (len(names) > 3)
            yield f"Not asked for, and not importable: {', '.join(names[:3])}{more}."

    def conclusion(self, total: Verdict) -> Verdict:
        """What can be said only once every case has its verdict."""
        verdict = self.ending().verdict(total)
        if not total.ok and (files := list(self.kept.glob("*.jsonl"))):
            command = kept.command(files, self.expected)
            note = f"The captures with findings were kept. To verify them again: {command}"
            verdict += Verdict(notes=(note,))
        return verdict

    def results(self, chosen: Sequence[Case] | None = None) -> Iterator[tuple[Verdict, Capture | None]]:
        """Run and verify these cases, by default all, and yield each as it ends."""
        found = self.cases() if chosen is None else chosen
        yield from ((self.judge(case, None), None) for case in found if not case.runnable)
        for case, outcome in self.outcomes([case for case in found if case.runnable]):
            capture = self.capture(outcome)
            yield self.judge(case, capture), capture

    def run(self) -> Verdict:
        """Run and verify every case."""
        total = Verdict.total(verdict for verdict, _ in self.results())
        return total + self.conclusion(total)


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
