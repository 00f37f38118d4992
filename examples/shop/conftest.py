"""The servers that the DAGs use, on free ports of loopback. What these fixtures export reaches the tasks."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

HERE = Path(__file__).parent
HOST = "127.0.0.1"
# For lineproof's audit, which asks PostgreSQL what each task read and wrote.
AUDIT_SETTINGS = """
shared_preload_libraries = 'pgaudit'
pgaudit.log = 'read,write,ddl'
pgaudit.log_relation = on
log_line_prefix = '%m [%p] %d %a '
logging_collector = on
"""


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def server(command, is_ready, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            while not is_ready():
                assert process.poll() is None, f"{command[0]} stopped; its output is above"
                time.sleep(0.2)
            yield
        finally:
            process.send_signal(signal.SIGINT)


@pytest.fixture(scope="session")
def export():
    with pytest.MonkeyPatch.context() as patch:
        yield lambda name, value: patch.setenv(name, str(value))


@pytest.fixture(scope="session", autouse=True)
def tools(export):
    """The environment that holds dbt and moto."""
    folder = Path(os.environ.get("SHOP_TOOLS", HERE / ".tools")).absolute()
    if not (folder / "bin" / "dbt-ol").exists():
        pytest.exit(f"{folder} has no dbt-ol; make it a virtual environment with requirements-tools.txt", 2)
    export("SHOP_TOOLS", folder)
    return folder / "bin"


@pytest.fixture(scope="session", autouse=True)
def postgres(export):
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.exit("PostgreSQL is not installed", 2)
    programs, port = Path(initdb).resolve().parent, free_port()
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        create = [initdb, "data", "-U", "etl", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(create, check=True, stdout=subprocess.DEVNULL, **options)
        with Path(folder, "data", "postgresql.conf").open("a") as settings:
            settings.write(AUDIT_SETTINGS)
        start = [programs / "postgres", "-D", "data", "-h", HOST, "-p", str(port), "-k", "", "-F"]
        where = ["-q", "-h", HOST, "-p", str(port), "-U", "etl"]
        with server(start, lambda: subprocess.call([programs / "pg_isready", *where]) == 0, **options):
            seed = ["-d", "postgres", "-v", "ON_ERROR_STOP=1", "-f", HERE / "seed.sql"]
            subprocess.run([programs / "psql", *where, *seed], check=True)
            export("PG_PORT", port)
            yield


@pytest.fixture(scope="session", autouse=True)
def s3(export, tools):
    port, session = free_port(), requests.Session()
    session.trust_env = False

    def create_bucket():
        try:
            return session.put(f"http://{HOST}:{port}/shop-exports", timeout=30).ok
        except requests.ConnectionError:
            return False

    with server([tools / "moto_server", "-H", HOST, "-p", str(port)], create_bucket):
        export("S3_PORT", port)
        yield
