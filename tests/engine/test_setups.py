"""Stubs, kinds of DAG run, `before`, kill steps, callbacks and child producers, on one small project."""

import json

import pytest

from lineproof.engine.installed import installed_versions
from lineproof.engine.local.engine import LocalEngine
from support.setups import SETUPS, engine_for, scenario

pytestmark = pytest.mark.airflow


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """``events, ledger = run(name)``."""
    with engine_for(LocalEngine, tmp_path_factory.mktemp("project")) as engine:
        assert engine.survey().errors == {}
        numbers, outcomes = {name: engine.submit(scenario(name)) for name in SETUPS}, {}

        def result(name):
            if name not in outcomes:
                outcomes[name] = engine.result(
                    numbers[name] if name in numbers else engine.submit(scenario(name))
                )
            lines = outcomes[name].events.read_text().splitlines()
            return [json.loads(line) for line in lines], outcomes[name].ledger

        yield result


def endings(events, job):
    return [event for event in events if event["job"]["name"] == job and event["eventType"] != "START"]


def outputs(events, job):
    return sorted(dataset["name"] for event in endings(events, job) for dataset in event["outputs"])


def test_a_stub_returns_raises_or_skips_and_the_ledger_says_so(run):
    _, ledger = run("stubbed")
    assert sorted((one.task_id, one.state, one.stubbed) for one in ledger.executions) == [
        ("load", "success", "returns"),
        ("load", "success", "returns"),
        ("notify_team", "skipped", "skips"),
        ("publish", "failed", "raises"),
        ("rendered", "success", "returns"),
        ("tables", "success", "returns"),
        ("wait", "success", "returns"),
    ]
    assert not any(one.deferrals for one in ledger.executions)
    assert "the catalog is down" in next(one.log for one in ledger.executions if one.task_id == "publish")


def test_a_stubbed_task_keeps_its_lineage_and_its_events_show_no_stub(run):
    events, _ = run("stubbed")
    assert outputs(events, "stubbed.load") == ["a", "b"]
    tasks = [event["run"]["facets"]["airflow"]["task"] for event in events if "." in event["job"]["name"]]
    assert not [task for task in tasks if task.keys() & {"execute", "resume_execution"}]


def test_plugins_policies_and_imports_of_the_project_shape_the_events(run):
    events, _ = run("stubbed")
    assert outputs(events, "stubbed.rendered") == ["prod_orders"]
    assert endings(events, "stubbed.rendered")[0]["run"]["facets"]["airflow"]["task"]["owner"] == "platform"


@pytest.mark.parametrize(
    ("kind", "exported"),
    [
        ("manual", "2024-03-01 03:00:00+00:00/None"),
        ("scheduled", "2024-03-02 03:00:00+00:00/None"),
        pytest.param("backfill", "2024-03-02 03:00:00+00:00/v", marks=pytest.mark.slow),
    ],
)
def test_the_timetable_gives_the_interval_of_the_one_run(run, kind, exported):
    events, ledger = run(f"nightly[{kind}]")
    assert ledger.scenarios[0].aborted is None
    assert [(one.dag_run_id.partition("__")[0], one.state) for one in ledger.dag_runs] == [(kind, "success")]
    assert outputs(events, "nightly.export") == [exported]


def test_a_date_that_the_schedule_lacks_names_the_next(run):
    _, ledger = run("nightly[off schedule]")
    assert ledger.scenarios[0].aborted.endswith("the next has 2024-03-02T03:00:00+00:00")


def test_a_run_without_a_logical_date(run):
    events, ledger = run("nightly[no date]")
    if installed_versions()[0].startswith("2."):
        assert ledger.scenarios[0].aborted == "a DAG run without a logical date needs Airflow 3"
    else:
        assert outputs(events, "nightly.export") == ["none/None"]


def test_a_dag_that_runs_before_is_seen_by_a_sensor_and_not_by_the_capture(run):
    events, ledger = run("waiting")
    assert [(one.task_id, one.state) for one in ledger.executions] == [("wait", "success")]
    assert {event["job"]["name"] for event in events} == {"waiting", "waiting.wait"}


def test_a_failure_before_ends_the_scenario(run):
    events, ledger = run("waiting[after a failure]")
    assert (events, ledger.dag_runs) == ([], ())
    assert ledger.scenarios[0].aborted.startswith("the DAG stubbed, which `before` names, failed in task")


@pytest.mark.parametrize(
    ("name", "index", "killed"),
    [("victim", 1, "task"), pytest.param("victim[worker]", 0, "worker", marks=pytest.mark.slow)],
)
def test_a_kill_step_ends_one_try(run, name, index, killed):
    _, ledger = run(name)
    assert ledger.scenarios[0].aborted is None
    assert {(one.map_index, one.try_number, one.state, one.killed) for one in ledger.executions} == {
        (index, 1, "failed", killed),
        (index, 2, "success", None),
        (1 - index, 1, "success", None),
    }


def test_a_kill_step_that_kills_nothing_ends_the_scenario(run):
    _, ledger = run("nightly[no victim]")
    assert ledger.scenarios[0].aborted == "cannot kill exprot: no such task instance ran"


def test_every_child_and_callback_reaches_the_capture_and_keeps_its_other_settings(run):
    events, ledger = run("children")
    assert [ledger.scenarios[0].aborted, *(one.log for one in ledger.executions)] == [None, None]
    assert [event["job"]["name"] for event in events if event["job"]["namespace"] == "child"] == [
        *("inherited", "given_url", "given_file", "set_in_shell", "set_in_code", "in_the_task"),
        "from_callback",
    ]
