"""`lineproof run --engine stock` on one small project, as a user runs it."""

import json
import signal

import pytest

from lineproof.captures import Capture
from support.projects import finish, lineproof, start, survivors, wait_until, write, write_dag, write_expected

ASSET = """
    try:
        from airflow.sdk import Asset
    except ImportError:
        from airflow.datasets import Dataset as Asset
    ORDERS = Asset("s3://shop/orders")
"""
# The warning is that of the known bug in expected_events/parents/asset_trigger.yaml.
PRODUCES = """
    runs: [{task: work}, {dag: consumes}, {dag: consumes, task: work}]
    logs: [{level: WARNING, contains: JobDependenciesRunFacet, when: {airflow: "<3", provider: ">=2.21"}}]
"""
READS_ITS_SETUP = """
    from airflow.models import Variable
    try:
        from airflow.sdk import Connection, Variable
        host = Connection.get("warehouse").host
    except ImportError:
        from airflow.hooks.base import BaseHook
        host = BaseHook.get_connection("warehouse").host
    assert (host, Variable.get("region"), os.environ["STAGE"]) == ("db.invalid", "north", "test")
"""
SETUP = """
    config: {openlineage.namespace: shop, openlineage.extractors: no_such.Extractor}
    connections: {warehouse: "postgres://etl:dummy-password@db.invalid/shop"}
    variables: {region: north}
    env: {STAGE: test}
    runs: [{task: work, every_event: {job.namespace: shop}}]
"""
SENDS_INFINITY = """
    import requests, yaml
    url = yaml.safe_load(Path(os.environ["OPENLINEAGE_CONFIG"]).read_text())["transport"]["url"]
    body = '{"eventType": "START", "job": {"name": "child"}, "rows": Infinity}'
    assert requests.post(f"{url}/api/v1/lineage", data=body).status_code == 400
"""
# It fails if a Variable or a file is left from another scenario.
WANTS_A_NEW_AIRFLOW = """
    from airflow.models import Variable
    try:
        from airflow.sdk import Variable
    except ImportError:
        pass
    assert Variable.get("seen", "no") == "no"
    Variable.set("seen", "yes")
"""
NO_ADAPTERS = """
    import sys
    sys.modules.update({f"lineproof.engine.adapters.airflow{major}": None for major in (2, 3)})
"""
slow = [pytest.mark.airflow, pytest.mark.slow]


def test_it_cannot_be_combined_with_an_existing_airflow(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, _, error = cli("run", "--engine", "stock", "--airflow-url", "http://127.0.0.1:9", "--dag", "x")
    assert status == 2
    assert "--engine starts an Airflow, and --airflow-url names one that exists; give one" in error


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    write_dag(root, "produces", top=ASSET, decorator="@task(outlets=[ORDERS], pool='exports')")
    write_dag(root, "consumes", top=ASSET, dag="schedule=[ORDERS]")
    write_expected(root, "produces", PRODUCES)
    write_dag(root, "daily", dag="schedule='@daily', catchup=True, is_paused_upon_creation=True")
    write_expected(root, "daily")
    write_dag(root, "infinite", SENDS_INFINITY)
    write_expected(root, "infinite")
    write_dag(root, "set_up", READS_ITS_SETUP)
    write_expected(root, "set_up", SETUP)
    write_dag(root, "twice", WANTS_A_NEW_AIRFLOW)
    for name in ("first", "second"):
        write(root / f"expected_events/{name}.yaml", f"{{dag: twice, scenario: {name}, runs: [task: work]}}")
    write(root / "dags/exits.py", "import os  # airflow DAG\nos._exit(3)\n")
    write(root / "config/airflow_local_settings.py", NO_ADAPTERS)
    options = ["--engine=stock", "--cores=1", "--format=json", "--events-out=events.jsonl", "--timeout=600"]
    _, output = lineproof(root, "run", *options)
    assert "{" in output, output
    verdict = json.JSONDecoder().raw_decode(output[output.index("{") :])[0]
    return root, verdict, Capture.open(root / "events.jsonl").ledger


def findings(verdict, scenario):
    return [(one["rule"], one["message"]) for one in verdict["findings"] if one.get("scenario") == scenario]


class TestOneRun:
    pytestmark = slow

    def test_a_dag_that_an_asset_starts_is_part_of_the_scenario(self, result):
        _, verdict, ledger = result
        assert [run.dag_id for run in ledger.dag_runs if run.scenario == "produces"] == [
            "produces",
            "consumes",
        ]
        assert findings(verdict, "produces") == []

    def test_a_paused_dag_with_catchup_runs_once(self, result):
        _, verdict, ledger = result
        assert [run.scenario for run in ledger.dag_runs if run.dag_id == "daily"] == ["daily"]
        assert findings(verdict, "daily") == []

    def test_the_setup_applies_and_the_providers_log_is_read(self, result):
        found = findings(result[1], "set_up")
        assert {rule for rule, _ in found} == {"provider-warning"}
        assert all("no_such.Extractor" in message for _, message in found)

    def test_an_event_that_was_refused_is_a_finding(self, result):
        ((rule, message),) = findings(result[1], "infinite")
        assert rule == "event-refused"
        assert "the START of child is not JSON: rows is Infinity" in message

    def test_no_scenario_sees_what_another_stored(self, result):
        assert [run.state for run in result[2].dag_runs if run.dag_id == "twice"] == ["success", "success"]

    def test_a_file_that_ends_the_parser_is_named(self, result):
        (message,) = (one["message"] for one in result[1]["findings"] if one["rule"] == "unusable-input")
        assert "exits.py" in message

    def test_no_process_is_left(self, result):
        assert survivors(result[0]) == []


@pytest.mark.airflow
@pytest.mark.slow
def test_kill_9_of_pytest_leaves_no_process_and_the_next_run_removes_its_files(tmp_path):
    write_dag(tmp_path, "hangs", "Path(os.environ['MARKER']).touch(); time.sleep(3600)")
    write_expected(tmp_path, "hangs")
    (temporary := tmp_path / "tmp").mkdir()
    env = {"TMPDIR": str(temporary), "MARKER": str(tmp_path / "running")}
    process = start(tmp_path, "expected_events", "--lineproof-engine=stock", module="pytest", env=env)
    wait_until(lambda: (tmp_path / "running").exists() or process.poll() is not None, 600)
    process.send_signal(signal.SIGKILL)
    status, output = finish(process)
    assert status == -signal.SIGKILL, output
    wait_until(lambda: not survivors(tmp_path))
    assert list(temporary.glob("lineproof-*/airflow-*"))
    lineproof(tmp_path, "run", "--engine=stock", "--dag=mistyped", env=env)
    assert not list(temporary.iterdir())
