"""The allowances and the ledger rules, against what real Airflow does."""

import pytest

from lineproof.captures import Capture, ledger_path, save
from lineproof.verify import verify
from support.airflow_events import broken

pytestmark = pytest.mark.airflow

DAG = """
from airflow.exceptions import AirflowSkipException

try:
    from airflow.sdk import DAG, task
except ImportError:
    from airflow import DAG
    from airflow.decorators import task

with DAG("oddities", schedule=None):

    @task
    def unrendered(value): ...

    @task
    def skips_itself():
        raise AirflowSkipException

    @task
    def skipped_from_upstream(): ...

    @task(owner="example-password")
    def leaks(): ...

    unrendered("{{ nothing.here }}")
    skips_itself() >> skipped_from_upstream()
    leaks()
"""


def test_what_airflow_really_does_passes_and_its_neighbours_do_not(run_dag, tmp_path):
    (tmp_path / "oddities.py").write_text(DAG)
    connections = {"db": "postgres://etl:example-password@db.example.com"}
    capture = run_dag("oddities", dags=tmp_path / "oddities.py", connections=connections, check=False)
    save([capture], saved := tmp_path / "events.jsonl")
    assert "example-password" not in ledger_path(saved).read_text()
    verdicts = [[(f.rule, f.job, f.path) for f in verify(c).findings] for c in (capture, Capture.open(saved))]
    assert verdicts[0] == verdicts[1]
    assert {rule for rule, _, _ in verdicts[0]} == {"dag-state", "secret-leak"}

    events = [event.data for event in capture.events()]
    for run in capture.runs():
        others = [event for event in events if event["run"]["runId"] != run.run_id]
        assert "execution-without-run" in broken(others, capture.ledger), run.label
