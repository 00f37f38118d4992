from dataclasses import replace
from pathlib import Path

import pytest

from lineproof.captures import Capture
from lineproof.model.findings import Finding
from lineproof.model.ledger import ScenarioRecord
from lineproof.model.upstream import BUGS, RunVersions
from lineproof.rules.evidence import Evidence
from lineproof.rules.upstream import suite_mistake
from support.airflow_events import (
    broken,
    dag_event,
    dag_run,
    event,
    execution,
    facet,
    findings,
    ledger,
    run_id,
    said,
    task_event,
    task_run,
    warned,
)


def test_the_docs_list_each_bug_with_its_fix_and_link():
    rows = (Path(__file__).parents[2] / "docs/rules.md").read_text().splitlines()
    for bug in BUGS.values():
        [row] = [row for row in rows if row.startswith(f"| {bug.symptom} | `{bug.rule}` |")]
        assert str(bug.fixed or "none yet") in row and (bug.link or "") in row


def test_a_match_names_the_bug_and_the_release_that_fixes_it():
    [found] = findings(dag_run(task_event("START", 1)), ledger(execution(state="skipped"), airflow="2.11.2"))
    assert (found.severity, found.hint) == (
        "warning",
        "A known bug: a task that skips itself never ends. Fixed in Airflow 3.1.8 with provider 2.10: "
        "https://github.com/apache/airflow/pull/61863",
    )


def test_unknown_versions_excuse_nothing():
    assert not any(bug.affects(RunVersions()) for bug in BUGS.values() if bug.fixed)


PRE_EXECUTE = 'File "baseoperator.py", line 9, in pre_execute\nValueError'
CASES = {
    "skip_if": (dag_run(), {}, execution(state="skipped"), "execution-without-run"),
    "pre_execute fails": (
        dag_run(task_event("FAIL", 2)),
        {},
        execution(state="failed", log=PRE_EXECUTE),
        "missing-start",
    ),
    "marked DAG run": ([dag_event("START", 0), *task_run()], {"marked": True}, execution(), "missing-end"),
}


@pytest.mark.parametrize(("events", "run", "record", "rule"), CASES.values(), ids=CASES)
def test_a_bug_of_airflow_2_is_an_error_on_airflow_3(events, run, record, rule):
    assert warned(events, ledger(record, run=run, airflow="2.11.2")) == [rule]
    assert broken(events, ledger(record, run=run)) == {rule}


def test_airflow_2_excuses_only_its_bugs():
    assert broken(dag_run(), ledger(execution(), airflow="2.11.2")) == {"execution-without-run"}
    assert broken(CASES["marked DAG run"][0], ledger(execution(), airflow="2.11.2")) == {"missing-end"}


def test_on_airflow_3_a_killed_task_ends_only_if_it_is_retried_or_its_worker_died():
    events, killed = dag_run(task_event("START", 1)), execution(state="failed", killed="task")
    assert warned(events, ledger(killed)) == ["missing-end"]
    assert broken(events, ledger(killed, airflow="2.11.2")) == {"missing-end"}
    assert broken(events, ledger(replace(killed, killed="worker"))) == {"missing-end"}
    retry = task_run(at=5, run="retry", instance={"try_number": 2})
    assert broken(events + retry, ledger(killed, execution(try_number=2, at=5))) == {"missing-end"}


def test_a_dag_run_that_is_marked_after_its_end_ends_twice():
    events = [*dag_run(*task_run(), ends="FAIL"), dag_event("COMPLETE", 25)]
    assert said(events, ledger(execution(), run={"marked": True})) == []
    assert "repeated-end" in broken(events, ledger(execution()))


def test_a_bug_that_an_upgrade_fixes_stays_an_error():
    tasks = [e for i in (0, 1) for e in task_run(at=1 + 2 * i, instance={"map_index": i})]
    record = ledger(execution(map_index=0), execution(map_index=1, at=3), airflow="2.10.5")
    [found] = findings(dag_run(*tasks), replace(record, provider="1.14.0"))
    assert found.severity == "error" and "Fixed in provider 2.0" in found.hint


class TestRunCycle:
    def job(self, kind, at, processing):
        data = event(kind, at)
        data["job"]["facets"]["jobType"] = facet(processingType=processing, integration="FLINK")
        return data

    def test_other_may_come_before_start_and_running_may_not(self):
        assert said([event("OTHER", 0), event("START", 1), event("COMPLETE", 2)]) == []
        assert broken([event("RUNNING", 0), event("START", 1), event("COMPLETE", 2)]) == {"time-order"}

    @pytest.mark.parametrize("processing", ["STREAMING", "SERVICE"])
    def test_a_continuous_job_needs_no_start_and_no_end(self, processing):
        assert said([self.job("START", 0, processing), self.job("RUNNING", 1, processing)]) == []
        assert said([self.job("RUNNING", 0, processing), self.job("RUNNING", 1, processing)]) == []

    def test_a_batch_job_needs_both(self):
        assert broken([self.job("RUNNING", 0, "BATCH")]) == {"missing-start", "missing-end"}


BACKOFF = Finding(
    "field-mismatch",
    "differs",
    path="run.facets.airflow.task.retry_exponential_backoff",
    expected="false",
    actual="0",
)
FACET = Finding("invalid-event", "_producer is missing", path="run.facets.my_custom_run_facet._producer")
LOCKED = Finding("provider-warning", "has no effect: locked by conf rule")
PREFIX = Finding(
    "field-mismatch", "differs", expected='"section_1.section_1.task_5"', actual='"section_1.task_5"'
)
INDEX = replace(BACKOFF, run_id=run_id("0"), path="run.facets.airflow.taskInstance.map_index", expected="1")
OLD, NEW = RunVersions((3, 1, 0), (2, 6, 1)), RunVersions((3, 4, 1), (2, 21, 0))


def severity(name, finding, versions, checks=("{}",)):
    events = [task_event("START", i, run=str(i), instance={"map_index": i}) for i in (0, 1)]
    record = ScenarioRecord(name, f"openlineage_{name}_dag", "manual", operator_checks=checks)
    return suite_mistake(finding, record, Evidence(Capture.of(events).index(), None, versions)).severity


@pytest.mark.parametrize(
    ("name", "finding", "versions"),
    [
        ("base_simple", BACKOFF, NEW),
        ("manual_lineage", FACET, NEW),
        ("policy_conf_locked", LOCKED, NEW),
        ("base_complex", PREFIX, OLD),
        ("mapped_simple", INDEX, OLD),
    ],
)
def test_a_mistake_of_the_providers_suite_is_a_warning(name, finding, versions):
    assert severity(name, finding, versions) == "warning"
    assert severity(name, finding, versions, checks=()) == severity("hitl", finding, versions) == "error"


@pytest.mark.parametrize(
    ("name", "finding", "versions"),
    [
        ("base_simple", BACKOFF, RunVersions((2, 11, 2), (2, 21, 0))),
        ("base_complex", PREFIX, NEW),
        ("base_complex", replace(PREFIX, actual='"task_5"'), OLD),
        ("mapped_simple", replace(INDEX, run_id=run_id("1")), OLD),
        ("base_simple", replace(BACKOFF, actual="2"), NEW),
        ("base_simple", replace(BACKOFF, path="run.facets.airflow.task.mapped"), NEW),
        ("manual_lineage", replace(FACET, path="run.facets.parent._producer"), NEW),
        ("policy_conf_locked", replace(LOCKED, message="event emission failed"), NEW),
    ],
)
def test_other_versions_and_other_findings_stay_errors(name, finding, versions):
    assert severity(name, finding, versions) == "error"
