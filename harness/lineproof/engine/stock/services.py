"""Airflow's services on loopback, started from its command line as an administrator would."""

from __future__ import annotations

import json
import pickle
import secrets
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import psutil

from lineproof.engine.messages import Failure
from lineproof.engine.stock import call
from lineproof.engine.stock.supervisor import Supervised, python_module
from lineproof.model.errors import LineproofError

T = TypeVar("T")

HOST = "127.0.0.1"
USERNAME = "admin"
#: Seconds that one command or service may take to get ready.
START_TIMEOUT = 600
_STOPPED = "Airflow's services were stopped"


class ServiceError(LineproofError):
    """A service is missing, did not start or has stopped."""


def free_port() -> int:
    """A port that the system gives to nobody else for a minute, because a connection to it just closed."""
    with socket.create_server((HOST, 0)) as server, socket.create_connection(server.getsockname()):
        server.accept()[0].close()
        return int(server.getsockname()[1])


def variable_name(setting: str) -> str:
    section, _, key = setting.rpartition(".")
    return f"AIRFLOW__{section.replace('.', '_')}__{key}".upper()


def answers(port: int, request: bytes) -> bool:
    with suppress(OSError), socket.create_connection((HOST, port), timeout=5) as connection:
        connection.sendall(request)
        return bool(connection.recv(1))
    return False


class Services:
    """One Airflow, which keeps its files and each service's log under ``home``.

    ``environment`` is the whole environment of the services, and overrides the defaults here.
    ``airflow`` is the version that ``python`` has. ``stop`` may be called from any thread.
    """

    def __init__(
        self,
        home: Path,
        environment: Mapping[str, str],
        airflow: str,
        *,
        python: str = sys.executable,
        password: str | None = None,
        cwd: Path | None = None,
    ) -> None:
        self.home, self.version, self.python = home, airflow, python
        self.old = airflow.startswith("2.")
        self.port = free_port()
        self.url = f"http://{HOST}:{self.port}"
        self.password = password or secrets.token_hex(16)
        defaults = {variable_name(key): value for key, value in self._default_config().items()}
        self.environ = {**defaults, **environment, "AIRFLOW_HOME": str(home)}
        self.processes: dict[str, Supervised] = {}
        self._cwd = cwd
        self._services: list[str] = []
        self._lock = threading.Lock()
        self._stopped = False
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / "logs").mkdir(exist_ok=True)
        # Otherwise each service would write one, while another reads it.
        (home / "airflow.cfg").touch()
        (home / "passwords.json").write_text(json.dumps({USERNAME: self.password}), encoding="utf-8")

    def migrate(self) -> None:
        self.airflow("db", "migrate")

    def create_user(self) -> None:
        """Airflow 2 keeps its users in the database."""
        if self.old:
            names = ["-u", USERNAME, "-f", USERNAME, "-l", USERNAME, "-e", "admin@example.com"]
            self.airflow("users", "create", *names, "-r", "Admin", "-p", self.password)

    def start(self, *, triggerer: bool = True, api_variables: Mapping[str, str] | None = None) -> None:
        """Return once the API answers. The DAGs may not be parsed yet."""
        api = ["webserver" if self.old else "api-server", "-H", HOST, "-p", str(self.port), "-w", "1"]
        # gunicorn would put its control socket in the user's home directory, and Flask leave a cache file.
        logs = str(self.home / "logs")
        own = {"XDG_RUNTIME_DIR": logs, **({"TMPDIR": logs} if self.old else {}), **(api_variables or {})}
        self.start_service(*api, env={**self.environ, **own})
        # The log servers would listen on every address, and the logs are on this disk anyway.
        self.start_service("scheduler", "--skip-serve-logs")
        if not self.old:
            self.start_service("dag-processor")
        if triggerer:
            self.start_service("triggerer", "--skip-serve-logs")
        # The execution API's first answer is slow, and a task would give up on it.
        where = "/api/v1/health" if self.old else "/execution/health"
        self.wait_until("the API did not answer", lambda: answers(self.port, _get(where)))

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            while self.processes:
                self.processes.popitem()[1].stop()

    def start_service(self, *arguments: str, name: str | None = None, **options: Any) -> None:
        command = [*python_module(self.python, "airflow"), *arguments]
        self.spawn(name or arguments[0], command, service=True, **options)

    def airflow(self, *arguments: str) -> str:
        """Run one ``airflow`` command and return its output."""
        name = " ".join(("airflow", *arguments[:2]))
        return self.run(name, [*python_module(self.python, "airflow"), *arguments])

    def call(self, name: str, function: Callable[..., T], *arguments: object) -> T:
        """Call a function in a new process that has the services' environment."""
        file = self.home / "logs" / "call.pickle"
        file.write_bytes(pickle.dumps((function, arguments)))
        self.run(name, [*python_module(self.python, call.__name__), str(file)])
        answer: T | Failure = pickle.loads(file.read_bytes())
        if isinstance(answer, Failure):
            raise LineproofError(answer.message)
        return answer

    def run(self, name: str, command: Sequence[str], **options: Any) -> str:
        process = self.spawn(name, command, **options)
        status = process.wait(START_TIMEOUT)
        self.end(name)
        if status != 0:
            outcome = "failed" if status else f"did not end in {START_TIMEOUT} s"
            raise ServiceError(f"{name} {outcome}:\n{process.tail}".replace(self.password, "***"))
        return process.output

    def spawn(self, name: str, command: Sequence[str], service: bool = False, **options: Any) -> Supervised:
        """Start a command. If it is a ``service``, its end is a failure."""
        log = self.home / "logs" / f"{name.replace(' ', '-')}.log"
        with self._lock:
            if self._stopped:
                raise ServiceError(_STOPPED)
            process = Supervised(command, log, **{"env": self.environ, "cwd": self._cwd, **options})
            self.processes[name] = process
            self._services += [name] if service else []
        return process

    def end(self, name: str) -> None:
        """Kill one service or command, with all its children."""
        with self._lock:
            if process := self.processes.pop(name, None):
                process.stop()

    def has_children(self, name: str) -> bool:
        with suppress(psutil.Error, KeyError):
            return any(one.children() for one in psutil.Process(self.processes[name].pid).children())
        return False

    def failure(self) -> str | None:
        """Which service has stopped, with the end of its log."""
        with self._lock:
            for name in self.processes.keys() & self._services:
                if (status := self.processes[name].wait(0)) is not None:
                    return f"Airflow's {name} stopped with status {status}:\n{self.processes[name].tail}"
            return _STOPPED if self._stopped else None

    def check(self) -> None:
        if failure := self.failure():
            raise ServiceError(failure)

    def wait_until(self, failure: str, ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + START_TIMEOUT
        while not ready():
            self.check()
            if time.monotonic() > deadline:
                raise ServiceError(f"{failure} in {START_TIMEOUT} s")
            time.sleep(0.3)

    def _default_config(self) -> dict[str, str]:
        common = {
            "core.load_examples": "False",
            "core.parallelism": "4",
            # No log server is started, and the API must not ask another Airflow's on the usual ports.
            "logging.worker_log_server_port": str(free_port()),
            "logging.trigger_log_server_port": str(free_port()),
        }
        if self.old:
            return common | {
                "api.auth_backends": "airflow.api.auth.backend.basic_auth",
                # With a key, Airflow 2 sets an attribute that cryptography's newer Fernet classes refuse.
                "core.fernet_key": "",
                "webserver.expose_config": "non-sensitive-only",
                "webserver.secret_key": secrets.token_hex(32),
                "webserver.worker_refresh_interval": "0",
                "webserver.web_server_master_timeout": str(START_TIMEOUT),
                "webserver.web_server_worker_timeout": str(START_TIMEOUT),
            }
        return common | {
            "api.base_url": f"{self.url}/",  # Airflow 3.0 appends to it as it is
            "api.expose_config": "True",
            "api.secret_key": secrets.token_hex(32),
            "api_auth.jwt_secret": secrets.token_hex(32),
            "api_auth.jwt_issuer": "airflow",  # without one, Airflow 3.0 makes no token with newer PyJWT
            "core.execution_api_server_url": f"{self.url}/execution/",
            "core.fernet_key": secrets.token_urlsafe(32) + "=",
            "core.simple_auth_manager_users": f"{USERNAME}:admin",
            "core.simple_auth_manager_passwords_file": str(self.home / "passwords.json"),
            # On a busy machine the API is slow, and a task whose start is asked twice fails.
            "workers.execution_api_timeout": "120",
        }


def _get(where: str) -> bytes:
    return f"GET {where} HTTP/1.0\r\nHost: {HOST}\r\n\r\n".encode()
