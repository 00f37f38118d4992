import pytest

from lineproof.model.ledger import LogRecord
from support.airflow_events import broken, dag_run, execution, findings, ledger, said, task_event, task_run

PLAIN = dag_run(*task_run())


def test_events_that_agree_with_the_ledger():
    assert said(PLAIN, ledger(execution())) == []


def test_a_run_that_vanished_whole_is_caught_only_here():
    assert said(dag_run()) == []
    assert said(dag_run(), ledger(execution())) == [
        "execution-without-run: Airflow recorded this execution as success, but it emitted no events"
    ]


def test_the_iteration_that_vanished_is_the_one_named():
    events = dag_run(*task_run(1, run="first"), *task_run(9, run="third"))
    [finding] = findings(events, ledger(*(execution(at=4 * n - 3, iteration=n) for n in (1, 2, 3))))
    assert (finding.rule, finding.run) == ("execution-without-run", "etl.load, iteration 2, try 1")


def test_a_dag_run_must_emit_unless_it_is_silenced():
    assert broken(task_run(), ledger(execution())) == {"execution-without-run"}
    assert said(task_run(), ledger(execution(), run={"silenced": "emit_dag_events is off"})) == []


@pytest.mark.parametrize("quiet", [{"executed": False}, {"silenced": "the emission policy"}])
def test_silence_by_design_is_no_finding_but_breaking_it_is(quiet):
    assert said(dag_run(), ledger(execution(**quiet))) == []
    rule = "silenced-run" if "silenced" in quiet else "run-without-execution"
    assert broken(PLAIN, ledger(execution(**quiet))) == {rule}


@pytest.mark.parametrize("other", [{"try_number": 2}, {"map_index": 0}, {"task": "other"}])
def test_try_and_map_index_must_be_those_recorded(other):
    assert broken(PLAIN, ledger(execution(**other))) == {"run-without-execution", "execution-without-run"}


def test_a_wrong_outcome():
    assert said(PLAIN, ledger(execution(state="failed"))) == [
        "wrong-outcome: Airflow recorded failed, but the run ends in COMPLETE"
    ]
    assert broken(dag_run(*task_run(), ends="FAIL"), ledger(execution())) == {"wrong-outcome"}


def test_start_and_end_under_different_runids():
    events = dag_run(task_event("START", 1, run="a"), task_event("COMPLETE", 2, run="b"))
    assert broken(events, ledger(execution())) == {"runid-split", "missing-start", "missing-end"}


def test_one_execution_emitted_twice_under_two_runids():
    assert broken(dag_run(*task_run(run="a"), *task_run(run="b")), ledger(execution())) == {"runid-split"}


def test_iterations_that_share_a_runid():
    executions = execution(iteration=1), execution(at=5, iteration=2)
    assert said(dag_run(*task_run(1), *task_run(5)), ledger(*executions)) == [
        "runid-reused: iterations share runIds: 2 executions have this one "
        "(iteration 1, try 1; iteration 2, try 1)"
    ]


def test_an_event_that_names_the_wrong_iteration():
    events = dag_run(*task_run(instance={"loop": {"index": 2}}))
    assert said(events, ledger(execution(iteration=2))) == []
    assert broken(events, ledger(execution(iteration=1))) == {"wrong-iteration"}


def test_an_event_far_from_the_recorded_time():
    events = dag_run(task_event("START", -599), task_event("COMPLETE", 2))
    assert said(events, ledger(execution())) == [
        "wrong-time: START is dated 10 minutes before Airflow recorded that it began"
    ]
    assert said(events, ledger(execution(reschedules=3))) == []


def test_a_dag_that_fails_unexpectedly_shows_the_last_tries_log():
    tries = (
        execution(state="failed", log="first"),
        execution(state="failed", at=5, try_number=2, log="boom\n"),
    )
    second = task_run(5, "FAIL", run="2", instance={"try_number": 2})
    [finding] = findings(dag_run(*task_run(1, "FAIL"), *second, ends="FAIL"), ledger(*tries, state="failed"))
    assert (finding.rule, finding.message, finding.detail) == (
        "dag-state",
        "the DAG run ended as failed, not success: etl.load, try 2 failed",
        "log of etl.load, try 2:\nboom",
    )


def test_a_hung_scenario_is_one_finding():
    hung = ledger(
        execution(state="running", end=None, log="waiting"),
        state="running",
        scenario={"aborted": "after 5 s, load was still running"},
    )
    [finding] = findings(PLAIN[:2], hung)
    assert finding.message == "the scenario was cut short: after 5 s, load was still running"
    assert finding.detail == "log of etl.load, try 1:\nwaiting"


def test_a_provider_warning_is_a_finding_and_a_notice_is_not():
    def logged(level, message):
        record = LogRecord("etl", level, "provider", message, "etl", "load", "KeyError: 'x'")
        return findings(PLAIN, ledger(execution(), logs=(record, record)))

    [finding] = logged("WARNING", "Failed to extract\nmore")
    assert (finding.rule, finding.job, finding.message, finding.detail) == (
        "provider-warning",
        "etl.load",
        "provider logged WARNING 2 times: Failed to extract",
        "more\nKeyError: 'x'",
    )
    assert logged("INFO", "Emitted") == logged("WARNING", "OpenLineage debug_mode is enabled. Be aware") == ()


def test_each_refused_event_is_an_error_of_its_scenario():
    record = ledger(execution(), scenario={"refused": ("it holds NaN", "it is too large")})
    assert said(dag_run(*task_run()), record) == [
        "event-refused: an event was sent, but could not be captured: it holds NaN",
        "event-refused: an event was sent, but could not be captured: it is too large",
    ]
