"""Tasks that succeed, fail and skip themselves.

The provider builds each kind of event in code of its own, so several scenarios run these DAGs.
"""

from datetime import datetime, timedelta

from airflow.exceptions import AirflowSkipException
from airflow.providers.openlineage.extractors import OperatorLineage
from airflow.timetables.interval import CronDataIntervalTimetable
from openlineage.client.event_v2 import Dataset
from openlineage.client.facet_v2 import external_query_run, sql_job

try:
    from airflow.sdk import DAG, BaseOperator
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.models import BaseOperator


def lineage(method, task):
    return OperatorLineage(
        inputs=[Dataset("file", f"/data/{method}/in.csv")],
        outputs=[Dataset("file", f"/data/{method}/out.csv")],
        run_facets={"externalQuery": external_query_run.ExternalQueryRunFacet(method, task.task_id)},
        job_facets={"sql": sql_job.SQLJobFacet(f"SELECT '{method}'")},
    )


class Ending(BaseOperator):
    """Ends as it is told to. Its lineage says which method gave it."""

    def __init__(self, how, **kwargs):
        super().__init__(**kwargs)
        self.how = how
        self._hook = self._inlets = self._outlets = self.handler = "left out of the full task info"

    def execute(self, context):
        if self.how == "fail":
            raise ValueError("fails on purpose")
        if self.how == "skip":
            raise AirflowSkipException("skips on purpose")

    def get_openlineage_facets_on_start(self):
        return lineage("start", self)

    def get_openlineage_facets_on_complete(self, task_instance):
        return lineage("complete", task_instance)

    def get_openlineage_facets_on_failure(self, task_instance):
        return lineage("failure", task_instance)


with DAG(
    "endings",
    description="Ends in every way",
    doc_md="# Endings",
    start_date=datetime(2024, 1, 1),
    schedule=CronDataIntervalTimetable("0 6 * * *", timezone="UTC"),
    catchup=False,
    tags=["orders", "daily"],
    owner_links={"sales": "https://example.com/sales"},
):
    Ending(task_id="succeeds", how="succeed")
    Ending(task_id="skips", how="skip")
    # The other tasks have the default owner, so their events name all the owners of the DAG.
    Ending(task_id="fails", how="fail") >> Ending(task_id="blocked", how="succeed", owner="sales, finance")

with DAG("mapped_endings", description="Ends in every way, mapped", schedule=None, tags=["orders"]):
    Ending.partial(
        task_id="end",
        owner="sales, finance",
        doc_md="# One for each ending",
        map_index_template="{{ task.how }}",
        retries=1,
        retry_delay=timedelta(seconds=1),
    ).expand(how=["succeed", "fail", "skip"])
