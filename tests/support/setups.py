"""A small project with stubs, kinds of DAG run, `before`, kill steps, callbacks and child producers."""

import json
from datetime import datetime, timezone

from lineproof.engine.installed import installed_versions
from lineproof.model.scenario import DagRunSetup, Scenario, Setup, Step, Stub
from support.projects import HEADER, write

MARCH = datetime(2024, 3, 2, 3, tzinfo=timezone.utc)

DAGS = """
import subprocess, sys
from airflow.timetables.interval import CronDataIntervalTimetable
from airflow.providers.openlineage.extractors import OperatorLineage
from airflow.triggers.base import StartTriggerArgs
from openlineage.client.event_v2 import Dataset
from include.names import TABLE
try:
    from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
except ImportError:
    from airflow.sensors.external_task import ExternalTaskSensor

ROOT = Path(__file__).parents[1]
START = datetime(2024, 1, 1)
AT_THREE = CronDataIntervalTimetable("0 3 * * *", timezone="UTC")


class Unreachable(BaseOperator):
    template_fields = ("table",)

    def __init__(self, table, **kwargs):
        super().__init__(**kwargs)
        self.table = table

    def execute(self, context):
        raise ConnectionError("no warehouse")

    def get_openlineage_facets_on_complete(self, ti):
        return OperatorLineage(outputs=[Dataset("warehouse", self.table)])


class StartsInTriggerer(BaseOperator):
    start_from_trigger = True
    start_trigger_args = StartTriggerArgs("no_such.Trigger", "execute", trigger_kwargs={})

    def execute(self, context):
        raise ConnectionError("no API")


class Dated(Unreachable):
    def execute(self, context):
        pass


with DAG("stubbed", schedule=None, start_date=START):

    @task
    def tables():
        raise ConnectionError("no API")

    Unreachable.partial(task_id="load").expand(table=tables())
    Unreachable(task_id="rendered", table="{{ macros.shop.prefixed('" + TABLE + "') }}")
    Unreachable(task_id="notify_team", table="t")
    Unreachable(task_id="publish", table="t")
    StartsInTriggerer(task_id="wait")

with DAG("nightly", schedule=AT_THREE, start_date=START, catchup=True):
    Dated(task_id="export", table="{{ data_interval_start | default('none') }}/{{ dag_run.conf.get('k') }}")

with DAG("waiting", schedule=None, start_date=START):
    ExternalTaskSensor(task_id="wait", external_dag_id="nightly", poke_interval=0.2, timeout=5)

with DAG("victim", schedule=None, start_date=START):

    @task(retries=1, retry_delay=timedelta(seconds=1))
    def work(number):
        pass

    work.expand(number=[0, 1])


def called_back(context):
    subprocess.run([sys.executable, str(ROOT / "scripts/emit.py"), "from_callback"], check=True)


with DAG("children", schedule=None, start_date=START, on_success_callback=called_back):

    @task
    def spawn():
        emit, closed = [sys.executable, str(ROOT / "scripts/emit.py")], "http://127.0.0.1:9"
        subprocess.run([*emit, "inherited"], check=True)
        subprocess.run([*emit, "given_url"], env={"OPENLINEAGE_URL": closed}, check=True)
        subprocess.run([*emit, "given_file"], env={"OPENLINEAGE_CONFIG": str(ROOT / "own.yml")}, check=True)
        shell = f"OPENLINEAGE_CONFIG={ROOT}/own.yml {' '.join(emit)} set_in_shell"
        subprocess.run(shell, shell=True, check=True)
        subprocess.run([*emit, "set_in_code", closed], check=True)
        sys.argv[1:] = ["in_the_task", closed]
        exec((ROOT / "scripts/emit.py").read_text().partition("# client")[2], {"sys": sys})

    spawn()
"""

EMIT = """
import sys
sys.modules["lineproof"] = None  # as in an environment without it
# client
from datetime import datetime, timezone
from uuid import uuid4
from openlineage.client import OpenLineageClient
from openlineage.client.run import Job, Run, RunEvent, RunState
from openlineage.client.transport.http import HttpConfig, HttpTransport

name, *url = sys.argv[1:]
client = OpenLineageClient(transport=HttpTransport(HttpConfig(url[0])) if url else None)
now = datetime.now(timezone.utc).isoformat()
for job in (name, "filtered"):
    if job == name or name == "given_file":
        client.emit(RunEvent(RunState.START, now, Run(str(uuid4())), Job("child", job), "https://example.com"))
"""

PLUGIN = """
import os
from airflow.plugins_manager import AirflowPlugin

PREFIX = os.environ.get("SHOP_PREFIX", "dev")

def prefixed(name):
    return f"{PREFIX}_{name}"

class Shop(AirflowPlugin):
    name = "shop"
    macros = [prefixed]
"""

POLICY = "def task_policy(task): getattr(task, 'partial_kwargs', vars(task))['owner'] = 'platform'"

# The providers of Airflow 3.0 to 3.3 fail with a RecursionError on this option.
FULL_TASK_INFO = {"openlineage.include_full_task_info": str(not "3.0" <= installed_versions()[0] < "3.4")}
STUBS = (
    Stub(task="tables", value=["a", "b"]),
    Stub(task="notify_*", action="skips"),
    Stub(task="stubbed.publish", action="raises", value="the catalog is down"),
    Stub(operator="BaseOperator"),
)
SETUPS = {
    "stubbed": Setup(stubs=STUBS, env={"SHOP_PREFIX": "prod"}, config=FULL_TASK_INFO),
    "nightly[manual]": Setup(dag_run=DagRunSetup("manual", MARCH)),
    "nightly[scheduled]": Setup(dag_run=DagRunSetup("scheduled", MARCH)),
    "nightly[off schedule]": Setup(dag_run=DagRunSetup("scheduled", MARCH.replace(hour=0))),
    "waiting": Setup(before=("nightly",)),
    "waiting[after a failure]": Setup(before=("stubbed",), stubs=(Stub(task="wait"),)),
    "victim": Setup(steps=(Step("kill", "work", map_index=1),)),
    "children": Setup(),
}
ON_DEMAND = {
    "nightly[backfill]": Setup(dag_run=DagRunSetup("backfill", MARCH), conf={"k": "v"}),
    "nightly[no date]": Setup(dag_run=DagRunSetup(has_logical_date=False)),
    "victim[worker]": Setup(steps=(Step("kill", "work", map_index=0, worker=True),)),
    "nightly[no victim]": Setup(steps=(Step("kill", "exprot"),)),
}


def scenario(name):
    return Scenario(name, name.partition("[")[0], (SETUPS | ON_DEMAND)[name])


def engine_for(kind, root):
    """Write the project, and start an engine of this class on it."""
    write(root / "dags/all.py", HEADER + DAGS)
    write(root / "scripts/emit.py", EMIT)
    write(root / "include/names.py", "TABLE = 'orders'")
    write(root / "openlineage/__init__.py", "")  # it must not hide the installed package
    write(root / "plugins/shop.py", PLUGIN)
    write(root / "config/airflow_local_settings.py", POLICY)
    own = {"transport": {"type": "http", "url": "http://127.0.0.1:9"}}
    write(root / "own.yml", json.dumps(own | {"filters": [{"type": "exact", "match": "filtered"}]}))
    return kind([root / "dags"], plugins=root / "plugins", python_path=[root / "config", root])
