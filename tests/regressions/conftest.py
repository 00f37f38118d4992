"""Environments that hold an old release of the provider."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from lineproof.engine.local.engine import cache_folder

ROOT = Path(__file__).resolve().parents[2]
PROVIDER = "apache-airflow-providers-openlineage"
# Airflow 2.10 runs on nothing newer than 3.12, and the newest provider on nothing older than 3.11.
PYTHON = sys.executable if (3, 11) <= sys.version_info[:2] <= (3, 12) else "3.11"


def _call(*command, **options):
    return subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)


def _install(folder, airflow, provider):
    """There is one environment for each Airflow. Of its pins, only the provider's ever changes."""
    pins = (ROOT / "constraints" / f"airflow-{airflow}.txt").read_text(encoding="utf-8")
    constraints = folder.with_name(f"{folder.name}.txt")
    constraints.write_text(re.sub(rf"(?m)^{PROVIDER}==.*\n", "", pins), encoding="utf-8")
    uv = (sys.executable, "-m", "uv", "--quiet")
    wanted = ("--editable", f"{ROOT}[airflow]", f"{PROVIDER}=={provider}")
    for command in (
        (*uv, "venv", "--allow-existing", "--python", PYTHON, folder),
        (*uv, "pip", "install", "--python", folder, "--constraint", constraints, *wanted),
    ):
        done = _call(*command)
        assert done.returncode == 0, done.stderr


@pytest.fixture
def lineproof_on(tmp_path):
    """``lineproof_on("2.10", "1.14.0", "run", ...)`` gives the exit status and the errors by rule."""

    def call(airflow, provider, *arguments):
        folder = cache_folder() / "regressions" / f"airflow-{airflow}"
        folder.parent.mkdir(parents=True, exist_ok=True)
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        with FileLock(folder.with_name(f"{folder.name}.lock")):
            _install(folder, airflow, provider)
            command = (folder / "bin" / "lineproof", *arguments, "--format", "json")
            done = _call(*command, cwd=tmp_path, env=environment)
        assert done.returncode in (0, 1), done.stdout + done.stderr
        errors = {}
        for finding in json.loads(done.stdout)["findings"]:
            if finding["severity"] == "error":
                errors.setdefault(finding["rule"], []).append(finding)
        return done.returncode, errors

    return call
