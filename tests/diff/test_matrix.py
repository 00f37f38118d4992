import json
from dataclasses import replace

import pytest

from lineproof.captures import Capture, save
from support import airflow_events as made


def scenario(dag, airflow, retries):
    names = {"dag": dag, "airflow": airflow}
    events = made.dag_run(*made.task_run(operator={"retries": retries}, **names), **names)
    return Capture.of(events, replace(made.ledger(made.execution(dag=dag), **names), provider="2.21.0"))


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save([scenario("etl", "3.9.0", 1)], "a.jsonl")
    save([scenario("etl", "3.10.0", 2), scenario("loop", "3.10.0", 0)], "b.jsonl")
    (tmp_path / "e").mkdir()
    (tmp_path / "e/etl.yaml").write_text(
        "dag: etl\nruns: [{task: load, end: {run.facets.airflow.task.retries: 1}}]"
    )
    (tmp_path / "e/loop.yaml").write_text('dag: loop\nrequires: {airflow: ">=3.10"}\nruns: [{task: load}]')


def test_the_table_is_in_order_of_version_with_each_upgrade_below(cli, project):
    status, out, _ = cli("matrix", "b.jsonl", "a.jsonl", "--expected", "e")
    assert status == 1
    assert out.splitlines() == [
        "Airflow   3.9.0    3.10.0",
        "provider  2.21.0   2.21.0",
        "--------  -------  ------",
        "etl       passed   FAILED",
        "loop      skipped  passed",
        "",
        "b.jsonl: [field-mismatch] etl.load, try 1: retries differs in the COMPLETE event",
        "",
        "== Airflow 3.9.0, provider 2.21.0 -> Airflow 3.10.0, provider 2.21.0",
        "May break a consumer:",
        "  run.facets.airflow.task.retries changed (2 events of etl.load)",
        "      1 -> 2",
        "      catalog: airflowTaskRetryNumber",
        "",
        "old: a.jsonl (Airflow 3.9.0, provider 2.21.0)",
        "new: b.jsonl (Airflow 3.10.0, provider 2.21.0)",
        "1 change, of which 1 may break a consumer; 2 runs in both.",
    ]


def test_differences_alone_do_not_fail_it(cli, project):
    status, out, _ = cli("matrix", "a.jsonl", "b.jsonl", "--format", "markdown")
    assert status == 0
    assert out.splitlines()[:4] == [
        "| scenario | Airflow `3.9.0`<br>provider `2.21.0` | Airflow `3.10.0`<br>provider `2.21.0` |",
        "|---|---|---|",
        "| `etl` | passed | passed |",
        "| `loop` | - | passed |",
    ]
    assert "`run.facets.airflow.task.retries changed`" in out


def test_json(cli, project):
    data = json.loads(cli("matrix", "a.jsonl", "b.jsonl", "--expected", "e", "--format", "json")[1])
    assert data["ok"] is False
    assert [(f["capture"], f["rule"]) for f in data["findings"]] == [("b.jsonl", "field-mismatch")]
    assert data["captures"][0]["scenarios"] == {"etl": "passed", "loop": "skipped"}
    assert [f["rule"] for f in data["upgrades"][0]["findings"]] == ["field-changed"]
