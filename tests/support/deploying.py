"""Real deployments, each in a virtual environment of its own, so the project's stays as it is pinned."""

import subprocess
import sys
from contextlib import contextmanager
from importlib.metadata import distributions, version
from pathlib import Path

import pytest

from services import Deployment, DeploymentError, find_program

PROVIDER = "apache-airflow-providers-openlineage"
SHOWN_IN_EVENTS = (
    "apache-airflow-providers-standard",
    "apache-airflow-providers-common-sql",
    "openlineage-python",
)


@pytest.fixture(scope="session")
def deploy(request, tmp_path_factory):
    """``with deploy("celery", dags, config) as deployment``, with its credentials in the environment."""

    def python_for(kind):
        if kind == "celery":
            packages = [f"{name}=={version(name)}" for name in ("apache-airflow", PROVIDER)]
            packages += ["apache-airflow-providers-celery", "redis", "asyncpg", "psycopg[binary]"]
            # The same libraries as here, so that its events can be compared with the engine's.
            packages += [f"{name}=={version(name)}" for name in SHOWN_IN_EVENTS]
        elif kind == "twin":  # LocalExecutor, on all that is installed here
            packages = [f"{d.name}=={d.version}" for d in distributions() if d.name != "lineproof"]
            packages += ["asyncpg"]
        else:
            packages = ["apache-airflow==2.11.2", f"{PROVIDER}==2.20.3"]
        packages += ["apache-airflow-providers-sqlite", "psycopg2-binary", "-e", request.config.rootpath]
        python = request.config.cache.mkdir("venvs") / kind / "bin" / "python"
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--allow-existing", "-p", sys.executable, python.parents[1]], check=True)
        subprocess.run([*uv, "pip", "install", "-p", python, *packages], check=True)
        return str(python)

    @contextmanager
    def start(kind, dags: Path, config, **options):
        pytest.importorskip("uv")
        try:
            for program in ("initdb", "redis-server"):
                find_program(program)
        except DeploymentError as missing:
            pytest.skip(str(missing))
        # The DAG files do not change, and parsing them again would only take time from the tasks.
        old = kind == "airflow2" or version("apache-airflow").startswith("2.")
        section = "scheduler" if old else "dag_processor"
        config = {f"{section}.min_file_process_interval": "3600", **config}
        options |= {"postgres": True, "celery": kind == "celery", "config": config}
        deployment = Deployment(tmp_path_factory.mktemp(kind), dags, python_for(kind), **options)
        with deployment, pytest.MonkeyPatch.context() as patch:
            for name in ("LINEPROOF_AIRFLOW_TOKEN", "LINEPROOF_API_KEY"):
                patch.delenv(name, raising=False)
            for name, value in deployment.credentials.items():
                patch.setenv(name, value)
            yield deployment

    return start
