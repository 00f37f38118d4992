"""Scenarios that mostly wait: the order in which they start, and what ends their waits."""

import pytest

from lineproof.engine.installed import installed_versions
from lineproof.engine.local.engine import LocalEngine
from lineproof.model.scenario import Scenario
from lineproof.model.versions import release
from support.projects import HEADER, write, write_dag

pytestmark = pytest.mark.airflow


def test_a_dag_that_speaks_of_sleeping_overtakes_those_in_the_queue(tmp_path):
    quick = [write_dag(tmp_path, f"quick_{number}").stem for number in range(5)]
    folder = write_dag(tmp_path, "sleepy", "if not ti: time.sleep(60)").parent
    with LocalEngine([folder], cores=1) as engine:
        outcomes = engine.run(Scenario(name, name) for name in (*quick, "sleepy"))
        began = {one.scenario.name: one.ledger.dag_runs[0].start for one in outcomes}
    assert began["sleepy"] < began["quick_4"]


def test_an_unanswered_question_takes_its_default_without_the_schedulers_timer(tmp_path):
    if release(installed_versions()[0]) < (3, 3):
        pytest.skip("a trigger, not the scheduler, ends the wait before Airflow 3.3")
    dag = """
from airflow.providers.standard.operators.hitl import ApprovalOperator
with DAG("asks", schedule=None):
    ApprovalOperator(task_id="ask", subject="Go?", defaults="Approve", response_timeout=timedelta(seconds=1))
"""
    never = {"scheduler.trigger_timeout_check_interval": "86400"}
    with LocalEngine([write(tmp_path / "asks.py", HEADER + dag)], config=never, timeout=120) as engine:
        (outcome,) = engine.run([Scenario("asks", "asks")])
    assert [run.state for run in outcome.ledger.dag_runs] == ["success"]
