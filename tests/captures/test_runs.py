import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.captures import Capture
from lineproof.model.errors import LineproofError
from lineproof.model.ledger import DagRunRecord
from support.airflow_events import (
    EPOCH,
    dag_event,
    dag_run,
    event,
    execution,
    ledger,
    relative,
    run_id,
    task_event,
    task_run,
)


def test_runs_without_a_ledger_say_what_the_events_say():
    capture = Capture.of(
        reversed(dag_run(*task_run(ends="FAIL", instance={"map_index": 2, "try_number": 3})))
    )
    run = capture.run(kind="task", ends="FAIL")
    assert (run.label, run.dag, run.task, run.dag_run_id) == (
        "etl.load, map index 2, try 3",
        "etl",
        "load",
        "manual",
    )
    assert [e.type for e in run.events] == ["START", "FAIL"]
    assert (run.began, run.ended, run.parent_id) == (EPOCH + 1, EPOCH + 2, run_id("etl"))
    assert (capture.airflow, capture.provider) == ("3.4.1", "2.21.0")


def test_asking_for_one_run_lists_what_there_is():
    capture = Capture.of(dag_run(*task_run()))
    with pytest.raises(LineproofError) as error:
        capture.run(task="lode")
    assert str(error.value) == "no run fits run(task='lode'). There are:\n  etl\n  etl.load, try 1"
    with pytest.raises(LineproofError, match=r"2 runs fit run\(dag='etl'\):"):
        capture.run(dag="etl")


@given(st.permutations(range(1, 7)), st.integers(0, 5), st.floats(-0.4, 0.4))
def test_iterations_are_told_apart_by_time_whichever_are_missing(order, missing, jitter):
    kept = order[missing:]
    events = [e for n in kept for e in task_run(2 * n + jitter, run=f"iteration {n}")]
    capture = Capture.of(events, ledger(*(execution(at=2 * n, iteration=n) for n in order)))
    assert {run.iteration: run.run_id for run in capture.runs()} == {
        n: run_id(f"iteration {n}") for n in kept
    }


def test_a_clock_that_is_off_does_not_confuse_iterations():
    events = [e for n in (1, 2, 3) for e in task_run(2 * n + 4, run=str(n))]
    capture = Capture.of(events, ledger(*(execution(at=2 * n, iteration=n) for n in (1, 2, 3))))
    assert capture.run(iteration=1).run_id == run_id("1")


def test_trajectories_and_clears():
    passes = [
        DagRunRecord("etl", "etl", "manual", "success", n, EPOCH + 30 * n, EPOCH + 30 * n + 20)
        for n in (0, 1)
    ]
    executions = [execution(at=1 + 30 * n, iteration=2, trajectory=n + 1, clear_number=n) for n in (0, 1)]
    again = [
        dag_event("START", 30, run="again"),
        *task_run(31, run="redone"),
        dag_event("COMPLETE", 50, run="again"),
    ]
    capture = Capture.of([*dag_run(*task_run()), *again], ledger(*executions, dag_runs=tuple(passes)))
    redone = capture.run(trajectory=2)
    assert (redone.run_id, redone.execution, redone.dag_run) == (run_id("redone"), executions[1], passes[1])
    assert [run.clear_number for run in capture.runs(kind="dag")] == [0, 1]


def test_events_without_airflows_facets_are_joined_by_name_and_time():
    end = dag_event("COMPLETE", 20)
    del end["run"]["facets"]["airflowDagRun"]
    events = [*task_run(instance={"map_index": 0}), task_event("FAIL", 2, by_hand=True, run="marked"), end]
    capture = Capture.of(
        events, ledger(execution(map_index=0), execution(map_index=1, marked=True, executed=False))
    )
    assert capture.run(map_index=1).run_id == run_id("marked")
    assert capture.run(kind="dag").dag_run.state == "success"


def test_what_a_task_began_belongs_to_its_dag_run():
    query = event("START", 1, "query", parent=relative("spark"))
    capture = Capture.of([query, event("START", 2, "spark", parent=relative("etl.load")), *task_run()])
    assert [(run.dag, run.dag_run_id) for run in capture.runs(kind="other")] == [("etl", "manual")] * 2
