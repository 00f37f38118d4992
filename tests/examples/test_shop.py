"""The example project, as its guide runs it. Each run starts its servers on other ports."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest
import yaml

pytestmark = [pytest.mark.airflow, pytest.mark.slow]

ROOT = Path(__file__).parents[2]
SHOP = ROOT / "examples/shop"
SETUP_KEYS = ("dag", "before", "dag_run", "audit")


@pytest.fixture(scope="module")
def environments(request):
    """One with this Airflow and the project's providers, and one for dbt and moto."""
    uv = [sys.executable, "-m", pytest.importorskip("uv").__name__, "--quiet"]
    pins = {f"{one.name}=={one.version}" for one in distributions() if one.name != "lineproof"}
    (airflow,) = (pin for pin in pins if pin.lower().startswith("apache-airflow=="))
    wanted = {
        f"shop-{airflow.partition('==')[2]}": [*pins, "-r", SHOP / "requirements.txt", "-e", ROOT],
        "shop-tools": ["-r", SHOP / "requirements-tools.txt"],
    }
    folders = [request.config.cache.mkdir("venvs") / name for name in wanted]
    for folder, packages in zip(folders, wanted.values(), strict=True):
        subprocess.run([*uv, "venv", "--allow-existing", "-p", sys.executable, folder], check=True)
        subprocess.run([*uv, "pip", "install", "-p", folder, *packages], check=True)
    return folders


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(SHOP, tmp_path / "shop", ignore=shutil.ignore_patterns(".*"))


@pytest.fixture
def run(environments, project):
    airflow, tools = environments

    def call(*options):
        command = [airflow / "bin/python", "-m", "pytest", "-q", *options]
        env = {**os.environ, "SHOP_TOOLS": str(tools)}
        done = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True, timeout=1800)
        return done.returncode, done.stdout + done.stderr

    return call


def test_the_committed_files_pass(run):
    status, output = run()
    assert (status, "2 passed" in output) == (0, True), output


def test_what_is_recorded_passes_on_other_ports_until_the_extractor_breaks(run, project):
    for file in project.glob("expected_events/[!_]*.yaml"):
        setup = {key: value for key, value in yaml.safe_load(file.read_text()).items() if key in SETUP_KEYS}
        file.write_text(yaml.safe_dump(setup))
    for options in (["--lineproof-update"], []):
        status, output = run(*options)
        assert (status, "2 passed" in output) == (0, True), output
    extractor = project / "include/extractors.py"
    extractor.write_text(extractor.read_text().replace(".public.", ".staging."))
    status, output = run("-k", "orders")
    assert (status, "shop.staging.orders" in output) == (1, True), output
