"""What Airflow recorded for the examples."""

import pytest

pytestmark = pytest.mark.airflow


def rows(capture, *fields):
    return sorted(tuple(getattr(one, field) for field in fields) for one in capture.ledger.executions)


def test_every_try_is_an_execution(example):
    capture, _ = example("retries")
    assert [row for row in rows(capture, "executed", "task_id", "try_number", "state") if row[0]] == [
        (True, "gives_up", 1, "failed"),
        (True, "gives_up", 2, "failed"),
        (True, "recovers", 1, "failed"),
        (True, "recovers", 2, "failed"),
        (True, "recovers", 3, "success"),
    ]
    assert (False, "never_starts", "upstream_failed") in rows(capture, "executed", "task_id", "state")


def test_each_failed_try_has_its_own_log(example):
    capture, _ = example("retries")
    for number in (1, 2):
        assert (
            f"try {number} fails on purpose" in capture.run(task="recovers", try_number=number).execution.log
        )


def test_map_indexes(example):
    capture, _ = example("mapped_task")
    squares = [
        (e.map_index, e.try_number, e.state) for e in capture.ledger.executions if e.task_id == "square"
    ]
    assert sorted(squares) == [(0, 1, "success"), (1, 1, "failed"), (1, 2, "success"), (2, 1, "success")]


def test_a_deferral_and_a_reschedule_stay_within_one_execution(example):
    assert rows(example("deferred_task")[0], "deferrals", "reschedules") == [(1, 0)]
    assert rows(example("reschedule_sensor")[0], "deferrals", "reschedules") == [(0, 2)]


def test_a_triggered_dag_belongs_to_the_scenario_that_triggered_it(example):
    capture, _ = example("trigger_parent")
    assert [(run.scenario, run.dag_id, run.state) for run in capture.ledger.dag_runs] == [
        ("trigger_parent", "trigger_parent", "success"),
        ("trigger_parent", "trigger_child", "success"),
    ]


def test_a_scheduled_dag_with_a_backlog_is_run_once(example):
    assert len(example("plain_task")[0].ledger.dag_runs) == 1


def test_a_dag_run_that_timed_out_says_so(example):
    (run,) = example("dagrun_timeout")[0].ledger.dag_runs
    assert (run.state, run.reason) == ("failed", "timed_out")


def test_runs_are_selected_by_an_iteration_that_only_the_ledger_knows(example):
    capture, _ = example("task_loop")
    runs = capture.runs(task="accumulate.increment", iteration=2)
    assert [(run.try_number, run.ends) for run in runs] == [(1, "FAIL"), (2, "COMPLETE")]
