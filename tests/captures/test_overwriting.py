import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from lineproof.captures import Capture, save
from support.airflow_events import dag_run, execution, ledger, task_run
from support.datasets import run_of
from support.projects import lineproof, wait_until, write, write_dag, write_expected


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save([Capture.of(dag_run(*task_run()), ledger(execution()))], "etl.jsonl")
    save([Capture.of(run_of())], "spark.jsonl")
    save([Capture.of(run_of())], "folder/one.jsonl")
    write_dag(tmp_path, "etl")
    write_expected(tmp_path, "etl", "runs: [{task: load}]")
    write(tmp_path / "schemas/cost.json", "{}")
    write(tmp_path / "plugins/owners.yaml", "")
    write(tmp_path / "dags/load.sql", "")
    write(tmp_path / "pyproject.toml", '[tool.lineproof]\nschemas = "schemas"\n')
    os.link("etl.jsonl", "hard.html")
    Path("soft.html").symlink_to("expected_events/etl.yaml")
    return tmp_path


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("report etl.jsonl -o etl.jsonl", "it is an input"),
        ("report etl.jsonl -o folder/../hard.html", "it is an input"),
        ("report spark.jsonl -o etl.ledger.json", "are for ledgers"),
        ("report etl.jsonl --expected expected_events -o soft.html", "it is in expected_events"),
        ("report etl.jsonl --expected expected_events/etl.yaml -o soft.html", "it is an input"),
        ("report etl.jsonl -o schemas/cost.json", "it is in schemas"),
        ("report etl.jsonl -o pyproject.toml", "the project's settings"),
        ("report folder -o folder/new.html", "it is in folder"),
        ("record folder --expected folder/expected", "it is in folder"),
        ("merge spark.jsonl --events-out spark.jsonl", "it is an input"),
        ("merge spark.jsonl --events-out etl.json", "share the ledger etl.ledger.json with etl.jsonl"),
        ("merge etl.jsonl --events-out etl.jsonl.gz", "share the ledger"),
        ("merge etl.jsonl --events-out spark", "share the ledger spark.ledger.json with spark.jsonl"),
        ("serve --port 0 --events-out etl.ndjson", "share the ledger"),
        ("run --report dags/etl.py", "are for source code"),
        ("run --events-out dags/load.sql", "it is in dags"),
        ("run --events-out expected_events/etl.yaml", "it is in expected_events"),
        ("run --report plugins/owners.yaml", "it is in plugins"),
        ("run --report schemas/cost.json", "it is in schemas"),
        ("run --events-out etl.json", "share the ledger"),
        ("run --events-out out --report out", "two of this command's outputs"),
    ],
)
def test_a_command_refuses_before_it_writes(project, cli, command, reason):
    before = contents(project)
    status, _, err = cli(*command.split())
    assert (status, contents(project)) == (2, before)
    assert "will not write" in err
    assert reason in err


@pytest.mark.parametrize(
    "option", ["--lineproof-report=expected_events/etl.yaml", "--lineproof-events-out=dags/etl.py"]
)
def test_so_does_pytest(project, option):
    before = contents(project)
    status, output = lineproof(project, option, "-p", "no:cacheprovider", module="pytest")
    assert (status, contents(project)) == (pytest.ExitCode.USAGE_ERROR, before)
    assert "will not write" in output


def test_the_ledger_of_an_empty_capture_is_kept(project, cli):
    Path("etl.jsonl").write_text("")
    assert cli("merge", "spark.jsonl", "--events-out", "etl.json")[0] == 2
    assert Path("etl.ledger.json").exists()


def test_an_earlier_output_is_replaced(project, cli):
    write(project / "all.json", '{"ok": true, "findings": []}')
    for _ in range(2):
        assert cli("merge", "etl.jsonl", "--events-out", "all.jsonl")[0] == 0
        assert cli("report", "all.jsonl", "-o", "page.html")[0] == 0


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_names_the_file(project, cli):
    status, _, err = cli("merge", "spark.jsonl", "--events-out", "/dev/full")
    assert (status, err) == (2, "lineproof: error: cannot write /dev/full: No space left on device\n")


# A merge that stops in the middle of writing, until it is killed.
STALLED = """
import sys, time
from lineproof import cli
from lineproof.captures import Capture

def entries(self):
    time.sleep(600)
    yield

Capture.entries = entries
sys.exit(cli.main(["merge", "-", "--events-out", "out/all.jsonl"]))
"""


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_merge_leaves_no_temporary_file(project, how):
    (temporary := project / "tmp").mkdir()
    write(project / "out/all.jsonl", "old")
    options = {"env": os.environ | {"TMPDIR": str(temporary)}, "stdin": subprocess.DEVNULL}

    def left():
        return [*temporary.iterdir(), *project.glob("out/.*")]

    with subprocess.Popen([sys.executable, "-c", STALLED], **options) as merge:
        try:
            wait_until(lambda: len(left()) == 2)
        finally:
            merge.send_signal(how)
    assert Path("out/all.jsonl").read_text() == "old"
    if how == signal.SIGKILL:
        assert len(left()) == 2
        command = [sys.executable, "-m", "lineproof", "merge", "-", "spark.jsonl", "--events-out", "out/b"]
        subprocess.run(command, check=True, **options)
    assert left() == []
