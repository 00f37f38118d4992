"""Operators whose lineage comes from the extractors in plugins/example_lineage.py."""

from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import Dataset

try:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.sdk import DAG, BaseOperator
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.models import BaseOperator
    from airflow.operators.bash import BashOperator


class Export(BaseOperator):
    def execute(self, context):
        if self.task_id == "fails":
            raise ValueError("fails on purpose")

    def get_openlineage_facets_on_start(self):
        return OperatorLineage(inputs=[Dataset("file", "/data/an-extractor-goes-first.csv")])


class Unreadable(Export):
    pass


with DAG("custom_extractors", schedule=None):
    Export(task_id="succeeds")
    Export(task_id="fails")
    Unreadable(task_id="unreadable")
    BashOperator(task_id="bash", bash_command="true")
