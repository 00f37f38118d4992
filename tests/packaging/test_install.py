"""Installed outside the checkout, as users install it."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.projects import write_dag, write_expected

pytestmark = [pytest.mark.airflow, pytest.mark.slow]

ROOT = Path(__file__).parents[2]
INSTALL = ["pip", "install", "--python", "venv", "-c", ROOT / "constraints/airflow-3.4.txt"]


def call(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def uv(*arguments, cwd):
    status, output = call(sys.executable, "-m", "uv", *arguments, cwd=cwd)
    assert status == 0, output


@pytest.fixture
def command(tmp_path):
    """Where lineproof will be, in an empty environment beside a project."""
    uv("venv", "--python", sys.executable, "venv", cwd=tmp_path)
    write_dag(tmp_path, "orders")
    write_expected(tmp_path, "orders")
    return tmp_path / "venv/bin/lineproof"


def test_from_git_it_can_install_itself_beside_another_airflow(tmp_path, command, monkeypatch):
    monkeypatch.setenv("LINEPROOF_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    uv(*INSTALL, f"lineproof @ git+{ROOT.as_uri()}", cwd=tmp_path)
    spec = shlex.join(["apache-airflow", "-c", str(ROOT / "constraints/airflow-2.11.txt")])
    status, output = call(command, "matrix", "--install", spec, cwd=tmp_path)
    assert (status, ["orders", "passed"] in map(str.split, output.splitlines())) == (0, True), output


def test_the_wheel_works_plain_and_with_airflow(tmp_path, command):
    uv("build", "--out-dir", tmp_path / "dist", cwd=ROOT)  # by way of the source distribution
    url = next((tmp_path / "dist").glob("*.whl")).as_uri()

    uv(*INSTALL, f"lineproof @ {url}", cwd=tmp_path)
    assert call(command, "lint", cwd=tmp_path)[0] == 0
    status, output = call(command, "run", cwd=tmp_path)
    assert (status, "running DAGs needs apache-airflow, which is not installed" in output) == (2, True)

    uv(*INSTALL, f"lineproof[airflow] @ {url}", cwd=tmp_path)
    status, output = call(
        command, "run", "--events-out", "events.jsonl", "--report", "report.html", cwd=tmp_path
    )
    assert (status, "passed  orders (2 runs)" in output) == (0, True), output
    assert call(command, "catalog", "events.jsonl", "--consumer", "atlan", cwd=tmp_path)[0] == 0

    # This one needs the examples' DAGs, shared file and plugins.
    status, output = call(command, "run", "--examples", "--dag", "custom_extractors", cwd=tmp_path)
    assert (status, "passed  custom_extractors (5 runs)" in output) == (0, True), output
