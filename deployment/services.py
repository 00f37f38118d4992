"""A distributed Airflow on this machine, for trying ``lineproof run --airflow-url``.

    python deployment/services.py start /tmp/airflow --celery --dags dags
    python deployment/services.py stop /tmp/airflow

It adds PostgreSQL, Redis and Celery workers to the stock engine's services. Tests and benchmarks use
``with Deployment(home, dags, ...) as deployment``.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from lineproof.engine.environment import http_transport, inherited_environment
from lineproof.engine.remote.api import PASSWORD, USERNAME
from lineproof.engine.stock import services
from lineproof.engine.stock.services import HOST, Services, answers, free_port, variable_name
from lineproof.engine.stock.services import ServiceError as DeploymentError

#: Those that the examples use.
QUEUES = "default,reporting"
OWNER = "deployment.json"
NOBODY = 65534
AS_NOBODY = f"import os, sys; os.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY}); "


def find_program(name: str) -> str:
    """Look on PATH, where conda-forge's builds are, then where Debian keeps PostgreSQL's servers."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if found := shutil.which(name) or (debian and str(debian[-1])):
        return found
    raise DeploymentError(f"{name} was not found; install the packages postgresql and redis-server")


class Deployment(Services):
    """``celery`` is CeleryExecutor on Redis and PostgreSQL, with two workers. ``slots`` tasks run at once.

    The provider sends its events to ``collector_port``, unless ``config`` names another transport.
    """

    def __init__(
        self,
        home: Path,
        dags: Path,
        python: str = sys.executable,
        postgres: bool = False,
        celery: bool = False,
        config: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        triggerer: bool = True,
        slots: int = 4,
        collector_port: int | None = None,
    ) -> None:
        ask = "from importlib.metadata import version; print(version('apache-airflow'))"
        version = subprocess.run(
            [python, "-c", ask], capture_output=True, text=True, check=False
        ).stdout.strip()
        if not version:
            raise DeploymentError(f"{python} does not have apache-airflow")
        self.postgres, self.celery, self._triggerer, self._slots = (
            postgres or celery,
            celery,
            triggerer,
            slots,
        )
        self.collector_port = collector_port or free_port()
        self._postgres_folder: Path | None = None
        one_by_one = version.startswith("2.") and not self.postgres  # Airflow 2 allows no more on SQLite
        settings = {
            "core.dags_folder": str(dags.resolve()),
            "core.executor": "CeleryExecutor"
            if celery
            else "SequentialExecutor"
            if one_by_one
            else "LocalExecutor",
            "core.parallelism": str(slots),
            "celery.sync_parallelism": "1",
            "openlineage.transport": json.dumps(http_transport(f"http://{HOST}:{self.collector_port}")),
            **(config or {}),
        }
        environment = {
            **inherited_environment(),
            "PATH": f"{Path(python).parent}{os.pathsep}{os.environ.get('PATH', '')}",
            **{variable_name(key): value for key, value in settings.items()},
            **(env or {}),
        }
        super().__init__(home.resolve(), environment, version, python=python, cwd=home.resolve())

    @property
    def credentials(self) -> dict[str, str]:
        """The environment variables with which lineproof signs in."""
        return {USERNAME: services.USERNAME, PASSWORD: self.password}

    def __enter__(self) -> Deployment:
        """Return once the API answers and the DAGs are parsed."""
        try:
            self._start_all()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if postgres := self.processes.get("postgres"):
            with suppress(psutil.Error):
                for server in psutil.Process(postgres.pid).children():
                    server.send_signal(signal.SIGQUIT)  # SIGKILL would leak its shared memory
            postgres.wait(10)
        self.stop()
        if self._postgres_folder:
            shutil.rmtree(self._postgres_folder, ignore_errors=True)

    def service_of(self, pid: int) -> str:
        """The service that a process belongs to: ``worker-1``, ``scheduler``."""
        ancestors = {process.pid for process in psutil.Process(pid).parents()}
        return next(name for name, process in self.processes.items() if process.pid in ancestors)

    def _start_all(self) -> None:
        if self.postgres:
            self.environ[variable_name("database.sql_alchemy_conn")] = self._start_postgres()
        if self.celery:
            names = map(variable_name, ("celery.broker_url", "celery.result_backend"))
            self.environ.update(dict.fromkeys(names, self._start_redis()))
        self.migrate()
        self.create_user()
        # A DAG that does not import is the user's to see through the API, not a reason to stop here.
        with suppress(DeploymentError):
            self.airflow("dags", "reserialize")
        workers = ("worker-1", "worker-2") if self.celery else ()
        for name in workers:
            own = ["-H", f"{name}@localhost", "--pid", str(self.home / f"{name}.pid"), "-q", QUEUES]
            slots = str(max(1, self._slots // 2))
            self.start_service("celery", "worker", "--skip-serve-logs", "-c", slots, *own, name=name)
        self.start(triggerer=self._triggerer)
        self.wait_until(
            "the workers did not start", lambda: all(" ready." in self.processes[n].output for n in workers)
        )

    def _start_postgres(self) -> str:
        programs, port = Path(find_program("initdb")).resolve().parent, free_port()
        # PostgreSQL refuses to run as root, and another user may be unable to reach ``home``.
        folder = self._postgres_folder = Path(tempfile.mkdtemp(prefix="lineproof-postgres-"))
        (folder / "password").write_text(self.password)
        prefix = []
        if os.geteuid() == 0:
            prefix = [sys.executable, "-c", AS_NOBODY + "os.execv(sys.argv[1], sys.argv[1:])"]
            for path in (folder, folder / "password"):
                os.chown(path, NOBODY, NOBODY)
        access = ["-U", "airflow", "-A", "scram-sha-256", "--pwfile", "password"]
        initdb = [str(programs / "initdb"), "-D", "data", "-E", "UTF8", "--no-locale", "-N", *access]
        self.run("initdb", [*prefix, *initdb], cwd=folder)
        command = [str(programs / "postgres"), "-D", "data", "-F", "-h", HOST, "-p", str(port), "-k", ""]
        server = self.spawn("postgres", [*prefix, *command], service=True, cwd=folder)
        self.wait_until("PostgreSQL did not start", lambda: "ready to accept connections" in server.output)
        return f"postgresql+psycopg2://airflow:{self.password}@{HOST}:{port}/postgres"

    def _start_redis(self) -> str:
        port, settings = free_port(), self.home / "redis.conf"
        settings.write_text(f'bind {HOST}\nport {port}\nsave ""\nrequirepass {self.password}\n')
        self.spawn("redis", [find_program("redis-server"), str(settings)], service=True)
        self.wait_until("Redis did not start", lambda: answers(port, b"PING\r\n"))
        return f"redis://:{self.password}@{HOST}:{port}/0"


def start(args: argparse.Namespace) -> None:
    """Services end with the process that started them, so a fork stays until ``stop``."""
    if owner(args.home):
        raise DeploymentError(f"{args.home} holds a deployment already; stop it first")
    started, starting = os.pipe()
    if os.fork():
        os.close(starting)
        sys.exit(0 if os.read(started, 1) else 1)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    config = dict(item.partition("=")[::2] for item in args.config)
    python = str(Path(shutil.which(args.python) or args.python).absolute())
    with Deployment(args.home, args.dags, python, args.postgres, args.celery, config) as deployment:
        (deployment.home / OWNER).write_text(json.dumps([os.getpid(), psutil.Process().create_time()]))
        variables = {"AIRFLOW_URL": deployment.url, "COLLECTOR_PORT": deployment.collector_port}
        exports = "".join(f"export {k}={v}\n" for k, v in (variables | deployment.credentials).items())
        (deployment.home / "env").touch(mode=0o600)
        (deployment.home / "env").write_text(exports)
        print(f"Airflow {deployment.version} is at {deployment.url}. To run the examples on it:")
        print(f"  . {shlex.quote(str(deployment.home / 'env'))}")
        print("  lineproof run --airflow-url $AIRFLOW_URL --collector $COLLECTOR_PORT", flush=True)
        os.setsid()
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        os.write(starting, b"1")
        signal.pause()


def owner(home: Path) -> psutil.Process | None:
    """The process that ``start`` left, unless it has ended or its id has gone to another."""
    with suppress(FileNotFoundError, psutil.NoSuchProcess):
        pid, created = json.loads((home / OWNER).read_text())
        process = psutil.Process(pid)
        if abs(process.create_time() - created) < 2 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def stop(home: Path) -> None:
    """Stop what was started under ``home`` and remove its PostgreSQL data. The logs stay."""
    if process := owner(home):
        process.terminate()
        while owner(home):
            psutil.wait_procs([process], timeout=0.2)
    (home / OWNER).unlink(missing_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Start or stop stock Airflow services on loopback.")
    parser.add_argument("action", choices=["start", "stop"])
    parser.add_argument("home", type=Path, help="the folder for this deployment's state and logs")
    parser.add_argument("--dags", type=Path, default=Path("dags"))
    parser.add_argument("--python", default=sys.executable, help="the interpreter that has Airflow")
    parser.add_argument("--postgres", action="store_true", help="use PostgreSQL in place of SQLite")
    parser.add_argument("--celery", action="store_true", help="PostgreSQL, Redis and two Celery workers")
    parser.add_argument("--config", action="append", default=[], metavar="SECTION.KEY=VALUE")
    args = parser.parse_args()
    try:
        stop(args.home) if args.action == "stop" else start(args)
    except (DeploymentError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
