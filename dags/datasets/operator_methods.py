"""Operators that have only some of the lineage methods, or whose methods go wrong."""

from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import Dataset
from openlineage.client.facet_v2 import job_type_job, parent_run

try:
    from airflow.sdk import DAG, BaseOperator
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.models import BaseOperator


class Failing(BaseOperator):
    def execute(self, context):
        raise ValueError("fails on purpose")


class OnlyStart(Failing):
    def get_openlineage_facets_on_start(self):
        return OperatorLineage(inputs=[Dataset("file", "/data/start.csv")])


class OnlyComplete(Failing):
    def get_openlineage_facets_on_complete(self, task_instance):
        return OperatorLineage(outputs=[Dataset("file", f"/data/{task_instance.task_id}.csv")])


class Broken(BaseOperator):
    def execute(self, context):
        pass

    def get_openlineage_facets_on_start(self):
        raise LookupError("the lineage fails on purpose")

    def get_openlineage_facets_on_complete(self, task_instance):
        return None


class Overreaching(Failing):
    """Returns facets that are the provider's to set."""

    def get_openlineage_facets_on_start(self):
        stranger = parent_run.ParentRunFacet(
            parent_run.Run("018f3c5e-7a10-7c42-9b1d-5e8f0a6d2c34"), parent_run.Job("elsewhere", "stranger")
        )
        kind = job_type_job.JobTypeJobFacet(processingType="STREAMING", integration="OTHER", jobType="JOB")
        return OperatorLineage(run_facets={"parent": stranger}, job_facets={"jobType": kind})


with DAG("operator_methods", schedule=None, default_args={"inlets": [Dataset("file", "/data/inlet.csv")]}):
    OnlyStart(task_id="only_start")
    OnlyComplete(task_id="only_complete")
    Broken(task_id="broken")
    Overreaching(task_id="overreaching")
