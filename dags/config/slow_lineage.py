"""An operator whose lineage takes longer than `execution_timeout` allows."""

import time

try:
    from airflow.sdk import DAG, BaseOperator
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.models import BaseOperator


class Slow(BaseOperator):
    def execute(self, context):
        pass

    def get_openlineage_facets_on_start(self):
        time.sleep(30)


with DAG("slow_lineage", schedule=None):
    Slow(task_id="slow")
