"""What stops a run before it starts: a clear message, and status 2."""

import pytest

from lineproof.engine import installed
from support.projects import write, write_dag


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.airflow
def test_every_file_that_does_not_import_is_named(cli, tmp_path):
    write_dag(tmp_path, "good")
    write(tmp_path / "dags/bad.py", "from airflow import DAG\nimport no_such_module\n")
    write(tmp_path / "dags/typo.py", "from airflow import DAG\nwith DAG('x'\n")
    write(tmp_path / "dags/twin.py", (tmp_path / "dags/good.py").read_text())
    status, out, _ = cli("run")
    assert status == 2
    for part in (
        "dags/bad.py does not import",
        "line 2",
        "No module named 'no_such_module'",
        "dags/typo.py does not import",
        "good.py",
        "twin.py",
    ):
        assert part in out
    assert "sources.py" not in out


@pytest.mark.airflow
def test_a_folder_with_no_dags(cli, tmp_path):
    write(tmp_path / "dags/notes.py", "x = 1")
    status, _, err = cli("run")
    assert (status, err.split(".")[0]) == (2, "lineproof: error: there are no DAGs in dags")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "nowhere does not exist; name the folder or file that holds your DAGs"),
        ([".", "--expected", "typo"], "typo does not exist"),
        ([".", "--events-out", "."], ". is a folder; name the file to write"),
        ([".", "--config", "nonsense"], "must be SECTION.KEY=VALUE, not 'nonsense'"),
        ([".", "--shard", "3/2"], "must be I/N with I from 1 to N"),
        ([".", "--logical-date", "2999-01-01"], "is in the future"),
        ([".", "--logical-date", "01/02/2026"], "must be an ISO date"),
        (["--airflow-url", "http://127.0.0.1:1"], "expected files or --dag must say which DAGs to run"),
    ],
)
def test_bad_arguments(cli, arguments, message):
    status, _, err = cli("run", *arguments)
    assert status == 2
    assert message in err


@pytest.mark.parametrize(
    ("versions", "message"),
    [
        ({}, "running DAGs needs apache-airflow, which is not installed"),
        ({"apache-airflow": "3.1.0"}, "needs apache-airflow-providers-openlineage, which is not installed"),
        ({"apache-airflow": "2.9.3"}, "needs apache-airflow 2.10 or newer, and 2.9.3 is installed"),
    ],
)
def test_a_missing_or_old_airflow(cli, monkeypatch, versions, message):
    monkeypatch.setattr(installed, "_version", versions.get)
    status, _, err = cli("run", ".")
    assert status == 2
    assert message in err
