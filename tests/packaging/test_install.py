"""Installed outside the checkout, as users install it."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.projects import write_dag, write_expected

pytestmark = [pytest.mark.airflow, pytest.mark.slow]

ROOT = Path(__file__).parents[2]


def call(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def uv(*arguments, cwd):
    status, output = call(sys.executable, "-m", "uv", *arguments, cwd=cwd)
    assert status == 0, output


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_works_plain_and_with_airflow(tmp_path, source):
    pytest.importorskip("uv")
    if source == "wheel":
        uv("build", "--out-dir", tmp_path / "dist", cwd=ROOT)  # by way of the source distribution
        url = next((tmp_path / "dist").glob("*.whl")).as_uri()
    else:
        url = f"git+{ROOT.as_uri()}"
    uv("venv", "--python", sys.executable, "venv", cwd=tmp_path)
    install = ["pip", "install", "--python", "venv", "-c", ROOT / "constraints/airflow-3.4.txt"]
    command = tmp_path / "venv/bin/lineproof"
    write_dag(tmp_path, "orders")
    write_expected(tmp_path, "orders")

    uv(*install, f"lineproof @ {url}", cwd=tmp_path)
    assert call(command, "lint", cwd=tmp_path)[0] == 0
    status, output = call(command, "run", cwd=tmp_path)
    assert (status, "running DAGs needs apache-airflow, which is not installed" in output) == (2, True)

    uv(*install, f"lineproof[airflow] @ {url}", cwd=tmp_path)
    status, output = call(
        command, "run", "--events-out", "events.jsonl", "--report", "report.html", cwd=tmp_path
    )
    assert (status, "passed  orders (2 runs)" in output) == (0, True), output
    assert call(command, "catalog", "events.jsonl", "--consumer", "atlan", cwd=tmp_path)[0] == 0

    # This one needs the examples' DAGs, shared file and plugins.
    status, output = call(command, "run", "--examples", "--dag", "custom_extractors", cwd=tmp_path)
    assert (status, "passed  custom_extractors (5 runs)" in output) == (0, True), output
