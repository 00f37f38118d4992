"""Runs the collected scenarios, and gathers their results from every xdist worker."""

from __future__ import annotations

import os
import pickle
import shutil
import signal
from dataclasses import replace
from hashlib import blake2b
from os.path import relpath
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from lineproof.captures import Capture
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Finding, Verdict
from lineproof.model.ledger import Ledger
from lineproof.output.text.github import github_annotations, on_github
from lineproof.output.text.text import altered_lines, findings_text, outcome_lines, summary
from lineproof.pytest_plugin.collection import Collection, ScenarioItem
from lineproof.pytest_plugin.project import Project, project_of
from lineproof.scratch import Scratch
from lineproof.suite import Case, kept, outputs
from lineproof.suite.ending import Ending
from lineproof.verify.conclusion import not_run


def activate(config: pytest.Config) -> None:
    option = config.option
    try:
        project = project_of(config)
        inputs = [*project.request.inputs(project.settings), *project.options.schemas]
        outputs.prepare(option.lineproof_events_out, option.lineproof_report, inputs=inputs)
    except (LineproofError, OSError) as error:
        raise pytest.UsageError(f"lineproof: {error}") from None
    if option.lineproof_airflow_url and getattr(option, "numprocesses", None):
        raise pytest.UsageError("lineproof: one Airflow sends to one collector, so leave out -n")
    if option.lineproof_airflow_url:  # CI cancels with SIGTERM, and that Airflow must be left as it was found
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    config.addinivalue_line("markers", "lineproof: a scenario, collected from a DAG and its expected file")
    session = _Session(config, project)
    config.pluginmanager.register(session, "lineproof-session")
    config.pluginmanager.register(Collection(project, session.run), "lineproof-collection")


class _Result(NamedTuple):
    name: str
    verdict: Verdict
    #: The events' file, the ledger and the name, if an output needs them.
    capture: tuple[Path, Ledger | None, str] | None


class _Plan(NamedTuple):
    ending: Ending
    #: The names of all cases, and of those that have no test.
    names: list[str]
    late: list[str]


class _Session:
    def __init__(self, config: pytest.Config, project: Project) -> None:
        self._config = config
        self._project = project
        self._worker: dict[str, Any] | None = getattr(config, "workerinput", None)
        # Each scenario's result goes into this folder, whichever process ran it.
        if self._worker:
            self._results = Path(self._worker["lineproof"])
        else:
            scratch = Scratch()
            self._results = scratch.path
            config.add_cleanup(scratch.close)
        self._lines: list[str] = []
        self._passed = 0
        self._verbose = config.option.verbose > 0

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["lineproof"] = str(self._results)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if not self._worker:  # which cannot know what it will be given
            self._project.selected = [item.case for item in session.items if isinstance(item, ScenarioItem)]
        if self._project.request.shard and vars(self._project).get("cases") == []:
            self._store_plan([], [])

    def run(self, item: ScenarioItem) -> None:
        project = self._project
        # A DAG file may import only now that the fixtures have run. Its test then runs its scenarios.
        cases = [project.current[item.case.name]] if item.case.name in project.current else []
        cases += [case for case in project.late if item.case.defines and case.source == item.case.source]
        if not cases and not item.case.defines:
            raise LineproofError("this scenario was collected, but is gone now that the fixtures have run")
        verdict = Verdict.total(map(self._verdict, cases))
        text = findings_text(verdict.findings, verbose=self._verbose, strict=verdict.strict)
        if not verdict.ok:
            files = [file for c in cases if (file := kept.file_for(project.suite.kept, c.name)).is_file()]
            again = files and kept.command(files, project.suite.expected)
            pytest.fail(text + (f"\n\nTo verify this capture again: {again}" if again else ""), pytrace=False)
        if verdict.scenarios and not any(one.status == "passed" for one in verdict.scenarios):
            first = verdict.scenarios[0]
            pytest.skip(f"{'not run: ' * (first.status == 'not-run')}{first.reason}")
        item.add_report_section("call", "lineproof", text)

    def _verdict(self, case: Case) -> Verdict:
        suite = self._project.suite
        capture = suite.capture(self._project.outcome(case)) if case.runnable else None
        written = Verdict()
        if capture and self._project.recording:
            case, written = self._recorded(case, capture)
        verdict = suite.judge(case, capture) + written
        self._store(case, verdict, capture)
        return verdict

    def _recorded(self, case: Case, capture: Capture) -> tuple[Case, Verdict]:
        """Write or update the case's file. Return the case as the file has it, and what was written."""
        from lineproof.output.text.recording import recording_text
        from lineproof.record import record

        project = self._project
        recording = record(
            capture,
            project.request.expected or project.settings.expected,
            update=self._config.option.lineproof_update,
            flat=self._config.option.lineproof_flat,
            lineage_only=self._config.option.lineproof_lineage_only,
            allow_failure=self._config.option.lineproof_allow_failure,
            versions=self._config.option.lineproof_versions or "auto",
            options=project.suite.options,
            config=project.request.config,
            existing=list(case.files),
        )
        text = recording_text(recording, option="--lineproof-")
        if not recording.ok:
            if recording.findings:
                kept.keep(capture)
            pytest.fail(text, pytrace=False)
        print(text)
        notes = tuple(
            " ".join([f"{one.status.capitalize()} {relpath(one.path)}.", *map(str.strip, one.notes)])
            for one in recording.files
            if one.status in ("created", "updated")
        )
        files = tuple(one.file for one in recording.files if one.file)
        return replace(case, files=files or case.files), Verdict(notes=notes)

    def _store(self, case: Case, verdict: Verdict, capture: Capture | None) -> None:
        option, project = self._config.option, self._project
        file = self._results / f"{blake2b(case.name.encode(), digest_size=16).hexdigest()}.jsonl"
        saved = None
        if capture and (option.lineproof_events_out or option.lineproof_report):
            shutil.copyfile(capture.path, file)
            saved = file, capture.ledger, capture.name
        file.with_suffix(".pickle").write_bytes(pickle.dumps(_Result(case.name, verdict, saved)))
        self._store_plan(list(project.current), [late.name for late in project.late])

    def _store_plan(self, names: list[str], late: list[str]) -> None:
        file = self._results / f"{os.getpid()}.plan"
        if not file.exists():
            file.write_bytes(pickle.dumps(_Plan(self._project.suite.ending(), names, late)))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._passed += report.when == "call" and report.passed

    def _concluded(self, plan: _Plan, results: list[_Result], total: Verdict) -> Verdict:
        ending, done = plan.ending, {result.name for result in results}
        missing = [name for name in plan.names if name not in done]
        if missing and self._passed:  # the user chose tests, some of which ran
            ending = replace(ending, must_run=False)
        verdict = ending.verdict(total, complete=not missing)
        if set(missing) <= set(plan.late):
            message = "this DAG appears only after the fixtures have run, so it has no test"
            for name in missing:
                fault = Finding("not-evaluated", message, job=name, hint="Give it an expected file.")
                verdict += not_run(name, (), ending.options, fault)
        return verdict

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        plans = list(self._results.glob("*.plan"))
        if self._worker or not plans:
            return
        results: list[_Result] = [pickle.loads(file.read_bytes()) for file in self._results.glob("*.pickle")]
        results.sort(key=lambda result: result.name)
        total = Verdict.total(result.verdict for result in results)
        ending = self._concluded(pickle.loads(plans[0].read_bytes()), results, total)
        total += ending
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:  # an empty shard
            session.exitstatus = pytest.ExitCode.OK
        # A scenario that failed under an xfail mark does not fail the session.
        session.exitstatus = max(session.exitstatus, (total if session.testsfailed else ending).exit_status)
        captures = [
            Capture(path, ledger, name=name)
            for path, ledger, name in filter(None, (r.capture for r in results))
        ]
        self._write(captures, total)
        # Pytest has shown the findings of each test that failed.
        passing = [f for result in results if result.verdict.ok for f in result.verdict.findings]
        self._lines = [
            *(outcome_lines(total) if self._verbose else ()),
            findings_text([*passing, *ending.findings], verbose=self._verbose, strict=total.strict),
            *altered_lines(total, verbose=self._verbose),
            summary(total),
        ]
        self._lines += github_annotations(total.findings) if on_github() else ()

    def _write(self, captures: list[Capture], total: Verdict) -> None:
        from lineproof.expected import load

        option, expected = self._config.option, self._project.expected
        wanted = option.lineproof_report and captures and expected.exists()
        files = load(expected, airflow=captures[0].airflow, provider=captures[0].provider) if wanted else []
        outputs.write(captures, total, files, option.lineproof_events_out, option.lineproof_report)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section("lineproof")
            for line in filter(None, self._lines):
                terminalreporter.line(line)
