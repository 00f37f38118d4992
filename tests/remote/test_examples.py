"""The project's own examples and expected files, unchanged, on Celery with two workers."""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

import pytest

from lineproof import loop_facts
from lineproof.captures import Capture
from services import free_port

pytestmark = [pytest.mark.airflow, pytest.mark.slow]

ROOT = Path(__file__).resolve().parents[2]
# The examples expect a bundle that has a version, as a git bundle has.
BUNDLE = {"name": "dags-folder", "classpath": "lineproof.engine.adapters.bundle.VersionedBundle"}
CONFIG = {
    "dag_processor.dag_bundle_config_list": json.dumps([BUNDLE | {"kwargs": {"path": str(ROOT / "dags")}}]),
}
BASIC = {
    "branching",
    "dagrun_timeout",
    "deferred_task",
    "inlets_outlets",
    "mapped_group",
    "mapped_task",
    "plain_task",
    "reschedule_sensor",
    "retries",
    "sql_on_sqlite",
    "task_loop",
    "trigger_parent",
}


@pytest.fixture(autouse=True)
def newest_airflow():
    if not version("apache-airflow").startswith("3.4"):
        pytest.skip("the Celery deployment copies this environment's Airflow, and the loops need 3.4")


def python(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", *map(str, arguments)], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_examples_pass_from_the_command_line(deploy, tmp_path):
    events = tmp_path / "events.jsonl"
    with deploy("celery", ROOT / "dags", CONFIG) as deployment:
        where = ["--airflow-url", deployment.url, "--collector", deployment.collector_port]
        output = python("lineproof", "run", *where, "--timeout", 900, "--events-out", events)
    print(output)
    assert deployment.credentials["LINEPROOF_AIRFLOW_PASSWORD"] not in output
    assert "needs another value of openlineage.include_full_task_info" in output
    scenarios = Capture.open(events).ledger.scenarios
    assert {scenario.name for scenario in scenarios} >= BASIC
    assert not any(scenario.enriched for scenario in scenarios)


def test_the_loops_pass_from_pytest_with_the_add_on_switched_on_by_configuration(deploy, tmp_path):
    port = free_port()
    config = CONFIG | {
        "openlineage.custom_run_facets": loop_facts.CARRIER,
        "openlineage.transport": json.dumps(
            loop_facts.wrapped({"type": "http", "url": f"http://127.0.0.1:{port}"})
        ),
    }
    junit = tmp_path / "junit.xml"
    with deploy("celery", ROOT / "dags", config, collector_port=port, triggerer=False) as deployment:
        where = [f"--lineproof-airflow-url={deployment.url}", f"--lineproof-collector={port}"]
        options = ["--lineproof-timeout=900", f"--junit-xml={junit}", "-p", "no:cacheprovider"]
        python("pytest", "expected_events", "-k", "loop-facts", *where, *options)
    passed = [case.get("name") for case in ElementTree.parse(junit).iter("testcase") if not len(case)]
    assert "task_loop[loop-facts]" in passed
