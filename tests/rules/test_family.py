import pytest

from support.airflow_events import broken, dag_event, dag_run, event, relative, said, task_event, task_run

OUTER = relative("outer")


def run(job, at=1, **more):
    return [event("START", at, job, **more), event("COMPLETE", at + 1, job, **more)]


def test_a_dags_parent_may_lie_outside_the_capture():
    assert said(dag_run(*task_run(root=OUTER), parent=OUTER, root=OUTER)) == []


def test_tasks_may_have_a_parent_that_emits_nothing():
    assert said([*task_run(), *task_run(task="other")]) == []


def test_a_spark_job_under_a_task():
    spark = run("spark", parent=relative("etl.load"), root=relative("etl"))
    assert said(dag_run(*task_run(), *spark)) == []


def test_another_producer_may_name_the_parent_once():
    assert said([event("START", 0, parent=OUTER, root=OUTER), event("COMPLETE", 1)]) == []


@pytest.mark.parametrize(
    ("events", "finding"),
    [
        (
            dag_run(*task_run(parent=relative("etl", "lost"))),
            "wrong-parent: its parent is not its own DAG run",
        ),
        (task_run(parent=OUTER), "wrong-parent: its parent is not its own DAG run"),
        (
            [*dag_run(), *dag_run(*task_run(dag_run="second"), dag_run="second", run="second")],
            "wrong-parent: its parent is not its own DAG run",
        ),
        (
            [*task_run(), *task_run(task="b"), *task_run(3, task="c", parent=relative("etl", "lost"))],
            "wrong-parent: it and the other tasks of its DAG run name different parents",
        ),
        (
            [*run("a"), *run("b", parent=relative("c", run="a"))],
            "wrong-parent: its parent facet gives the runId of one job and the name of another",
        ),
        (
            dag_run(task_event("START", 1), task_event("COMPLETE", 2, parent=None)),
            "missing-parent: a task's event has no parent facet, so nothing ties it to its DAG run",
        ),
        (
            [event("START", 0, parent=OUTER), event("COMPLETE", 1, parent=relative("other"))],
            "parent-changed: COMPLETE names another parent than an earlier event of the same run",
        ),
        (
            dag_run(*task_run(), parent=OUTER, root=OUTER),
            "root-mismatch: it and its DAG run etl name different roots",
        ),
        (
            dag_run(*task_run(root=OUTER)),
            "root-mismatch: its DAG run etl has no parent and so is the root, but it names another",
        ),
        (
            dag_run(*task_run(), parent=OUTER),
            "root-mismatch: it names its DAG run etl as the root, but that run has a parent of its own",
        ),
        (
            dag_run(task_event("START", 1), task_event("COMPLETE", 2, root=OUTER)),
            "root-mismatch: COMPLETE names another root than the other events of the same run",
        ),
        (
            [*task_run(), *task_run(task="b"), *task_run(3, task="c", root=OUTER)],
            "root-mismatch: it and the other tasks of its DAG run name different roots",
        ),
        (run("a", parent=relative("a")), "parent-cycle: the run is its own ancestor: a -> a"),
        (
            [
                *run("a", parent=relative("b")),
                *run("b", 2, parent=relative("a")),
                *run("c", 3, parent=relative("a")),
            ],
            "parent-cycle: the run is its own ancestor: a -> b -> a",
        ),
        (
            dag_run(task_event("START", -3600), task_event("COMPLETE", 2)),
            "outside-dag-run: START is dated 60 minutes before its DAG run began",
        ),
        (
            dag_run(task_event("START", 1), task_event("COMPLETE", 620)),
            "outside-dag-run: COMPLETE is dated 10 minutes after its DAG run completed",
        ),
    ],
)
def test_each_fault_is_said_once(events, finding):
    assert said(events) == [finding]


def test_after_a_clear_a_task_belongs_to_the_new_pass():
    passes = [
        *dag_run(),
        dag_event("START", 30, clear=1, run="again"),
        dag_event("COMPLETE", 40, clear=1, run="again"),
    ]
    again = relative("etl", "again")
    assert broken([*passes, *task_run(31, clear=1, parent=again, root=again)]) == set()
    assert broken([*passes, *task_run(31, clear=1)]) == {"wrong-parent"}


def test_a_chain_of_parents_may_be_deeper_than_pythons_stack():
    events = [e for n in range(1500) for e in run(f"job{n}", parent=relative(f"job{n + 1}"))]
    assert said(events) == []


def test_a_state_set_by_hand_may_name_a_later_pass_but_no_other_job():
    again = relative("etl", "again")
    assert (
        broken(dag_run(*task_run(), task_event("FAIL", 5, by_hand=True, parent=again, root=again))) == set()
    )
    assert broken(dag_run(*task_run(), task_event("FAIL", 5, by_hand=True, root=OUTER))) == {"root-mismatch"}
