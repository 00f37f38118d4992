"""DAGs for the tests of the remote engine. They run on Airflow 2 and 3."""

import os
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

from airflow.providers.openlineage.api.emission_policy import extend_global_openlineage_emission_policy

try:
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger
    from airflow.sdk import DAG, BaseOperator, task
except ImportError:
    from airflow import DAG
    from airflow.decorators import task
    from airflow.models import BaseOperator
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.triggers.temporal import TimeDeltaTrigger

START = datetime(2024, 1, 1, tzinfo=timezone.utc)
SOON = timedelta(seconds=1)


@task
def plain():
    pass


@task(retries=1, retry_delay=SOON)
def second_try(value, ti=None):
    if value == 1 and ti.try_number == 1:
        raise RuntimeError("not yet")


@task
def broken():
    raise RuntimeError("the warehouse is closed")


@task(retries=1, retry_delay=SOON)
def hangs_once(ti=None):
    if ti.try_number == 1:
        (Path(os.environ["AIRFLOW_HOME"]) / f"{ti.dag_id}.pid").write_text(str(os.getpid()))
        time.sleep(3600)


@task.sensor(mode="reschedule", poke_interval=20)
def second_poke(run_id=None):
    poked = Path(os.environ["AIRFLOW_HOME"]) / f"{run_id}.poked"
    before = poked.exists()
    poked.touch()
    return before


class Defers(BaseOperator):
    def execute(self, context):
        self.defer(trigger=TimeDeltaTrigger(SOON), method_name="resume")

    def resume(self, context, event=None):
        pass


with DAG("shapes", schedule=None):
    second_try.expand(value=[0, 1])
    Defers(task_id="defers")
    second_poke()
    EmptyOperator(task_id="empty")
    extend_global_openlineage_emission_policy(plain.override(task_id="silent")(), emit=False)
    plain.override(task_id="silent_by_config")()

with DAG("fails", schedule=None):
    broken() >> plain()

with DAG("parent", schedule=None):
    TriggerDagRunOperator(task_id="trigger", trigger_dag_id="child")

with DAG("child", schedule=None):
    plain()

with DAG("stepped", schedule=None):
    plain.override(task_id="first")() >> plain.override(task_id="second")()

with DAG("times_out", schedule=None, dagrun_timeout=timedelta(seconds=45)):
    broken.override(retries=1, retry_delay=timedelta(hours=1))()

with DAG("slow_retry", schedule=None):
    second_try.override(retry_delay=timedelta(seconds=70))(1)

with DAG("history", schedule="@daily", start_date=START, catchup=True):
    plain()

for name in ("bystander", "quiet_dag"):
    with DAG(name, schedule=None) as dag:
        plain()
extend_global_openlineage_emission_policy(dag, emit_dag_events=False)

for name in ("hangs", "loses_worker"):
    with DAG(name, schedule=None):
        hangs_once()
