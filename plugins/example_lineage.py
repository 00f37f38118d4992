"""The extractors and facet functions that the scenarios in expected_events/config register."""

import attrs
from airflow.providers.openlineage.extractors.base import BaseExtractor, OperatorLineage
from openlineage.client.event_v2 import Dataset
from openlineage.client.facet_v2 import RunFacet

try:
    from airflow.sdk.log import mask_secret
except ImportError:
    try:
        from airflow.sdk.execution_time.secrets_masker import mask_secret
    except ImportError:  # Airflow 2
        from airflow.utils.log.secrets_masker import mask_secret

# A secret that Airflow knows from its start. dags/secrets/redaction.py puts it into an event.
mask_secret("dummy-vault-password")


class ExportExtractor(BaseExtractor):
    """Has no `extract_on_failure`, so `extract_on_complete` stands in."""

    @classmethod
    def get_operator_classnames(cls):
        return ["Export"]

    def _execute_extraction(self):
        return OperatorLineage(inputs=[Dataset("file", f"/data/{self.operator.task_id}.csv")])

    def extract_on_complete(self, task_instance):
        lineage = self.extract()
        lineage.outputs = [Dataset("file", f"/data/try-{task_instance.try_number}.csv")]
        return lineage


class ShellExtractor(BaseExtractor):
    """Replaces the provider's own extractor."""

    @classmethod
    def get_operator_classnames(cls):
        return ["BashOperator"]

    def _execute_extraction(self):
        return OperatorLineage(inputs=[Dataset("file", "/bin/true")])


class BrokenExtractor(BaseExtractor):
    @classmethod
    def get_operator_classnames(cls):
        return ["Unreadable"]

    def _execute_extraction(self):
        raise LookupError("the extractor fails on purpose")

    def extract_on_complete(self, task_instance):
        return "not an OperatorLineage"


@attrs.define
class Progress(RunFacet):
    task: str
    state: str


def progress(task_instance, state):
    return {"progress": Progress(task_instance.task_id, state.value)}


def same_progress(task_instance, state):
    return progress(task_instance, state)


def nothing(task_instance, state):
    return None


def not_a_mapping(task_instance, state):
    return [("pairs", Progress(task_instance.task_id, state.value))]


def broken(task_instance, state):
    raise LookupError("the facet function fails on purpose")
