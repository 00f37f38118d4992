"""Steps on real Airflow, and what the ledger makes of them."""

import pytest
from packaging.version import Version

from lineproof.model.scenario import Step

pytestmark = pytest.mark.airflow


def history(capture, *fields):
    return [tuple(getattr(one, field) for field in fields) for one in capture.ledger.executions]


def test_the_ledger_keeps_what_a_mark_and_a_clear_overwrite(example):
    capture, _ = example("clear_and_mark")
    assert [(run.state, run.clear_number) for run in capture.ledger.dag_runs] == [
        ("failed", 0),
        ("success", 1),
        ("success", 2),
    ]
    assert history(capture, "task_id", "state", "try_number", "clear_number", "executed", "marked") == [
        ("load", "failed", 1, 0, True, False),
        ("publish", "upstream_failed", 0, 0, False, False),
        ("load", "success", 1, 0, False, True),
        ("publish", "success", 1, 1, True, False),
        ("publish", "success", 2, 2, True, False),
    ]


def test_the_ledger_keeps_the_iterations_that_a_clear_supersedes(example):
    capture, _ = example("loop_cleared")
    assert history(capture, "task_id", "iteration", "trajectory", "try_number", "clear_number") == [
        ("poll.check", 1, 1, 1, 0),
        ("poll.__loop_gate", 1, 1, 1, 0),
        ("poll.check", 2, 1, 1, 0),
        ("poll.__loop_gate", 2, 1, 1, 0),
        ("poll.__loop_gate", 1, 1, 2, 1),
        ("poll.check", 2, 2, 1, 1),
        ("poll.__loop_gate", 2, 2, 1, 1),
    ]
    assert set(history(capture, "state", "executed", "marked")) == {("success", True, False)}


def test_a_second_clear_makes_a_third_trajectory_and_a_mark_finds_the_current_one(example, run_dag):
    example("loop_cleared")  # skips where there are no loops
    clear = Step("clear", "poll.__loop_gate", iteration=1)
    steps = [clear, clear, Step("mark", "poll.check", iteration=2, state="failed")]
    capture = run_dag("loop_cleared", steps=steps, loop_facts=True, check=False)
    checks = [one for one in capture.ledger.executions if one.task_id == "poll.check" and one.iteration == 2]
    assert [(one.trajectory, one.state, one.marked) for one in checks] == [
        (1, "success", False),
        (2, "success", False),
        (3, "success", False),
        (3, "failed", True),
    ]
    if Version(capture.provider).release >= (2, 21):
        run = capture.run(task="poll.check", trajectory=3)
        assert [event.type for event in run.events] == ["START", "COMPLETE", "FAIL"]
        assert run.start.data["run"]["facets"]["airflow"]["taskInstance"]["loop"]["trajectory"] == 3


def test_a_clear_can_take_one_map_index_alone(run_dag):
    capture = run_dag("mapped_task", steps=[Step("clear", "square", map_index=2, downstream=False)])
    again = [one for one in capture.ledger.executions if one.clear_number == 1]
    assert [(one.task_id, one.map_index, one.try_number) for one in again] == [("square", 2, 2)]


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (Step("clear", "nothing"), "clear nothing"),
        (Step("mark", "load", iteration=2, state="success"), "mark load, iteration 2"),
    ],
)
def test_a_step_that_names_no_task_instance_cuts_the_scenario_short(run_dag, step, name):
    capture = run_dag("clear_and_mark", steps=[step], check=False)
    assert capture.ledger.scenarios[0].aborted == f"cannot {name}: the DAG run has no such task instance"
