import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from lineproof.captures import Capture, save
from lineproof.expected import load
from lineproof.model.ledger import LogRecord
from lineproof.rules.names import RULES
from lineproof.rules.waivers import WaiverRule
from lineproof.settings import load_settings
from lineproof.verify import Options, conclude, options_from, verify
from support.airflow_events import dag_run, event, execution, ledger, task_event, task_run

GOOD = dag_run(*task_run())
UNENDED = dag_run(task_event("START", 1))
FILE = "dag: etl\nruns: [{task: load}]\n"
UNENDED_FILE = "dag: etl\nruns: [{task: load, ends: never}]\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    Path("expected").mkdir()


@pytest.fixture
def judged(cli):
    """Verify events with these expected files. Gives the status and the findings."""

    def call(events, *argv, record=None, **files):
        save([Capture.of(events, record)], "events.jsonl")
        for dag, text in files.items():
            Path(f"expected/{dag}.yaml").write_text(text)
        status, out, _ = cli(
            "verify", "events.jsonl", "--format", "json", *argv, *["--expected", "expected"] * bool(files)
        )
        return status, json.loads(out)["findings"]

    return call


def rules(result):
    status, findings = result
    return status, [f["rule"] + "?" * (f["severity"] != "error") for f in findings]


def test_the_whole_output_of_a_failure(cli):
    save([Capture.of(UNENDED, ledger(execution()))], "events.jsonl")
    checks = len(verify(Capture.open("events.jsonl")).checks)
    assert cli("verify", "events.jsonl") == (
        1,
        "failed  etl (2 runs)\n\n"
        "error [missing-end] etl.load, try 1: the run never ends: it has no COMPLETE, FAIL or ABORT event, "
        "though Airflow recorded success\n"
        f"  event:    events.jsonl:2, runId {UNENDED[1]['run']['runId']}\n\n"
        "note: No expected file applies, so events were judged by the OpenLineage specification "
        "and Airflow's ledger alone.\n"
        f"FAILED: 1 error in 3 events of 2 runs; {checks} checks: {checks - 1} passed, 1 failed; "
        "1 scenario: 1 failed\n",
        "",
    )


def test_each_argument_is_a_capture_of_its_own(cli):
    save([Capture.of(GOOD)], "a.jsonl")
    save([Capture.of(GOOD[:2])], "b.jsonl")
    save([Capture.of(GOOD[2:])], "c.jsonl")
    assert cli("verify", "a.jsonl", "a.jsonl")[0] == 0
    assert cli("verify", "b.jsonl", "c.jsonl")[0] == 1


def test_no_events_never_pass(judged):
    assert rules(judged([])) == (1, ["no-events"])
    assert judged([], "--waive", "no-events", "*", "why")[0] == 2


def test_unless_a_file_expects_silence_and_the_ledger_shows_that_the_tasks_ran(judged):
    file = "dag: etl\nruns: [{dag: etl, absent: policy}, {task: load, absent: policy}]\n"
    silenced = ledger(execution(silenced="policy"), run={"silenced": "policy"})
    assert rules(judged([], record=silenced)) == (1, ["no-events"])
    assert rules(judged([], record=silenced, etl=file)) == (0, [])
    assert "no-events" in rules(judged([], record=replace(silenced, executions=()), etl=file))[1]


def test_unreadable_input_is_status_2(cli):
    assert cli("verify", "nothing.jsonl") == (
        2,
        "",
        "lineproof: error: nothing.jsonl: no such file or folder\n",
    )


@pytest.mark.parametrize("record", [None, ledger(execution())])
class TestExpectedFolder:
    def test_a_file_is_matched(self, judged, record):
        assert rules(judged(GOOD, record=record, etl=FILE)) == (0, [])
        assert rules(judged(GOOD, record=record, etl=FILE.replace("load", "load, ends: FAIL"))) == (
            1,
            ["wrong-ending"],
        )

    def test_a_dag_without_a_file_and_a_file_without_a_dag(self, judged, record):
        status, (missing, idle) = judged(GOOD, record=record, gone="dag: gone\nruns: [{task: a}]\n")
        assert (status, missing["rule"], idle["rule"]) == (1, "no-expected-file", "unused-expected-file")
        assert missing["hint"] == "Write one with: lineproof record events.jsonl --expected expected"
        assert idle["location"] == {"file": "expected/gone.yaml", "line": 1}

    def test_a_partial_capture_notes_the_other_files(self, judged, record, cli):
        assert rules(
            judged(GOOD, "--partial", record=record, etl=FILE, gone="dag: gone\nruns: [{task: a}]\n")
        ) == (0, [])
        out = cli("verify", "events.jsonl", "--expected", "expected", "--partial")[1]
        assert "note: Not checked, for want of events: gone.yaml." in out

    def test_a_file_for_other_versions_is_skipped(self, judged, record, cli):
        old = "dag: old\nrequires: {airflow: '<3'}\nruns: [{task: a}]\n"
        assert rules(judged(GOOD, record=record, etl=FILE, old=old)) == (0, [])
        assert "skipped old (" in cli("verify", "events.jsonl", "--expected", "expected")[1]


def test_a_file_is_used_if_any_capture_answers_to_it(cli):
    for dag in ("a", "b"):
        save([Capture.of(dag_run(*task_run(dag=dag), dag=dag))], f"{dag}.jsonl")
        Path(f"expected/{dag}.yaml").write_text(FILE.replace("etl", dag))
    assert cli("verify", "a.jsonl", "b.jsonl", "--expected", "expected")[0] == 0
    assert cli("verify", "a.jsonl", "--expected", "expected")[0] == 1


def test_a_file_for_another_producers_jobs(judged):
    events = [event("START", 0, "spark"), event("COMPLETE", 1, "spark")]
    assert rules(judged(events, jobs="runs: [{job: spark}]\n")) == (0, [])
    assert rules(judged(events, jobs="runs: [{job: spark, ends: FAIL}]\n")) == (1, ["wrong-ending"])


def test_a_file_gives_the_dags_state_its_deferrals_and_its_warnings(judged):
    events = dag_run(task_event("START", 0.5), *task_run(ends="FAIL"), ends="FAIL")
    record = ledger(
        execution(state="failed"),
        state="failed",
        logs=(LogRecord("etl", "WARNING", "provider", "no effect"),),
    )
    file = "dag: etl\nruns: [{task: load, ends: FAIL}]\n"
    assert {"dag-state", "provider-warning", "repeated-start"} <= set(
        rules(judged(events, record=record, etl=file))[1]
    )
    file += "state: failed\nlogs: [{contains: no effect}]\n"
    assert rules(judged(events, record=record, etl=file)) == (1, ["repeated-start"])
    file = "dag: etl\nstate: failed\nruns: [{task: load, ends: FAIL, deferred: true}]\n"
    assert rules(judged(events, etl=file)) == (0, ["needs-ledger?"])


def test_the_checks_of_the_providers_test_operator(judged):
    def record(name):
        template = {"eventType": "START", "job": {"name": "etl.load", "namespace": name}}
        check = {
            "task_id": "check",
            "file": "dag.py",
            "line": 3,
            "event_templates": {"etl.load.event.start": template},
        }
        return ledger(execution(), scenario={"operator_checks": (json.dumps(check),)})

    assert rules(judged(GOOD, "--expected", "expected", record=record("default"))) == (0, [])
    assert rules(judged(GOOD, record=record("other"))) == (1, ["field-mismatch"])


class TestWaivers:
    def test_a_waiver_covers_one_rule_for_one_job(self, judged):
        assert rules(judged(UNENDED, "--waive", "missing-end", "etl.load", "why")) == (0, [])
        assert rules(judged(UNENDED, "--waive", "missing-end", "etl.*", "why")) == (0, [])
        for rule, job in (("missing-end", "etl"), ("missing-start", "etl.load")):
            assert rules(judged(UNENDED, "--waive", rule, job, "why")) == (
                1,
                ["missing-end", "unused-waiver"],
            )

    @pytest.mark.parametrize(
        ("waiver", "message"),
        [
            (("missing_end", "a", "why"), "there is no rule 'missing_end'. Did you mean 'missing-end'?"),
            (("missing-end", "a", " "), "the waiver of missing-end for a needs a reason"),
        ],
    )
    def test_a_bad_waiver_is_refused(self, judged, waiver, message):
        assert judged(GOOD, "--waive", *waiver) == (
            2,
            [{"rule": "unusable-input", "severity": "error", "message": message}],
        )

    def test_in_an_expected_file(self, judged):
        waiver = "waivers: [{rule: missing-end, task: load, reason: why}]\n"
        assert rules(judged(UNENDED, etl=UNENDED_FILE + waiver)) == (0, [])
        status, [finding] = judged(GOOD, etl=FILE + waiver)
        assert (status, finding["location"]["line"]) == (1, 3)
        assert finding["message"] == "the waiver of missing-end for etl.load waives nothing"

    def test_a_files_waiver_does_not_reach_another_scenario(self, judged):
        other = dag_run(task_event("START", 1, dag="other"), dag="other")
        waiver = "waivers: [{rule: missing-end, job: '*', reason: why}]\n"
        _, [finding] = judged(
            UNENDED + other, etl=UNENDED_FILE + waiver, other=UNENDED_FILE.replace("etl", "other")
        )
        assert finding["job"] == "other.load"

    def test_in_the_settings(self, judged):
        Path("pyproject.toml").write_text(
            '[[tool.lineproof.waivers]]\nrule = "missing-end"\njob = "etl.load"\nreason = "why"\n'
        )
        assert rules(judged(UNENDED)) == (0, [])
        assert judged(GOOD)[1][0]["location"] == {"file": "pyproject.toml", "line": 4}
        assert rules(judged(GOOD)) == (1, ["unused-waiver"])
        assert rules(judged(dag_run())) == (0, ["unused-waiver?"])
        Path("pyproject.toml").write_text(
            '[[tool.lineproof.waivers]]\nrule = "missing-end"\njob = "etl.load"\n'
        )
        assert judged(GOOD)[1][0]["message"] == (
            "pyproject.toml:3: a waiver takes rule, job and reason, each a string. This has rule, job"
        )

    def test_scenario_by_scenario_a_waiver_is_unused_only_if_no_scenario_needs_it(self):
        Path("pyproject.toml").write_text(
            '[tool.lineproof]\nwaivers = [{rule = "missing-end", job = "etl.load", reason = "why"}]'
        )
        options = replace(options_from(load_settings()), partial=True)
        needing, other = verify(Capture.of(UNENDED), (), options), verify(Capture.of(GOOD), (), options)
        assert (needing + other).findings == conclude(needing + other, options, whole=True).findings == ()
        assert [finding.rule for finding in conclude(other, options, whole=True).findings] == [
            "unused-waiver"
        ]
        assert conclude(other, options, whole=False).ok
        assert not conclude(other, Options(waivers=(WaiverRule("missing-end", "a", "why"),)), whole=False).ok


class TestKnownBugs:
    def bug(self, versions):
        return f"known_bugs: [{{rule: missing-end, task: load, provider: '{versions}', reason: loses it}}]\n"

    def test_inside_its_range_it_is_a_warning(self, judged):
        assert rules(judged(UNENDED, etl=UNENDED_FILE + self.bug("<3"))) == (0, ["missing-end?"])

    def test_outside_its_range_it_excuses_nothing(self, judged):
        assert rules(judged(UNENDED, etl=UNENDED_FILE + self.bug("<2"))) == (1, ["missing-end"])

    def test_it_fails_when_the_bug_goes_away(self, judged):
        status, [finding] = judged(GOOD, etl=FILE + self.bug("<3"))
        assert (status, finding["rule"]) == (1, "known-bug-fixed")
        assert (
            finding["message"]
            == "the known bug (missing-end for etl.load) no longer occurs: loses it (provider <3)"
        )

    def test_a_path_narrows_it(self, judged):
        file = "dag: etl\nruns: [{task: load, start: {job.namespace: a, producer: b}}]\n"
        bug = "known_bugs: [{rule: field-mismatch, path: job, provider: '<3', reason: why}]\n"
        found = {f["path"]: f["severity"] for f in judged(GOOD, etl=file + bug)[1]}
        assert found == {"job.namespace": "warning", "producer": "error"}


def test_twins_in_a_merged_capture_get_the_verdicts_they_had_alone():
    Path("expected/etl.yaml").write_text(FILE + "loop_facts: both\n")
    files = load(Path("expected"), airflow="3.4.1", provider="2.21.0")
    name, first = "etl[loop-facts]", ledger(execution())
    twin = replace(
        first,
        scenarios=(replace(first.scenarios[0], name=name, dag_run_id="twin", enriched=True),),
        dag_runs=(replace(first.dag_runs[0], scenario=name, dag_run_id="twin"),),
        executions=(execution(dag_run="twin"),),
    )
    captures = [Capture.of(GOOD, first), Capture.of(dag_run(dag_run="twin", run="twin"), twin)]
    save(captures, "all.jsonl")
    alone, merged = (
        verify(captures[0], files) + verify(captures[1], files),
        verify(Capture.open("all.jsonl"), files),
    )
    assert (merged.scenarios, merged.findings) == (alone.scenarios, alone.findings)
    assert [(s.status, s.enriched) for s in merged.scenarios] == [("passed", False), ("failed", True)]


def test_on_github_findings_are_annotations_and_json_stays_alone(cli, monkeypatch):
    save([Capture.of(UNENDED)], "events.jsonl")
    assert "::error" not in cli("verify", "events.jsonl")[1]
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    assert "\n::error title=lineproof%3A missing-end::etl.load" in cli("verify", "events.jsonl")[1]
    _, out, err = cli("verify", "events.jsonl", "--format", "json")
    assert not json.loads(out)["ok"] and err.startswith("::error ")


def test_a_bare_verify_imports_nothing_heavy():
    save([Capture.of(GOOD)], "events.jsonl")
    script = "import sys, lineproof.cli; lineproof.cli.main(['verify', 'events.jsonl']); print(*sys.modules)"
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "PASSED" in out
    assert not {"airflow", "openlineage", "jinja2", "jsonschema", "rich", "yaml"} & set(out.split())


def test_each_rule_has_a_paragraph_in_the_docs():
    manual = (Path(__file__).parents[2] / "docs/rules.md").read_text()
    assert sorted(re.findall(r"^\*\*`([\w-]+)`\*\*", manual, re.MULTILINE)) == sorted(
        [*RULES, "unusable-input"]
    )
