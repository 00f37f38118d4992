"""Datasets that a task's hooks report while it runs."""

from airflow.providers.common.compat.lineage.hook import get_hook_lineage_collector
from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import Dataset
from openlineage.client.facet_v2 import external_query_run, sql_job

try:
    from airflow.sdk import DAG, BaseOperator
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.models import BaseOperator


class Copy(BaseOperator):
    def execute(self, context):
        collector = get_hook_lineage_collector()
        collector.add_input_asset(context=self, uri="file:///data/hook_in.csv")
        collector.add_input_asset(context=self, uri="tape://vault/has-no-converter")
        collector.add_output_asset(context=self, uri="file:///data/hook_out.csv")
        collector.add_output_asset(context=self, uri="tape://vault/has-no-converter")


class CopyWithFacets(Copy):
    def get_openlineage_facets_on_start(self):
        return OperatorLineage(
            run_facets={"externalQuery": external_query_run.ExternalQueryRunFacet("7", "warehouse")},
            job_facets={"sql": sql_job.SQLJobFacet("SELECT 7")},
        )


class CopyWithDatasets(Copy):
    def get_openlineage_facets_on_start(self):
        own = OperatorLineage(outputs=[Dataset("file", "/data/method.csv")])
        return own.merge(CopyWithFacets.get_openlineage_facets_on_start(self))


with DAG("hook_lineage", schedule=None, default_args={"inlets": [Dataset("file", "/data/inlet.csv")]}):
    Copy(task_id="no_methods")
    CopyWithFacets(task_id="only_facets")
    CopyWithDatasets(task_id="own_datasets")
