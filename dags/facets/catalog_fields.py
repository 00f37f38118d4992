"""Sets everything that a data catalog reads from a DAG and a task."""

from datetime import datetime, timedelta

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.facet_v2 import sql_job

try:
    from airflow.sdk import DAG, TaskGroup
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.utils.task_group import TaskGroup

# Atlan keeps ten of a DAG's email addresses, so the eleventh is lost.
OWNERS = ", ".join(["finance", *(f"team{number:02}@example.com" for number in range(1, 12))])


class Query(SQLExecuteQueryOperator):
    """With SQLite's hook, the stock operator reports no SQL."""

    def get_openlineage_facets_on_start(self):
        return OperatorLineage(job_facets={"sql": sql_job.SQLJobFacet(query=self.sql)})


with (
    DAG(
        "catalog_fields",
        description="Sums the day's orders",
        start_date=datetime(2024, 1, 1),
        schedule=timedelta(hours=6),
        catchup=False,
        tags=["orders", "finance"],
    ),
    TaskGroup("warehouse"),
):
    Query(
        task_id="total",
        conn_id="orders_db",
        sql="SELECT 19 + 23 AS total",
        owner=OWNERS,
        pool_slots=2,
        priority_weight=5,
        queue="reporting",
        retries=3,
        trigger_rule="none_failed",
    )
