"""A DAG that triggers another. One scenario covers both."""

from datetime import datetime

try:
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.sdk import DAG, task
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.decorators import task
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator


with DAG("trigger_parent", start_date=datetime(2024, 1, 1), schedule=None):
    TriggerDagRunOperator(task_id="trigger", trigger_dag_id="trigger_child", conf={"batch": 7})

with DAG("trigger_child", start_date=datetime(2024, 1, 1), schedule=None):

    @task
    def work(dag_run=None):
        return dag_run.conf["batch"]

    work()
