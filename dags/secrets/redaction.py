"""Secrets in each place from which they could reach an event."""

import attrs
from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import Dataset
from openlineage.client.facet_v2 import RunFacet, sql_job

try:
    from airflow.sdk import DAG, BaseOperator
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.models import BaseOperator


@attrs.define
class Login(RunFacet):
    user: str
    password: str
    options: dict
    greeting: str
    #: Not secret, whatever its name suggests.
    secret_name: str

    _additional_skip_redact = ["secret_name"]  # noqa: RUF012


@attrs.frozen
class Endpoint:
    """The redactor cannot assign to its attributes."""

    host: str


class Upload(BaseOperator):
    greeting = "none yet"

    def execute(self, context):
        from example_lineage import mask_secret

        mask_secret("dummy-session")
        self.greeting = "welcome, dummy-session"

    def get_openlineage_facets_on_start(self):
        deep = {"client": {"private_key": "dummy-key"}}
        for _ in range(10):  # far below the five levels that Airflow's own masker reaches
            deep = {"tls": deep}
        options = {"region": "eu", "proxies": [deep], "endpoint": Endpoint("db")}
        return OperatorLineage(
            inputs=[Dataset("file", "/data/orders.csv")],
            run_facets={"login": Login("etl", "dummy-password", options, self.greeting, "shop/etl")},
            job_facets={"sql": sql_job.SQLJobFacet("COPY orders PASSWORD 'dummy-vault-password'")},
        )


with DAG("redaction", schedule=None):
    Upload(task_id="upload", executor_config={"image": "etl:7", "api_key": "dummy-api-key"})
