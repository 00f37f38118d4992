"""coverage.py and pytest-cov see the lines that run in Airflow's forks."""

import json
import sys

import pytest

from lineproof.engine import measuring
from support.projects import lineproof, write

DAG = """
from airflow import DAG
from airflow.models import BaseOperator


class Copy(BaseOperator):
    def execute(self, context):
        return "in the task's process"

    def get_openlineage_facets_on_complete(self, task_instance):
        from airflow.providers.openlineage.extractors import OperatorLineage

        return OperatorLineage()

    def get_openlineage_facets_on_failure(self, task_instance):
        return "never"


with DAG("copy", schedule=None):
    Copy(task_id="copy")
"""


def test_nothing_is_passed_on_while_nothing_measures(monkeypatch):
    monkeypatch.delitem(sys.modules, "coverage", raising=False)
    assert measuring.variables() == {}


@pytest.mark.airflow
@pytest.mark.parametrize(
    "commands",
    [
        pytest.param(
            [("coverage", "run", "--source=dags", "-m", "lineproof", "run"), ("coverage", "json")],
            id="coverage",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            [("pytest", "dags", "--lineproof-dags=dags", "--cov=dags", "--cov-report=json")], id="pytest"
        ),
    ],
)
def test_only_the_method_that_never_runs_is_missing(tmp_path, commands):
    source = write(tmp_path / "dags/copying.py", DAG).read_text().splitlines()
    for module, *arguments in commands:
        status, output = lineproof(tmp_path, *arguments, module=module)
        assert status == 0, output
    measured = json.loads((tmp_path / "coverage.json").read_text())["files"]["dags/copying.py"]
    assert [source[line - 1].strip() for line in measured["missing_lines"]] == ['return "never"']
