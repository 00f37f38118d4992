"""What the Spark, Glue and EMR operators add to a job, so that it names the task as its parent."""

import attrs
from airflow.providers.openlineage.extractors import OperatorLineage
from airflow.providers.openlineage.utils import spark
from openlineage.client.facet_v2 import RunFacet

try:
    from airflow.sdk import DAG, BaseOperator
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.models import BaseOperator

OWN = "spark.openlineage.parentJobName"


@attrs.define
class Submitted(RunFacet):
    jobs: dict


def emr_defaults(properties):
    return {"applicationConfiguration": [{"classification": "spark-defaults", "properties": properties}]}


class Submit(BaseOperator):
    def execute(self, context):
        inject = spark.inject_parent_job_information_into_spark_properties
        self.jobs = {"spark": inject({"cores": "2"}, context), "spark_own": inject({OWN: "mine"}, context)}
        if inject := getattr(spark, "inject_parent_job_information_into_glue_arguments", None):
            self.jobs["glue"] = inject({"--conf": "cores=2", "--job": "sum"}, context)
            self.jobs["glue_bare"] = inject({}, context)
            self.jobs["glue_own"] = inject({"--conf": f"{OWN}=mine"}, context)
        if inject := getattr(spark, "inject_parent_job_information_into_emr_serverless_properties", None):
            self.jobs["emr"] = inject(emr_defaults({"cores": "2"}), context)
            self.jobs["emr_bare"] = inject(None, context)
            others = [{"classification": "hive-site"}, {"classification": "spark-defaults"}]
            self.jobs["emr_second"] = inject({"applicationConfiguration": others}, context)
            self.jobs["emr_own"] = inject(emr_defaults({OWN: "mine"}), context)

    def get_openlineage_facets_on_complete(self, task_instance):
        return OperatorLineage(run_facets={"submitted": Submitted(self.jobs)})


with DAG("spark_parent", schedule=None):
    Submit(task_id="submit")
