"""DAG files, events and listeners that misbehave, and forks that must share nothing."""

import json

import pytest
from packaging.version import Version

from lineproof.engine.installed import installed_versions
from lineproof.engine.local.engine import LocalEngine
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Scenario, Setup
from support.projects import write, write_dag

pytestmark = pytest.mark.airflow

NEVER_ENDS = """
# airflow dag
import time
while True:
    try:
        time.sleep(1)
    except BaseException:
        pass
"""
# As pluggy does up to 1.6, when it registers the listener.
STARTS_THE_POOL = """
from airflow.providers.openlineage.plugins.listener import get_openlineage_listener
get_openlineage_listener().executor
"""
SEND = """
import urllib.request, yaml
url = yaml.safe_load(Path(os.environ["OPENLINEAGE_CONFIG"]).read_text())["transport"]["url"]
request = urllib.request.Request(url + "/api/v1/lineage", {!r}, {{"Content-Type": "application/json"}})
try:
    urllib.request.urlopen(request)
except OSError:
    pass
"""
SETUPS = {"by_setup": Setup(env={"TASK": "renamed"})}
STRAY = {"job": {"name": "one"}, "run": {"facets": {"airflow": {"dagRun": {"dag_id": "one", "run_id": "x"}}}}}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    root = tmp_path_factory.mktemp("hard")
    write(root / "dags/a_exits.py", "# airflow dag\nimport helper")
    write(root / "dags/helper.py", "import os\nos._exit(0)")
    write(root / "dags/hangs.py", NEVER_ENDS)
    write(
        root / "config/airflow_local_settings.py",
        "get_dagbag_import_timeout = lambda dag_file_path: 1 if 'hangs' in dag_file_path else 60",
    )
    write(root / "plugins/pool.py", STARTS_THE_POOL)
    write_dag(root, "one")
    write_dag(root, "two")
    write_dag(root, "by_setup", decorator="@task(task_id=os.environ.get('TASK', 'work'))")
    write_dag(root, "not_a_number", decorator="@task(executor_config={'ratio': float('nan')})")
    write_dag(root, "garbage", SEND.format(b"{"))
    write_dag(root, "stray", SEND.format(json.dumps(STRAY | {"eventTime": "2024-01-01T00:00:00Z"}).encode()))
    config = {"openlineage.extractors": "no_such.Extractor"}
    options = {"plugins": root / "plugins", "python_path": [root / "config"], "cores": 2}
    with LocalEngine([root / "dags"], config=config, **options) as engine:
        found = engine.survey()
        outcomes = engine.run(Scenario(name, name, SETUPS.get(name, Setup())) for name in found.dags)
        yield (
            {file.name: text for file, text in found.errors.items()},
            {one.scenario.name: one for one in outcomes},
        )


def test_a_file_that_ends_or_stalls_the_parser_is_an_import_error_of_its_own(ran):
    assert ran[0].keys() == {"a_exits.py", "hangs.py"}
    assert "importing it ends the process" in ran[0]["a_exits.py"]
    assert "ignores that timeout" in ran[0]["hangs.py"]


@pytest.mark.parametrize("name", ["one", "two"])
def test_a_pool_made_before_the_lanes_is_not_shared_by_them(ran, name):
    jobs = [json.loads(line)["job"]["name"] for line in ran[1][name].events.read_text().splitlines()]
    assert sorted(jobs) == [name, name, f"{name}.work", f"{name}.work"]


def test_the_scheduler_sees_a_dag_as_it_parses_under_the_scenarios_setup(ran):
    executions = ran[1]["by_setup"].ledger.executions
    assert [(one.task_id, one.state) for one in executions] == [("renamed", "success")]


def test_another_scenarios_dag_run_is_lineproofs_own_failure(ran):
    assert "lineproof's own failure" in ran[1]["stray"].ledger.scenarios[0].aborted


def test_what_the_provider_logs_at_start_up_is_in_each_ledger(ran):
    assert any("no_such.Extractor" in record.message for record in ran[1]["two"].ledger.logs)


def test_an_event_that_is_not_json_is_refused_and_its_value_named(ran):
    outcome = ran[1]["not_a_number"]
    assert "NaN" not in outcome.events.read_text()
    reason = (
        "the START of not_a_number.work is not JSON: run.facets.airflow.task.executor_config.ratio is NaN"
    )
    assert reason in outcome.ledger.scenarios[0].refused


def test_a_childs_event_that_the_collector_refuses_is_in_the_ledger(ran):
    (reason,) = ran[1]["garbage"].ledger.scenarios[0].refused
    assert reason.startswith("400")


def test_a_plugin_must_import_and_may_need_what_all_scenarios_share(tmp_path):
    write(tmp_path / "plugins/needy.py", "import os\nos.environ['SHOP_REGION']")
    with LocalEngine([write_dag(tmp_path, "one")], plugins=tmp_path / "plugins") as engine:
        with pytest.raises(LineproofError, match=r"the plugin .*needy\.py does not import: 'SHOP_REGION'"):
            engine.survey()
        assert list(engine.survey([Setup(env={"SHOP_REGION": "eu"})]).dags) == ["one"]


SLOW_EXTRACTION = """
class Slow(BaseOperator):
    def execute(self, context):
        pass

    def get_openlineage_facets_on_complete(self, ti):
        time.sleep(45)

with DAG("slow", start_date=datetime(2024, 1, 1), schedule=None):
    Slow(task_id="work")
"""


@pytest.mark.slow
def test_an_event_that_a_deployment_loses_to_overtime_is_lost_here_too(tmp_path):
    file = write_dag(tmp_path, "other", top=SLOW_EXTRACTION)
    with LocalEngine([file], config={"openlineage.execution_timeout": "90"}) as engine:
        (outcome,) = engine.run([Scenario("slow", "slow")])
        events = map(json.loads, outcome.events.read_text().splitlines())
        assert [event["eventType"] for event in events if event["job"]["name"] == "slow.work"] == ["START"]


TRIGGERS_BY_TEMPLATE = """
from airflow import DAG
try:
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
except ImportError:
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator
with DAG("parent", schedule=None):
    TriggerDagRunOperator(task_id="trigger", trigger_dag_id="{{ 'CHILD' | lower }}")
"""


def test_a_dag_with_a_computed_id_is_stored_as_it_parses_under_the_setup(tmp_path):
    write(tmp_path / "dags/parent.py", TRIGGERS_BY_TEMPLATE)
    write_dag(tmp_path, "child", "assert ti.try_number == 2")
    setup = Setup(config={"core.default_task_retries": "1"})
    with LocalEngine([tmp_path / "dags"]) as engine:
        (outcome,) = engine.run([Scenario("parent", "parent", setup)])
    states = [one.state for one in outcome.ledger.executions if one.dag_id == "child"]
    assert states == ["failed", "success"]


def test_a_task_runs_the_plugin_files_in_its_own_environment(tmp_path):
    if Version(installed_versions()[0]).release < (3, 2):
        pytest.skip("before Airflow 3.2, tasks inherit the plugins")
    write(tmp_path / "plugins/stage.py", "import os\nSTAGE = os.environ.get('STA' + 'GE')")
    write_dag(tmp_path, "reads", "import stage\nassert stage.STAGE == 'test'")
    with LocalEngine([tmp_path / "dags"], plugins=tmp_path / "plugins") as engine:
        (outcome,) = engine.run([Scenario("reads", "reads", Setup(env={"STAGE": "test"}))])
    assert [one.state for one in outcome.ledger.executions] == ["success"]
