import json
import os
import pty
import subprocess
import sys
from dataclasses import replace

import pytest

from lineproof.model.findings import CheckOutcome, Finding, Location, ScenarioVerdict, Verdict
from lineproof.output.text.data import verdict_json
from lineproof.output.text.github import github_annotations
from lineproof.output.text.text import findings_text, scenario_line, summary

MISMATCH = Finding(
    "field-mismatch",
    "the value differs",
    scenario="etl",
    job="etl.load",
    run_id="01",
    run="etl.load, iteration 2, map index 1, try 3",
    event_type="START",
    path="run.facets.airflow.task.retries",
    expected="2",
    actual="100%",
    location=Location("expected/etl.yaml", 7),
    event=Location("events.jsonl", 12),
)


def test_a_finding_shows_the_run_the_path_both_values_and_both_places():
    assert findings_text([MISMATCH]) == (
        "error [field-mismatch] etl.load, iteration 2, map index 1, try 3: the value differs\n"
        "  path:     run.facets.airflow.task.retries of START\n"
        "  expected: 2\n"
        "  actual:   100%\n"
        "  file:     expected/etl.yaml:7\n"
        "  event:    events.jsonl:12, runId 01"
    )


def test_errors_come_last_and_a_log_is_set_off():
    failed = Finding(
        "dag-state", "it failed", scenario="etl[loop-facts]", job="etl", detail="log:\nboom", hint="Fix it."
    )
    unchecked = Finding("not-emitted", "not emitted by this provider", "unchecked", "etl", path="a.b")
    assert findings_text([failed, Finding("w", "hm", "warning"), unchecked, unchecked]) == (
        "unchecked [not-emitted] etl: not emitted by this provider\n"
        "  a.b (2 times)\n\n"
        "warning [w] hm\n\n"
        "error [dag-state] etl: it failed\n"
        "  scenario: etl[loop-facts]\n"
        "  hint:     Fix it.\n"
        "  | log:\n"
        "  | boom"
    )


def test_ten_thousand_findings_with_one_cause_are_one_and_json_keeps_them_all():
    many = [Finding("missing-end", "never ends", job=f"job{n % 5}", run=f"run {n}") for n in range(10_000)]
    assert findings_text(many) == (
        "error [missing-end] run 0: never ends\n"
        "  covers:   10,000 runs\n"
        "            run 0\n"
        "            run 1\n"
        "            run 2\n"
        "            run 3\n"
        "            and 9,996 more (-v lists them)"
    )
    assert findings_text(many, verbose=True).endswith("\n            run 9999")
    document = json.loads(verdict_json(Verdict(tuple(many))))
    assert (len(document["findings"]), document["findings"][-1]["run"]) == (10_000, "run 9999")


def test_many_causes_of_one_kind_are_counted():
    many = [Finding("wrong-time", f"{n} s late", job=f"job{n % 5}", run=f"run {n}") for n in range(100)]
    text = findings_text(many)
    assert (text.count("late"), findings_text(many, verbose=True).count("late")) == (10, 100)
    assert text.endswith("and 90 more like these, in job0, job1, job2 and 2 more (-v lists them)")


def test_one_changed_host_is_one_finding():
    host = replace(MISMATCH, message="namespace differs", expected='"pg://a"', actual='"pg://b"', run_id=None)
    found = [
        replace(
            host,
            run=f"etl.{task}",
            event_type=kind,
            path=f"{side}[0].namespace",
            location=Location("etl.yaml", line),
            event=Location("e.jsonl", line),
        )
        for task, side, line in (("read", "inputs", 3), ("load", "outputs", 8))
        for kind in ("START", "COMPLETE")
    ]
    assert findings_text(found) == (
        "error [field-mismatch] etl.read: namespace differs\n"
        "  path:     inputs[0].namespace\n"
        "            outputs[0].namespace\n"
        '  expected: "pg://a"\n'
        '  actual:   "pg://b"\n'
        "  file:     etl.yaml:3\n"
        "            etl.yaml:8\n"
        "  event:    e.jsonl:3\n"
        "  covers:   4 events of 2 runs\n"
        "            etl.read (START, COMPLETE)\n"
        "            etl.load (START, COMPLETE)"
    )


@pytest.mark.parametrize(
    "change", [{"actual": "3"}, {"expected": "3"}, {"path": "job.retries"}, {"rule": "x"}]
)
def test_another_cause_is_another_finding(change):
    assert findings_text([MISMATCH, replace(MISMATCH, **change)]).count("error [") == 2


def test_what_does_not_fail_is_counted_unless_it_is_asked_for():
    found = [Finding("not-emitted", "not emitted", "unchecked", path=f"a.b{n}") for n in range(30)]
    found += [Finding("w", f"odd {n}", "warning", job="etl", hint="A known bug.") for n in range(9)]
    assert findings_text(found) == (
        "unchecked [not-emitted] not emitted (and 29 more)\n"
        "  -v lists all 30 unchecked findings\n\n"
        "warning [w] etl: odd 0 (and 8 more)\n"
        "  A known bug.\n"
        "  -v lists all 9 warnings"
    )
    for full in (findings_text(found, verbose=True), findings_text(found, strict=True)):
        assert "a.b29" in full and "odd 8" in full


def test_every_line_of_an_expected_file_gets_its_say():
    each = [Finding("field-mismatch", "differs", run="r", location=Location("f", n)) for n in range(50)]
    assert findings_text(each).count("differs") == 50


def test_an_events_text_stays_text():
    nasty = "\x1b[2J[red]x\r\n::error::y ##[error]z\u202e"
    finding = Finding("rule", nasty, job=nasty, actual=nasty, detail=nasty)
    text = findings_text([finding])
    assert "actual:   \\x1b[2J[red]x\\r\\n::error::y ##\\[error]z\\u202e" in text
    assert not any(line.strip().startswith("::") or not line.isprintable() for line in text.split("\n"))
    [annotation] = github_annotations([finding])
    assert annotation.isprintable()


def test_the_summary():
    scenarios = (
        ScenarioVerdict("a", "passed", runs=1, enriched=True, stubbed=("a.call",)),
        ScenarioVerdict("b", "skipped", "needs 3.4"),
    )
    unchecked = Finding("not-emitted", "", "unchecked")
    checks = tuple(CheckOutcome("c", s) for s in ("passed", "passed", "failed", "waived", "unchecked"))
    verdict = Verdict((MISMATCH, unchecked), scenarios, 2000, 1, ("Mind this.",), (MISMATCH,), checks)
    assert summary(verdict) == (
        "note: Mind this.\n"
        "FAILED: 1 error, 1 waived in 2,000 events of 1 run; "
        "5 checks: 2 passed, 1 failed, 1 waived, 1 not evaluated; "
        "2 scenarios: 1 passed, 1 skipped"
    )
    assert [scenario_line(scenario) for scenario in scenarios] == [
        "passed  a (1 run, events enriched by the loop-facts add-on, stubbed: a.call)",
        "skipped b (needs 3.4)",
    ]


def test_json_holds_what_the_text_does():
    document = json.loads(verdict_json(Verdict((MISMATCH,))))
    [finding] = document["findings"]
    assert (document["ok"], finding["rule"], finding["severity"]) == (False, "field-mismatch", "error")
    assert finding["location"] == {"file": "expected/etl.yaml", "line": 7}
    assert "hint" not in finding


def test_an_annotation_is_on_the_expected_files_line_from_the_repositorys_root(tmp_path, monkeypatch):
    (tmp_path / "a,b").mkdir()
    monkeypatch.chdir(tmp_path / "a,b")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    [annotation] = github_annotations([MISMATCH, Finding("not-emitted", "", "unchecked")])
    assert annotation.startswith(
        "::error file=a%2Cb/expected/etl.yaml,line=7,title=lineproof%3A field-mismatch::"
        "etl.load, iteration 2, map index 1, try 3: the value differs%0A"
    )
    assert "actual:   100%25%0A" in annotation


def test_progress_shows_on_a_terminal_only():
    script = (
        "from lineproof.output.text.progress import progress\n"
        "with progress('Running', 2) as advance: advance(); print('result')"
    )
    command, env = [sys.executable, "-c", script], {**os.environ, "TERM": "xterm"}
    assert subprocess.run(command, capture_output=True, env=env, check=True).stderr == b""
    screen, terminal = pty.openpty()
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, env=env, check=True)
    shown = os.read(screen, 1 << 16)
    os.close(screen), os.close(terminal)
    assert done.stdout == b"result\n"
    assert b"Running" in shown and b"1/2" in shown


def test_a_lost_ending_is_shown_once_with_the_line_that_expects_it():
    run = {"job": "etl.load", "run": "etl.load, try 1", "run_id": "01"}
    lost = Finding("missing-end", "the run never ends", **run)
    unmet = Finding("wrong-ending", "it should", expected="FAIL", location=Location("etl.yaml", 4), **run)
    assert findings_text([unmet, lost]) == (
        "error [missing-end] etl.load, try 1: the run never ends\n  file:     etl.yaml:4"
    )
    assert findings_text([replace(unmet, run_id="02"), lost]).count("error [") == 2
    assert "error [wrong-ending]" in findings_text([unmet, replace(lost, severity="warning")])
