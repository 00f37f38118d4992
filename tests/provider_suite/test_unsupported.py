"""What an ``OpenLineageTestOperator`` asks for and lineproof cannot check is an error."""

import json

import pytest

from support.projects import HEADER, lineproof, write

pytestmark = pytest.mark.airflow

# The provider's operator as a later release might have it.
DAGS = """
class OpenLineageTestOperator(BaseOperator):
    def __init__(self, event_templates=None, file_path=None, fail_fast=False, in_order=False, **kwargs):
        super().__init__(**kwargs)
        self.event_templates, self.file_path = event_templates, file_path

    def execute(self, context):
        raise AssertionError("it was not disarmed")

    def _check_key(self, key): ...


class Stricter(OpenLineageTestOperator):
    def _check_key(self, key): ...


class Shorter(OpenLineageTestOperator):
    def __init__(self, job, **kwargs):
        super().__init__(event_templates={f"{job}.event.start": {"job": {"namespace": "default"}}}, **kwargs)


SameName = type("OpenLineageTestOperator", (OpenLineageTestOperator,), {"execute": lambda *_, **__: None})
TEMPLATES = {"checks.event.start": {"job": {"namespace": "default"}}}

with DAG("checks", start_date=datetime(2024, 1, 1), schedule=None):
    OpenLineageTestOperator(task_id="known", event_templates=TEMPLATES, fail_fast=True, in_order=False)
    OpenLineageTestOperator(task_id="unknown", event_templates=TEMPLATES, in_order=True)
    Shorter(task_id="shorter", job="checks")
    Stricter(task_id="stricter", event_templates=TEMPLATES)
    SameName(task_id="same_name", event_templates=TEMPLATES)
    OpenLineageTestOperator.partial(task_id="mapped").expand(event_templates=[TEMPLATES])
"""


def test_nothing_is_dropped_in_silence(tmp_path):
    write(tmp_path / "dags/checks.py", HEADER + DAGS)
    status, output = lineproof(tmp_path, "run", "--cores", "1", "--format", "json")
    findings = json.loads(output[output.index('{\n  "ok"') :])["findings"]
    overrides = "() overrides OpenLineageTestOperator's, and lineproof cannot see what it checks"
    assert (status, {finding["rule"] for finding in findings}) == (1, {"unsupported-operator"}), output
    assert sorted(finding["message"] for finding in findings) == [
        f"OpenLineageTestOperator.execute{overrides}",
        f"Stricter._check_key{overrides}",
        "lineproof does not know OpenLineageTestOperator's argument 'in_order', so it was not applied",
        "the OpenLineageTestOperator is mapped, so its templates are not known and were not checked",
    ]
