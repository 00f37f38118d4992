"""Choosing an adapter, and what happens when Airflow is not what it expects."""

import os
from pathlib import Path

import pytest

from lineproof.engine import patches
from lineproof.engine.adapters import choose
from lineproof.engine.installed import installed_versions
from lineproof.engine.local.engine import LocalEngine
from lineproof.engine.messages import Plan
from lineproof.model.scenario import Scenario
from support.projects import lineproof, write, write_dag, write_expected


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.setenv(patches.LOG_VARIABLE, str(tmp_path / "log"))
    return Plan((tmp_path,), tmp_path, tmp_path, 1)


@pytest.mark.parametrize(
    ("airflow", "kind", "release"),
    [
        ("2.10.0", "Airflow2", (2, 10)),
        ("2.11.2", "Airflow2", (2, 11)),
        ("3.0.6", "Airflow3", (3, 0)),
        ("3.2.0rc1", "Airflow3", (3, 2)),
        ("3.4.2.dev0+local", "Airflow3", (3, 4)),
    ],
)
def test_a_known_release_needs_no_note(plan, airflow, kind, release):
    adapter = choose(airflow, plan)
    assert (type(adapter).__name__, adapter.release, patches.read(plan.work / "log")) == (kind, release, [])


@pytest.mark.parametrize(
    ("airflow", "kind", "nearest"),
    [("2.12.0", "Airflow2", "2.11"), ("3.10.0", "Airflow3", "3.4"), ("4.0.0b1", "Airflow3", "3.4")],
)
def test_an_unknown_release_gets_the_nearest_adapter_and_a_note(plan, airflow, kind, nearest):
    adapter = choose(airflow, plan)
    assert type(adapter).__name__ == kind
    note = f"Airflow {airflow} is unknown to lineproof, which treats it as {nearest}."
    assert patches.read(plan.work / "log") == [("note", note)]


@pytest.mark.airflow
@pytest.mark.slow
def test_every_shortcut_fits_the_installed_airflow(tmp_path):
    """Some are applied only in a lane, a task or the triggerer, so a scenario has to run."""
    example = Path(__file__).parents[2] / "dags/lifecycle/deferred_task.py"
    with LocalEngine([example]) as engine:
        (outcome,) = engine.run([Scenario("deferred_task", "deferred_task")])
        assert (outcome.ledger.scenarios[0].aborted, engine.notes) == (None, ())
        assert ("shortcut", "skip_idle_scheduler_steps") in engine.log


# Makes the host see an Airflow 3.99, in which two things that shortcuts reach for have moved.
FUTURE_AIRFLOW = """
import sys

if "lineproof.engine.local.host" in " ".join(sys.orig_argv):
    from lineproof.engine import adapters
    from lineproof.engine.adapters.airflow3.adapter import Airflow3

    choose, warm = adapters.choose, Airflow3.warm

    def choose_for_the_future(airflow, plan):
        release = choose(airflow, plan).release
        for known in [known for known in adapters._ADAPTERS if known > release]:
            del adapters._ADAPTERS[known]
        return choose("3.99.0", plan)

    def warm_without(adapter):
        from airflow.sdk.api import client  # takes the version before it goes
        from airflow.sdk.api.datamodels import _generated
        from airflow.sdk.execution_time import supervisor, task_runner

        moved = _generated.API_VERSION, supervisor.WatchedSubprocess
        del _generated.API_VERSION
        supervisor.WatchedSubprocess = object
        warm(adapter)
        _generated.API_VERSION, supervisor.WatchedSubprocess = moved

    adapters.choose, Airflow3.warm = choose_for_the_future, warm_without
"""


@pytest.mark.airflow
@pytest.mark.slow
def test_a_scenario_passes_without_the_shortcuts_that_no_longer_fit(tmp_path):
    airflow = installed_versions()[0]
    if airflow.startswith("2."):
        pytest.skip("Airflow 2 gets no new release that could move anything")
    write_dag(tmp_path, "one")
    write_expected(tmp_path, "one")
    site = write(tmp_path / "site/sitecustomize.py", FUTURE_AIRFLOW).parent
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    status, output = lineproof(tmp_path, "run", env={"PYTHONPATH": path})
    assert status == 0, output
    assert "passed  one (2 runs)" in output
    without = "note: Running without a shortcut that does not fit this Airflow: "
    assert [line.split(" (")[0] for line in output.splitlines() if line.startswith("note:")] == [
        f"note: Airflow 3.99.0 is unknown to lineproof, which treats it as {airflow.rpartition('.')[0]}.",
        f"{without}serve_newest_api_only",
        f"{without}notice_task_exit_at_once",
    ]


# The task's parent is the worker, whose parent is the lane.
STALL_THE_LANE = """
import psutil, subprocess
lane = psutil.Process().parent().parent()
quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
subprocess.Popen(["sh", "-c", f"sleep 7; kill -CONT {lane.pid}"], **quiet)
lane.suspend()
"""


@pytest.mark.airflow
@pytest.mark.slow
def test_a_slow_answer_from_the_execution_api_loses_no_event(tmp_path):
    if installed_versions()[0].startswith("2."):
        pytest.skip("Airflow 2 has no execution API")
    write_dag(tmp_path, "one", STALL_THE_LANE)
    write_expected(tmp_path, "one")
    status, output = lineproof(tmp_path, "run")
    assert status == 0, output
    assert "PASSED: no findings in 4 events" in output
