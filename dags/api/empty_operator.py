"""The provider's own EmptyOperator, which a worker runs, so that it emits."""

from airflow.providers.openlineage.operators.empty import EmptyOperator
from openlineage.client.event_v2 import Dataset

try:
    from airflow.sdk import DAG
except ImportError:  # Airflow 2
    from airflow import DAG

with DAG("empty_operator", schedule=None):
    EmptyOperator(task_id="marker", outlets=[Dataset("file", "/data/orders.csv")])
