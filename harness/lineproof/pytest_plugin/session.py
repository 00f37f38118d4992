"""Runs the collected scenarios, and gathers their results from every xdist worker."""

from __future__ import annotations

import pickle
import shutil
import signal
import tempfile
from dataclasses import replace
from os.path import relpath
from pathlib import Path
from typing import Any

import pytest

from lineproof.captures import Capture
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Verdict
from lineproof.output.text.github import github_annotations, on_github
from lineproof.output.text.text import findings_text, summary
from lineproof.pytest_plugin.collection import Collection, ScenarioItem
from lineproof.pytest_plugin.project import Project, project_of
from lineproof.suite import Case, kept, outputs
from lineproof.verify import options_from, unused_waivers


def activate(config: pytest.Config) -> None:
    option = config.option
    try:
        project = project_of(config)
        outputs.prepare(option.lineproof_events_out, option.lineproof_report)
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


class _Session:
    def __init__(self, config: pytest.Config, project: Project) -> None:
        self._config = config
        self._project = project
        self._worker: dict[str, Any] | None = getattr(config, "workerinput", None)
        # Each scenario's result goes into this folder, whichever process ran it.
        self._results = Path(
            self._worker["lineproof"] if self._worker else tempfile.mkdtemp(prefix="lineproof-")
        )
        if not self._worker:
            config.add_cleanup(lambda: shutil.rmtree(self._results, ignore_errors=True))
        self._lines: list[str] = []

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["lineproof"] = str(self._results)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if not self._worker:  # which cannot know what it will be given
            self._project.selected = [item.case for item in session.items if isinstance(item, ScenarioItem)]

    def run(self, item: ScenarioItem) -> None:
        suite, case = self._project.suite, item.case
        capture = suite.capture(self._project.outcome(case)) if case.runnable else None
        written = Verdict()
        if capture and self._project.recording:
            case, written = self._recorded(case, capture)
        verdict = suite.judge(case, capture) + written
        self._store(case, verdict, capture)
        text = findings_text(verdict.findings)
        if not verdict.ok:
            again = capture and kept.command([Path(capture.name)], suite.expected)
            pytest.fail(text + (f"\n\nTo verify this capture again: {again}" if again else ""), pytrace=False)
        item.add_report_section("call", "lineproof", text)

    def _recorded(self, case: Case, capture: Capture) -> tuple[Case, Verdict]:
        """Write or update the case's file. Return the case as the file has it, and what was written."""
        from lineproof.output.text.recording import recording_text
        from lineproof.record import record

        project = self._project
        recording = record(
            capture,
            project.request.expected or project.settings.expected,
            update=self._config.option.lineproof_update,
            options=project.suite.options,
            config=project.request.config,
            existing=list(case.files),
        )
        text = recording_text(recording, update="--lineproof-update")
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
        option, suite = self._config.option, self._project.suite
        file = kept.file_for(self._results, case.name)
        wanted = capture and (option.lineproof_events_out or option.lineproof_report)
        if capture and wanted:
            shutil.copyfile(capture.path, file)
        cases = self._project.cases
        runnable = sum(not one.skip for one in cases) if isinstance(cases, list) else None
        result = (
            verdict + Verdict(notes=suite.engine.notes),
            (file, capture.ledger, capture.name) if capture and wanted else None,
            runnable if suite.whole else None,
        )
        file.with_suffix(".pickle").write_bytes(pickle.dumps(result))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        results = [pickle.loads(file.read_bytes()) for file in sorted(self._results.glob("*.pickle"))]
        if self._worker or not results:
            return
        total = sum((verdict for verdict, _, _ in results), Verdict())
        idle = unused_waivers(
            total, options_from(self._project.settings), whole=results[0][2] == len(results)
        )
        if not idle.ok and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        total += idle
        captures = [
            Capture(path, ledger, name=name) for path, ledger, name in filter(None, (r[1] for r in results))
        ]
        self._write(captures, total)
        passing = [finding for finding in total.findings if finding.severity != "error"]
        self._lines = [findings_text([*passing, *idle.findings]), summary(replace(total, scenarios=()))]
        if enriched := [scenario.name for scenario in total.scenarios if scenario.enriched]:
            self._lines.insert(1, f"Events enriched by the loop-facts add-on: {', '.join(enriched)}")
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
