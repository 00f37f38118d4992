"""The functions with which a task reports its own datasets and queries."""

from datetime import datetime, timezone

import attrs
from airflow.providers.common.compat.sdk import DAG, task
from airflow.providers.openlineage.api import emit_dataset_lineage, emit_query_lineage, is_openlineage_active
from airflow.timetables.interval import CronDataIntervalTimetable
from openlineage.client.event_v2 import Dataset
from openlineage.client.facet_v2 import RunFacet, documentation_job, external_query_run, job_type_job, sql_job

ORDERS, TOTALS = Dataset("file", "/data/orders.csv"), Dataset("file", "/data/totals.csv")


def wrong_call(function, **arguments):
    """What the call raises with `raise_on_error`. Without that, it only logs a warning."""
    function(**arguments)
    try:
        function(**arguments, raise_on_error=True)
    except Exception as error:
        return type(error).__name__


@attrs.define
class Answers(RunFacet):
    active: bool
    errors: list


with DAG(
    "manual_lineage",
    description="Reports its own lineage",
    start_date=datetime(2024, 1, 1),
    schedule=CronDataIntervalTimetable("0 6 * * *", timezone="UTC"),
    catchup=False,
    tags=["orders", "daily"],
):

    @task(owner="sales, finance", doc_md="# Sums")
    def datasets():
        emit_dataset_lineage(
            inputs=[ORDERS],
            outputs=[TOTALS],
            additional_run_facets={"externalQuery": external_query_run.ExternalQueryRunFacet("7", "shop")},
            additional_job_facets={
                "sql": sql_job.SQLJobFacet("SELECT 7"),
                "jobType": job_type_job.JobTypeJobFacet(processingType="STREAMING", integration="OTHER"),
            },
        )

    @task
    def queries(ti=None):
        errors = [
            wrong_call(emit_dataset_lineage),
            wrong_call(emit_dataset_lineage, inputs=["orders"]),
            wrong_call(emit_query_lineage, job_name="never", start_time="yesterday"),
        ]
        answers = {"answers": Answers(is_openlineage_active(), errors)}
        emit_dataset_lineage(outputs=[TOTALS], task_instance=ti, additional_run_facets=answers)
        emit_query_lineage(
            query_id="query-1",
            query_source_namespace="mysql://db.example.com:3306",
            query_text="INSERT INTO `totals` SELECT * FROM mart.`orders`",
            default_schema="shop",
            inputs=[ORDERS],
            outputs=[TOTALS],
            start_time=datetime(2026, 3, 31, 6, 0, tzinfo=timezone.utc),
            end_time=datetime(2026, 3, 31, 6, 5, tzinfo=timezone.utc),
        )
        emit_query_lineage(
            query_id="left out, since it has no namespace",
            query_text="SELECT 1 / 0 FROM orders",
            is_successful=False,
            error_message="division by zero",
            additional_run_facets={"externalQuery": external_query_run.ExternalQueryRunFacet("8", "shop")},
        )
        emit_query_lineage(query_source_namespace="trino://trino:8080", query_text="NOT SQL AT ALL")
        emit_query_lineage(
            job_name="nightly_copy",
            query_source_namespace="trino://trino:8080",
            query_text="INSERT INTO mart.public.totals SELECT * FROM orders",
            default_database="shop",
            default_schema="public",
            additional_job_facets={
                "documentation": documentation_job.DocumentationJobFacet("Copies the orders")
            },
            task_instance=ti,
        )

    datasets() >> queries()
