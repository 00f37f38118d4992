import json

from lineproof.model.findings import Finding, Location, ScenarioVerdict, Verdict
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


def test_ten_thousand_findings_of_one_kind_are_summarised():
    many = [Finding("missing-end", "never ends", job=f"job{n % 5}", run=f"run {n}") for n in range(10_000)]
    text = findings_text([*many, MISMATCH])
    assert text.count("never ends") == 10
    assert "retries" in text
    assert text.endswith(
        "error [missing-end] and 9,990 more like these, in job0, job1, job2 and 2 other jobs"
    )
    document = json.loads(verdict_json(Verdict(tuple(many))))
    assert (len(document["findings"]), document["findings"][-1]["omitted"]) == (11, 9990)
    assert document["counts"] == {"missing-end": 10_000}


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
        ScenarioVerdict("a", "passed", runs=1, enriched=True),
        ScenarioVerdict("b", "skipped", "needs 3.4"),
    )
    unchecked = Finding("not-emitted", "", "unchecked")
    verdict = Verdict((MISMATCH, unchecked), scenarios, 2000, 1, ("Mind this.",), (MISMATCH,))
    assert summary(verdict) == (
        "note: Mind this.\n"
        "FAILED: 1 error, 1 check could not run, 1 waived in 2,000 events of 1 run; "
        "2 scenarios: 1 passed, 1 skipped"
    )
    assert [scenario_line(scenario) for scenario in scenarios] == [
        "passed  a (1 run, events enriched by the loop-facts add-on)",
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
