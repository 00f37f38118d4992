"""What the engine does in place of Airflow 2's job and DAG processor."""

import json

import pytest

from lineproof.captures import Capture
from lineproof.engine.installed import airflow_distributions
from lineproof.engine.local.engine import LocalEngine
from lineproof.model.scenario import Scenario, Setup, Step
from support.projects import write_dag

pytestmark = [
    pytest.mark.airflow,
    pytest.mark.skipif(
        not airflow_distributions().get("apache-airflow", "").startswith("2."), reason="needs Airflow 2"
    ),
]

RETRIED = "@task(retries=1, retry_delay=timedelta(days=1))"
SETUPS = {"misstep": Setup(steps=(Step("clear", "work", map_index=3),))}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    root = tmp_path_factory.mktemp("airflow2")
    write_dag(root, "killed", "if ti.try_number == 1: os.kill(os.getpid(), 9)", decorator=RETRIED)
    write_dag(root, "exits", "os._exit(0)")
    write_dag(root, "outlasts_the_zombie_threshold", "time.sleep(25)")
    write_dag(
        root,
        "marks_itself",
        'ti.get_dagrun().get_task_instance("work").set_state("failed")\ntime.sleep(1000)',
    )
    write_dag(
        root,
        "calls_back",
        dag=f'schedule=None, on_success_callback=lambda _: Path(r"{root}/called").touch()',
    )
    write_dag(root, "misstep")
    config = {"scheduler.job_heartbeat_sec": "1", "scheduler.scheduler_zombie_task_threshold": "20"}
    with LocalEngine([root / "dags"], config=config, timeout=240) as engine:
        found = engine.survey()
        outcomes = engine.run(Scenario(name, name, SETUPS.get(name, Setup())) for name in found.dags)
        captures = {one.scenario.name: Capture(one.events, one.ledger) for one in outcomes}
        yield root, engine.notes, captures


def tries(capture):
    assert capture.ledger.scenarios[0].aborted is None
    return [
        (run.execution.state, [event.data["eventType"] for event in run.events])
        for run in capture.runs(task="work")
    ]


def test_every_shortcut_fits(ran):
    assert ran[1] == ()


def test_the_rehearsal_leaves_no_trace(ran):
    for capture in ran[2].values():
        assert "rehearsal" not in json.dumps([event.data for event in capture.events()])


def test_a_task_that_dies_is_failed_as_a_zombie(ran):
    assert tries(ran[2]["killed"]) == [("failed", ["START", "FAIL"]), ("success", ["START", "COMPLETE"])]
    assert tries(ran[2]["exits"]) == [("failed", ["START", "FAIL"])]


def test_a_long_task_is_no_zombie(ran):
    assert tries(ran[2]["outlasts_the_zombie_threshold"]) == [("success", ["START", "COMPLETE"])]


def test_a_task_is_ended_once_its_state_is_set_from_outside(ran):
    assert tries(ran[2]["marks_itself"]) == [("failed", ["START"])]


def test_a_dags_callback_runs(ran):
    assert (ran[0] / "called").exists()


def test_a_step_on_a_task_that_is_not_there_is_refused(ran):
    assert ran[2]["misstep"].ledger.scenarios[0].aborted == (
        "cannot clear work, map index 3: the DAG run has no such task instance"
    )
