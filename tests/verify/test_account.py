"""Each check has one outcome, and a wrong expectation never passes unseen."""

import json
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from lineproof.captures import Capture, save, separate
from lineproof.model.errors import LineproofError
from lineproof.model.findings import OTHER_JOBS
from lineproof.model.ledger import LogRecord
from lineproof.rules.waivers import WaiverRule
from lineproof.verify import Options, verify_all
from support.airflow_events import dag_run, event, execution, facet, ledger, task_event, task_run

GOOD = dag_run(*task_run())
FILE = "dag: etl\nruns: [{task: load}]\n"


def checked(events, record=None, *, files=None, **options):
    """Verify events by a folder of these files, by name."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in (files or {}).items():
            (folder / file).write_text(text if isinstance(text, str) else yaml.safe_dump(text))
        expected = None if files is None else folder
        captures = [events if isinstance(events, Capture) else Capture.of(events, record)]
        verdict = verify_all(captures, expected, Options(expected_folder=expected, **options))
    failed = {check.scenario for check in verdict.checks if check.status == "failed"}
    assert verdict.ok == (not failed)
    assert failed - {None} == {one.name for one in verdict.scenarios if one.status == "failed"}
    return verdict


def rules(verdict):
    return sorted({f.rule + "?" * (f.severity != "error") for f in verdict.findings})


def operator(template, **more):
    return json.dumps({"dag_id": "etl", "file": "etl.py", "event_templates": template, **more})


WRONG = {"job.namespace": "wrong"}
LOAD = {"task": "load"}
# Where it goes, the expectation, the rule and job that waive it, and whether it needs a ledger.
PLANTS = [
    ("load", {"start": WRONG}, "field-mismatch etl.load", False),
    ("load", {"end": {"run.facets.airflow.task.task_id": None}}, "field-mismatch etl.load", False),
    (
        "load",
        {"complete": {"inputs": "{{ result | select('none') | list }}"}},
        "field-mismatch etl.load",
        False,
    ),
    ("load", {"ends": "FAIL"}, "wrong-ending etl.load", False),
    ("load", {"count": 2}, "missing-run etl.load", False),
    ("load", {"counts": {"START": 2}}, "event-count etl.load", False),
    ("load", {"deferred": True}, "execution-mismatch etl.load", True),
    ("load", {"start": {"job.name": "{{ execution.state }}"}}, "field-mismatch etl.load", True),
    ("top", {"all_tasks": {"every_event": WRONG}}, "field-mismatch etl.*", False),
    ("top", {"all_dags": {"end": WRONG}}, "field-mismatch etl", False),
    ("top", {"state": "failed"}, None, False),
    ("_shared", {"all_runs": {"start": WRONG}}, "field-mismatch *", False),
    ("runs", {"task": "gone"}, "missing-run etl.gone", False),
    ("runs", {"task": "laod", "count": 0}, "no-such-task etl.laod", False),
    ("runs", {"task": "laod", "count": "<=1"}, "no-such-task etl.laod", False),
    ("runs", {"task": "laod", "never_runs": "x"}, None, False),
    ("runs", {"task": "quiet", "absent": "x"}, "execution-mismatch etl.quiet", True),
    ("runs", {"dag": "etl", "start": {"job.name": "{{ execution.state }}"}}, "field-mismatch etl", True),
    ("events", {**LOAD, "type": "START", "match": WRONG}, "field-mismatch etl.load", False),
    ("events", {**LOAD, "type": "COMPLETE", "absent": "x"}, "event-count etl.load", False),
    ("events", {"task": "laod", "type": "FAIL", "absent": "x"}, "no-such-task etl.laod", False),
    ("bindings", {"runs": {"task": "other"}, "ends_before": LOAD}, None, False),
    ("logs", {"contains": "never logged"}, "log-mismatch etl", True),
    ("logs", {"contains": "logged", "count": 0}, "log-mismatch etl", True),
    ("logs", {"contains": "x", "task": "laod", "count": 0}, "no-such-task etl.laod", True),
]
HOLDS, FAILS = {"airflow": ">=3"}, {"airflow": "<3"}


@st.composite
def worlds(draw):
    """A capture and a file that fits it, under some mix of waivers, conditions, operators and ledgers."""
    events = dag_run(*task_run(), *task_run(task="other", at=3), task_event("START", 5, "open"))
    events[0]["job"]["facets"]["airflow"] = facet(tasks={t: {} for t in ("load", "other", "open", "quiet")})
    events[2]["inputs"] = []
    runs = [dict(LOAD), {"task": "other"}, {"task": "open", "ends": "never"}]
    file, waivers, scenario = {"dag": "etl", "runs": runs, "waivers": [], "known_bugs": []}, [], {}

    def excuse(rule, job):
        way = draw(st.sampled_from(["waivers", "known_bugs", "option"]))
        if way == "option":
            waivers.append(WaiverRule(rule, job, "noise"))
        else:
            file[way].append(
                {"rule": rule, "job": job, "reason": "noise", **(HOLDS if way != "waivers" else {})}
            )

    kind = draw(st.sampled_from(["none", "whole", "aborted"]))
    if kind == "aborted":
        scenario["aborted"] = "timed out"
        excuse("scenario-aborted", "etl")
    else:
        excuse("missing-end", "etl.open")
    if draw(st.booleans()):
        runs[1]["start"] = {"job.name": "noise"}
        excuse("field-mismatch", "etl.other")
    if draw(st.booleans()):
        file["requires"] = HOLDS
    if draw(st.booleans()):
        runs.append({"task": "elsewhere", "when": FAILS})
    if draw(st.booleans()):
        file["not_emitted"] = [{"fields": ["run.facets.future", "job.namespace"]}]
    if draw(st.booleans()):
        scenario["operator_checks"] = (operator({"etl.load.event.start": {"job": {"name": "etl.load"}}}),)
    file["closed"] = draw(st.booleans())
    executions = [execution(), execution("other", at=3), execution("open", at=5)]
    executions.append(execution("quiet", "skipped", executed=False))
    logs = (LogRecord("etl", "INFO", "provider", "logged"),)
    record = None if kind == "none" else ledger(*executions, scenario=scenario, logs=logs)
    options = {"waivers": tuple(waivers), "partial": draw(st.booleans())}
    return events, record, {key: value for key, value in file.items() if value != []}, options


@pytest.mark.parametrize("plant", PLANTS)
@settings(max_examples=15)
@given(world=worlds(), how=st.sampled_from(["plain", "conditional", "waived"]))
def test_a_wrong_expectation_never_passes_unless_that_check_was_waived(world, plant, how):
    (events, record, file, options), (where, wrong, waiver, needs_ledger) = world, plant
    files = {"etl.yaml": file}
    before = checked(events, record, files=files, **options)
    assert before.ok, before.failures
    condition = {"when": HOLDS} if how == "conditional" else {}
    if where == "_shared":
        files["_shared.yaml"] = wrong
    elif where in ("top", "load"):
        (file if where == "top" else file["runs"][0]).update(wrong, **(condition if where == "load" else {}))
    else:
        file.setdefault(where, []).append({**wrong, **condition})
    undecidable = needs_ledger and record is None
    waived = how == "waived" and waiver and not undecidable
    if waived:
        options["waivers"] += (WaiverRule(*waiver.split(), "planted"),)
    if "all_dags" in wrong and not file["closed"]:
        with pytest.raises(LineproofError, match="there is none for it"):
            checked(events, record, files=files, **options)
        return
    verdict = checked(events, record, files=files, **options)
    if waived:
        assert verdict.ok, verdict.failures
        assert "planted" in {check.reason for check in verdict.checks if check.status == "waived"}
    elif undecidable and verdict.ok:
        unchecked = [Counter(c.status for c in one.checks)["unchecked"] for one in (before, verdict)]
        assert unchecked[1] > unchecked[0]
        assert not checked(events, record, files=files, strict=True, **options).ok
    else:
        assert verdict.exit_status == 1


def test_a_waiver_of_the_abort_does_not_hide_how_the_dag_run_ended():
    record = ledger(execution(), scenario={"aborted": "a step failed"})
    waivers = (WaiverRule("scenario-aborted", "etl", "noise"),)
    verdict = checked(GOOD, record, files={"etl.yaml": FILE + "state: failed"}, waivers=waivers)
    assert rules(verdict) == ["dag-state"]


class TestNothingChecked:
    def test_an_empty_folder(self):
        assert rules(checked([event("START", 0), event("COMPLETE", 1)], files={})) == ["nothing-checked"]

    @pytest.mark.parametrize("record", [None, ledger(execution())])
    def test_only_skipped_files(self, record):
        [found] = checked(GOOD, record, files={"etl.yaml": FILE + "requires: {airflow: '3.41'}"}).findings
        assert found.message == (
            "every scenario was skipped, so nothing was checked. "
            "etl: needs Airflow 3.41, and this is Airflow 3.4.1 and provider 2.21.0"
        )

    def test_partial_with_no_file_that_applies(self):
        spark = [event("START", 0), event("COMPLETE", 1)]
        assert rules(checked(spark, files={"etl.yaml": FILE}, partial=True)) == ["nothing-checked"]

    def test_a_dag_run_with_no_task(self):
        assert rules(checked(dag_run(), ledger())) == ["no-task-ran"]


class TestStrict:
    SKIPPED = "dag: old\nrequires: {airflow: '<3'}"

    def test_a_clean_run_passes(self):
        assert checked(GOOD, ledger(execution()), files={"etl.yaml": FILE}, strict=True).ok

    @pytest.mark.parametrize(
        "files",
        [
            {"etl.yaml": FILE, "old.yaml": SKIPPED},
            {"etl.yaml": "dag: etl\nruns: [{task: load, deferred: false}]"},
            {"etl.yaml": FILE + "all_tasks: {fail: {job.name: x}}"},
            {"etl.yaml": FILE, "_shared.yaml": "all_tasks: {fail: {job.name: x}}"},
        ],
    )
    def test_it_fails_a_check_that_was_not_evaluated(self, files):
        lenient = checked(GOOD, files=files)
        assert lenient.ok and "unchecked" in {check.status for check in lenient.checks}
        assert checked(GOOD, files=files, strict=True).exit_status == 1

    def test_it_fails_a_warning_unless_that_is_waived(self):
        late = [event("START", 0), event("COMPLETE", 1), event("OTHER", 2)]
        assert (checked(late).ok, checked(late, strict=True).ok) == (True, False)
        assert checked(late, strict=True, waivers=(WaiverRule("event-after-end", "*", "why"),)).ok


class TestAborted:
    RECORD = ledger(execution(state="running"), state="running", scenario={"aborted": "timed out"})
    EVENTS = dag_run(task_event("START", 1))[:2]

    def test_it_is_one_finding_and_the_file_is_not_evaluated(self):
        for events in (self.EVENTS, []):
            verdict = checked(events, self.RECORD, files={"etl.yaml": FILE})
            assert [finding.rule for finding in verdict.findings] == ["scenario-aborted"]
            assert ("runs: etl.load", "unchecked") in {(c.name, c.status) for c in verdict.checks}

    def test_a_waiver_does_not_cover_the_file_or_an_empty_capture(self):
        waivers = (WaiverRule("scenario-aborted", "etl", "slow"),)
        assert "wrong-ending" in rules(
            checked(self.EVENTS, self.RECORD, files={"etl.yaml": FILE}, waivers=waivers)
        )
        assert rules(checked([], self.RECORD, waivers=waivers)) == ["no-events"]


TEMPLATE = {"eventType": "START", "job": {"name": "etl.load", "namespace": "default"}}


class TestTestOperator:
    def verdict(self, flat, **more):
        check = operator({"etl.load.event.start": TEMPLATE}, **more)
        record = ledger(execution(), scenario={"operator_checks": (check,)})
        return checked(GOOD, record, files={"etl.json": json.dumps([flat])})

    def test_a_flat_file_beside_it_is_checked_too(self):
        assert self.verdict(TEMPLATE).ok
        assert rules(self.verdict({**TEMPLATE, "producer": "other"})) == ["field-mismatch"]

    def test_an_unknown_argument_is_an_error(self):
        assert rules(self.verdict(TEMPLATE, unknown_arguments=["new"])) == ["unsupported-operator"]


def test_a_ledger_from_another_run_is_named_once():
    verdict = checked(GOOD, ledger(execution(dag="other"), dag="other"), files={"etl.yaml": FILE})
    assert [finding.message for finding in verdict.findings] == [
        "the ledger is from another run: "
        "it records 'manual' of 'other', and the events are of 'manual' of 'etl'"
    ]
    assert [one.status for one in verdict.scenarios] == ["failed"]


def test_another_producers_faults_have_a_scenario_of_their_own():
    verdict = checked([*GOOD, event("START", 0, "spark")], files={"etl.yaml": FILE})
    assert [(one.name, one.status) for one in verdict.scenarios] == [
        ("etl", "passed"),
        (OTHER_JOBS, "failed"),
    ]


def test_a_task_that_never_ran_has_no_events():
    record = ledger(execution(state="upstream_failed", executed=False))
    assert rules(checked(GOOD, record)) == ["run-without-execution"]


def test_the_ledger_decides_whether_a_deferrable_task_may_start_twice():
    more = {"operator": {"deferrable": True}}
    events = dag_run(task_event("START", 0.5, **more), *task_run(**more))
    assert rules(checked(events, ledger(execution()))) == ["repeated-start"]
    assert checked(events, ledger(execution(deferrals=1))).ok and checked(events).ok


NAMED = {
    "a.yaml": "dag: etl\nscenario: a\nruns: [{task: load}]",
    "b.yaml": "dag: etl\nscenario: b\nruns: [{task: load, ends: FAIL}]",
}


class TestNamedScenarios:
    def capture(self, name, ends, at):
        record = ledger(execution(state="failed" if ends == "FAIL" else "success", at=at))
        record = replace(
            record,
            scenarios=(replace(record.scenarios[0], name=name),),
            dag_runs=(replace(record.dag_runs[0], scenario=name),),
        )
        events = dag_run(*task_run(at=at, ends=ends))
        for one in events:
            one["eventTime"] = one["eventTime"].replace("+00:00", f".{at}+00:00")
        return Capture.of(events, record)

    def test_with_the_same_runids_they_stay_apart_in_a_merged_capture(self, tmp_path):
        path = tmp_path / "all.jsonl"
        save(
            [self.capture("etl[a]", "COMPLETE", 1), self.capture("etl[b]", "FAIL", 2)], tmp_path / "ab.jsonl"
        )
        save([Capture.open(tmp_path / "ab.jsonl"), self.capture("etl", "COMPLETE", 3)], path)
        path.write_text("".join(reversed(path.read_text().splitlines(keepends=True))))
        files = {**NAMED, "etl.yaml": FILE}
        verdict = checked(Capture.open(path), files=files)
        assert (verdict.findings, verdict.events, len(verdict.scenarios)) == ((), 12, 3)
        assert [part.run(task="load").ends for part in separate(Capture.open(path))] == [
            "COMPLETE",
            "FAIL",
            "COMPLETE",
        ]
        wrong = checked(Capture.open(path), files={**files, "b.yaml": FILE + "scenario: b"})
        assert [(f.rule, f.scenario, f.event.line) for f in wrong.findings] == [("wrong-ending", "etl[b]", 6)]

    def test_one_that_is_missing_fails(self):
        verdict = checked(self.capture("etl[a]", "COMPLETE", 1), files=NAMED)
        assert [(f.rule, f.scenario) for f in verdict.findings] == [("unused-expected-file", "etl[b]")]

    def test_without_a_ledger_only_a_single_one_can_be_chosen(self):
        assert rules(checked(GOOD, files=NAMED)) == ["not-evaluated"]
        assert rules(checked(GOOD, files={"b.yaml": NAMED["b.yaml"]})) == ["wrong-ending"]


def test_waiving_a_shared_runid_hides_no_other_fault_of_its_runs():
    def events(ends):
        return dag_run(*task_run(instance={"map_index": 0}), *task_run(3, ends, instance={"map_index": 1}))

    record = ledger(execution(map_index=0), execution(map_index=1, at=3))
    waivers = (WaiverRule("runid-reused", "etl.load", "old provider"),)
    assert checked(events("COMPLETE"), record, waivers=waivers).ok
    assert rules(checked(events("FAIL"), record, waivers=waivers)) == ["wrong-outcome"]
    assert rules(checked(events("RUNNING"), record, waivers=waivers)) == ["missing-end"]


def test_a_twin_that_is_not_in_the_capture_is_listed_as_skipped():
    files = {"etl.yaml": FILE + "loop_facts: both"}
    verdict = checked(GOOD, ledger(execution()), files=files)
    assert {one.name: one.status for one in verdict.scenarios} == {
        "etl": "passed",
        "etl[loop-facts]": "skipped",
    }
    assert not checked(GOOD, ledger(execution()), files=files, strict=True).ok
