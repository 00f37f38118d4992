"""Start and stop stock Airflow services on loopback, the way an operator would: from the command line.

    python deployment/services.py start /tmp/airflow --celery --dags dags
    python deployment/services.py stop /tmp/airflow

Tests and benchmarks use ``with Deployment(home, dags, ...) as deployment``. Nothing here imports lineproof
or Airflow, so what it starts owes nothing to either's shortcuts.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

HOST = "127.0.0.1"
STATE = "deployment.json"
START_TIMEOUT = 600
#: Those that the examples use.
QUEUES = "default,reporting"


class DeploymentError(Exception):
    """A service is missing or did not start."""


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def find_program(name: str) -> str:
    """Look on PATH, where conda-forge's builds are, then where Debian keeps PostgreSQL's servers."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if found := shutil.which(name) or (debian and str(debian[-1])):
        return found
    raise DeploymentError(f"{name} was not found; install the packages postgresql and redis-server")


@dataclass
class Deployment:
    """One Airflow, with all that it writes under ``home``."""

    home: Path
    dags: Path
    #: The interpreter that has Airflow.
    python: str = sys.executable
    postgres: bool = False
    #: CeleryExecutor on Redis and PostgreSQL, with two workers. Otherwise LocalExecutor.
    celery: bool = False
    #: Airflow configuration by ``section.key``. It wins over what is set here.
    config: Mapping[str, str] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    triggerer: bool = True
    #: How many tasks run at once.
    slots: int = 4
    port: int = field(default_factory=free_port)
    #: Where the provider sends events, unless ``config`` names another transport.
    collector_port: int = field(default_factory=free_port)
    _password: str = field(default_factory=lambda: secrets.token_hex(16), init=False, repr=False)

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def credentials(self) -> dict[str, str]:
        """The environment variables with which lineproof signs in."""
        return {"LINEPROOF_AIRFLOW_USERNAME": "admin", "LINEPROOF_AIRFLOW_PASSWORD": self._password}

    def __enter__(self) -> Deployment:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        stop(self.home)

    def start(self) -> None:
        """Return once the API answers and the DAGs are parsed."""
        self.home = self.home.resolve()
        if (self.home / STATE).exists():
            raise DeploymentError(f"{self.home} holds a deployment already; stop it first")
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._state: dict[str, Any] = {"services": {}}
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        try:
            self._start()
        except BaseException:
            stop(self.home)
            raise

    def airflow(self, *arguments: str) -> str:
        """Run one ``airflow`` command and return its output."""
        return self._run([self.python, "-m", "airflow", *arguments], env=self.environ)

    def kill(self, service: str) -> None:
        """End a service and all its children at once, as a power cut would."""
        _kill(_family(*self._state["services"][service]))

    def service_of(self, pid: int) -> str:
        """The service that a process belongs to: ``worker-1``, ``scheduler``."""
        ancestors = {process.pid for process in psutil.Process(pid).parents()}
        return next(name for name, process in self._processes.items() if process.pid in ancestors)

    def _start(self) -> None:
        ask = "from importlib.metadata import version; print(version('apache-airflow'))"
        self.version = self._run([self.python, "-c", ask]).strip()
        old = self.version.startswith("2.")
        config = self._base_config(old)
        if self.postgres or self.celery:
            database = self._start_postgres()
            config["database.sql_alchemy_conn"] = f"postgresql+psycopg2://{database}"
        elif old:
            config["core.executor"] = "SequentialExecutor"  # Airflow 2 allows no other on SQLite.
        if self.celery:
            config["core.executor"] = "CeleryExecutor"
            config["celery.broker_url"] = config["celery.result_backend"] = self._start_redis()
            config["celery.sync_parallelism"] = "1"
        self.environ = {
            **{k: v for k, v in os.environ.items() if not k.startswith(("AIRFLOW", "OPENLINEAGE"))},
            "PATH": f"{Path(self.python).parent}{os.pathsep}{os.environ.get('PATH', '')}",
            "AIRFLOW_HOME": str(self.home),
            "NO_PROXY": f"{HOST},localhost",
            **{_variable(key): value for key, value in {**config, **self.config}.items()},
            **self.env,
        }
        self.airflow("db", "migrate")
        if old:
            names = ["-u", "admin", "-f", "admin", "-l", "admin", "-e", "admin@example.com"]
            self.airflow("users", "create", *names, "-r", "Admin", "-p", self._password)
        else:
            (self.home / "passwords.json").write_text(json.dumps({"admin": self._password}))
        # A DAG that does not import is the user's to see through the API, not a reason to stop here.
        with contextlib.suppress(DeploymentError):
            self.airflow("dags", "reserialize")
        self._start_airflow(old)

    def _base_config(self, old: bool) -> dict[str, str]:
        transport = {"type": "http", "url": f"http://{HOST}:{self.collector_port}"}
        common = {
            "core.dags_folder": str(self.dags.resolve()),
            "core.load_examples": "False",
            "core.executor": "LocalExecutor",
            "core.parallelism": str(self.slots),
            # No log server is started, and the API must not ask another Airflow's on the usual ports.
            "logging.worker_log_server_port": str(free_port()),
            "logging.trigger_log_server_port": str(free_port()),
            "openlineage.transport": json.dumps(transport),
        }
        if old:
            return common | {
                "api.auth_backends": "airflow.api.auth.backend.basic_auth",
                # With a key, Airflow 2 sets an attribute that cryptography's newer Fernet classes refuse.
                "core.fernet_key": "",
                "scheduler.parsing_processes": "1",
                "webserver.expose_config": "non-sensitive-only",
                "webserver.worker_refresh_interval": "0",
                "webserver.web_server_master_timeout": str(START_TIMEOUT),
                "webserver.web_server_worker_timeout": str(START_TIMEOUT),
            }
        return common | {
            "api.base_url": f"{self.url}/",  # Airflow 3.0 appends to it as it is
            "api.expose_config": "True",
            "api_auth.jwt_secret": secrets.token_hex(32),
            "api_auth.jwt_issuer": "airflow",  # without one, Airflow 3.0 makes no token with newer PyJWT
            "core.execution_api_server_url": f"{self.url}/execution/",
            "core.simple_auth_manager_users": "admin:admin",
            "core.simple_auth_manager_passwords_file": str(self.home / "passwords.json"),
            "dag_processor.parsing_processes": "1",
            # The execution API's first answer is slow, and a task whose start is asked twice fails.
            "workers.execution_api_timeout": "120",
        }

    def _start_airflow(self, old: bool) -> None:
        listen = ["-H", HOST, "-p", str(self.port), "-w", "1"]
        # The log servers would listen on every address, and the logs are on this disk anyway.
        quiet = "--skip-serve-logs"
        services = {"api": ["webserver" if old else "api-server", *listen], "scheduler": ["scheduler", quiet]}
        if not old:
            services["dag-processor"] = ["dag-processor"]
        if self.triggerer:
            services["triggerer"] = ["triggerer", quiet]
        for name in ("worker-1", "worker-2") if self.celery else ():
            own = ["-H", f"{name}@localhost", "--pid", str(self.home / f"{name}.pid"), "-q", QUEUES]
            services[name] = ["celery", "worker", quiet, "-c", str(max(1, self.slots // 2)), *own]
        for name, arguments in services.items():
            self._spawn(name, [self.python, "-m", "airflow", *arguments], env=self.environ, cwd=self.home)
        self._wait("api", lambda: _answers(self.port, b"GET /api/v1/health HTTP/1.0\r\n\r\n"))
        for name in ("worker-1", "worker-2") if self.celery else ():
            self._wait(name, lambda name=name: " ready." in self._log(name))  # type: ignore[misc]

    def _start_postgres(self) -> str:
        programs, port = Path(find_program("initdb")).resolve().parent, free_port()
        # PostgreSQL refuses to run as root, and another user may be unable to reach ``home``.
        folder = Path(tempfile.mkdtemp(prefix="lineproof-postgres-"))
        self._state["postgres"] = str(folder)
        self._save()
        (folder / "password").write_text(self._password)
        who: dict[str, Any] = {"cwd": folder}
        if os.geteuid() == 0:
            who |= {"user": "nobody", "group": 65534, "extra_groups": []}
            for path in (folder, folder / "password"):
                shutil.chown(path, "nobody")
        access = ["-U", "airflow", "-A", "scram-sha-256", "--pwfile", "password"]
        self._run([str(programs / "initdb"), "-D", "data", "-E", "UTF8", "--no-locale", "-N", *access], **who)
        server = [str(programs / "postgres"), "-D", "data", "-F", "-h", HOST, "-p", str(port), "-k", ""]
        self._spawn("postgres", server, **who)
        self._wait("postgres", lambda: "ready to accept connections" in self._log("postgres"))
        return f"airflow:{self._password}@{HOST}:{port}/postgres"

    def _start_redis(self) -> str:
        port, settings = free_port(), self.home / "redis.conf"
        settings.write_text(f'bind {HOST}\nport {port}\nsave ""\nrequirepass {self._password}\n')
        self._spawn("redis", [find_program("redis-server"), str(settings)], cwd=self.home)
        self._wait("redis", lambda: _answers(port, b"PING\r\n"))
        return f"redis://:{self._password}@{HOST}:{port}/0"

    def _run(self, command: Sequence[str], **options: Any) -> str:
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        if done.returncode:
            output = (done.stdout + done.stderr)[-3000:]
            raise DeploymentError(f"{shlex.join(command)} failed:\n{output}".replace(self._password, "***"))
        return str(done.stdout)

    def _spawn(self, name: str, command: Sequence[str], **options: Any) -> None:
        with (self.home / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, **options
            )
        self._processes[name] = process
        self._state["services"][name] = [process.pid, psutil.Process(process.pid).create_time()]
        self._save()

    def _save(self) -> None:
        (self.home / STATE).write_text(json.dumps(self._state))

    def _log(self, name: str) -> str:
        return (self.home / f"{name}.log").read_text(errors="replace")

    def _wait(self, name: str, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_TIMEOUT
        while not ready():
            for other, process in self._processes.items():
                if process.poll() is not None:
                    raise DeploymentError(f"{other} stopped:\n{self._log(other)[-3000:]}")
            if time.monotonic() > deadline:
                raise DeploymentError(f"{name} did not start:\n{self._log(name)[-3000:]}")
            time.sleep(0.2)


def stop(home: Path) -> None:
    """Stop what was started under ``home`` and remove its PostgreSQL data. The logs stay."""
    if not (home / STATE).exists():
        return
    state = json.loads((home / STATE).read_text())
    for name, identity in reversed(state["services"].items()):
        family = _family(*identity)
        if name == "postgres" and family:
            family[0].send_signal(signal.SIGQUIT)  # It frees its shared memory, which SIGKILL would leak.
            psutil.wait_procs(family[:1], timeout=10)
        _kill(family)
    if "postgres" in state:
        shutil.rmtree(state["postgres"], ignore_errors=True)
    (home / STATE).unlink()


def _family(pid: int, created: float) -> list[psutil.Process]:
    """A service and its descendants; none if the id has since gone to another process."""
    with contextlib.suppress(psutil.NoSuchProcess):
        leader = psutil.Process(pid)
        if abs(leader.create_time() - created) < 2:
            return [leader, *leader.children(recursive=True)]
    return []


def _kill(family: list[psutil.Process]) -> None:
    # Frozen first, so that none forks a child or reports another's death.
    frozen: list[psutil.Process] = []
    while family:
        process = family.pop(0)
        with contextlib.suppress(psutil.NoSuchProcess):
            process.suspend()
            frozen.append(process)
            family += [child for child in process.children() if child not in frozen + family]
    for process in frozen:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(frozen[:1], timeout=2)


def _answers(port: int, request: bytes) -> bool:
    with contextlib.suppress(OSError), socket.create_connection((HOST, port), timeout=5) as connection:
        connection.sendall(request)
        return bool(connection.recv(1))
    return False


def _variable(key: str) -> str:
    section, _, option = key.rpartition(".")
    return f"AIRFLOW__{section.replace('.', '_')}__{option}".upper()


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
    if args.action == "stop":
        stop(args.home)
        return
    config = dict(item.partition("=")[::2] for item in args.config)
    python = str(Path(shutil.which(args.python) or args.python).absolute())
    deployment = Deployment(args.home, args.dags, python, args.postgres, args.celery, config)
    try:
        deployment.start()
    except (DeploymentError, OSError) as error:
        sys.exit(f"error: {error}")
    variables = {"AIRFLOW_URL": deployment.url, "COLLECTOR_PORT": deployment.collector_port}
    exports = "".join(f"export {k}={v}\n" for k, v in (variables | deployment.credentials).items())
    (deployment.home / "env").touch(mode=0o600)
    (deployment.home / "env").write_text(exports)
    print(f"Airflow {deployment.version} is at {deployment.url}. To run the examples on it:")
    print(f"  . {shlex.quote(str(deployment.home / 'env'))}")
    print("  lineproof run --airflow-url $AIRFLOW_URL --collector $COLLECTOR_PORT")


if __name__ == "__main__":
    main()
