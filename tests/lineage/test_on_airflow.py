"""An assertion across two real DAGs has the same outcome through ``run`` and pytest."""

import json

import pytest

from support import projects

pytestmark = pytest.mark.airflow

DAG = """
class Copy(BaseOperator):
    def execute(self, context):
        pass

    def get_openlineage_facets_on_start(self):
        from airflow.providers.openlineage.extractors import OperatorLineage
        from openlineage.client.event_v2 import Dataset

        inputs, outputs = ([Dataset("postgres://{host}:5432", "shop.public." + name)] for name in {tables})
        return OperatorLineage(inputs, outputs)

with DAG("{name}", start_date=datetime(2024, 1, 1), schedule=None):
    Copy(task_id="work")
"""
SHARED = """\
lineage:
  - has_lineage: "*.work"
  - {from: {job: first.work}, feeds: {job: second.work}}
"""


@pytest.fixture
def project(tmp_path):
    """The second DAG reads what the first wrote, but under another host name."""
    for name, host, tables in (("first", "localhost", ["a", "b"]), ("second", "127.0.0.1", ["b", "c"])):
        source = projects.HEADER + DAG.format(name=name, host=host, tables=tables)
        projects.write(tmp_path / f"dags/{name}.py", source)
        projects.write_expected(tmp_path, name)
    projects.write(tmp_path / "expected_events/_shared.yaml", SHARED)
    projects.write(tmp_path / "pyproject.toml", "[tool.lineproof]\n")
    return tmp_path


@pytest.mark.parametrize(
    ("argv", "status", "not_passed"),
    [((), 1, ["failed"]), (("--dag", "first"), 0, ["unchecked", "unchecked"])],
)
def test_run(project, argv, status, not_passed):
    code, output = projects.finish(projects.start(project, "run", "--cores", "1", "--format", "json", *argv))
    data, _ = json.JSONDecoder().raw_decode(output, output.index("{"))
    assert code == status
    assert [one["status"] for one in data["not_passed"] if one["name"].startswith("lineage:")] == not_passed


@pytest.mark.parametrize(
    ("argv", "status"), [pytest.param(("-n", "2"), 1, marks=pytest.mark.slow), (("-k", "first"), 0)]
)
def test_pytest(project, argv, status):
    code, output = projects.finish(projects.start(project, *argv, module="pytest"))
    assert code == status, output
    for rule in ("[dataset-identity-split]", "[lineage-not-connected]"):
        assert output.count(rule) == status, output
    assert ("2 not evaluated" in output) != status, output
