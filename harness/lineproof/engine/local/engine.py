"""The engine as the CLI and pytest see it. Airflow itself runs in host processes."""

from __future__ import annotations

import itertools
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from multiprocessing.connection import Pipe, wait
from pathlib import Path
from typing import Any

from lineproof.engine import environment, patches, processes
from lineproof.engine.installed import installed_versions
from lineproof.engine.messages import Discover, Discovery, Failure, Job, Plan
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Outcome, Scenario, Setup
from lineproof.scratch import Scratch, require_space

_Variables = frozenset[tuple[str, str]]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cache_folder() -> Path:
    if chosen := os.environ.get("LINEPROOF_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lineproof"


def dag_paths(paths: Sequence[Path]) -> tuple[Path, ...]:
    """The DAG files and folders, absolute and each once. All must exist."""
    for path in paths:
        if not path.exists():
            raise LineproofError(f"{path} does not exist; name the folder or file that holds your DAGs")
    return tuple(dict.fromkeys(path.resolve() for path in paths))


class LocalEngine:
    """Runs scenarios on the installed Airflow. It starts warming up as soon as it is made."""

    def __init__(
        self,
        paths: Sequence[Path],
        *,
        config: Mapping[str, str] | None = None,
        timeout: float = 300,
        cores: int | None = None,
        logical_date: datetime | None = None,
        plugins: Path | None = None,
        python_path: Sequence[Path] = (),
    ) -> None:
        self._paths = dag_paths(paths)
        self.airflow, self.provider = installed_versions()
        self._config = environment.config_variables(config or {})
        self._config |= environment.project_variables(plugins, python_path)
        self._python_path = tuple(folder.resolve() for folder in (plugins, *python_path) if folder)
        self._timeout = timeout
        self._cores = cores or usable_cores()
        self._logical_date = logical_date
        self._setups: tuple[Setup, ...] = ()
        self._skip: frozenset[Path] = frozenset()
        self._ids = itertools.count()
        self._hosts: dict[_Variables, _Host] = {}
        self._held: dict[int, tuple[_Variables, Scenario, bool]] = {}
        self._done: dict[int, Path] = {}
        self._scratch = Scratch()
        self._log = self._scratch.path / "patches.jsonl"
        self._config[patches.LOG_VARIABLE] = str(self._log)
        self._host(frozenset())

    def __enter__(self) -> LocalEngine:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._hosts:
            self._hosts.popitem()[1].stop()
        self._scratch.close()

    @property
    def log(self) -> list[patches.Entry]:
        """What the engine's processes have done to Airflow so far."""
        return patches.read(self._log)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know about how Airflow is being run."""
        return tuple(entry.text for entry in self.log if entry.kind == "note")

    def survey(
        self, setups: Iterable[Setup] = (), changed: Iterable[Path] = (), skip: Iterable[Path] = ()
    ) -> Discovery:
        """What the DAG files hold. They are parsed at first, and later only if ``changed`` names them.

        ``setups`` are tried on a file that does not import without one. The files in ``skip`` are not parsed.
        """
        self._skip = frozenset(skip)
        self._setups = tuple(setup for setup in setups if environment.setup_variables(setup) or setup.before)
        for host, path in itertools.product(self._hosts.values(), changed):
            host.changed.add(path)
        try:
            return self._discovery()
        except LineproofError:
            # A plugin or airflow_local_settings.py may need what all scenarios share.
            shared = environment.shared_variables(self._setups)
            if shared.items() <= self._config.items():
                raise
            self._config |= shared
            self._hosts.pop(frozenset()).stop()
            return self._discovery()

    def unsupported(self, scenario: Scenario) -> str | None:
        return None

    def submit(self, scenario: Scenario, *, urgent: bool = False) -> int:
        """Start a scenario, or queue it. The number that comes back is for ``result``."""
        loaded = self._discovery().pinned
        own = environment.import_time_variables(scenario.setup, loaded).items() - self._config.items()
        number = next(self._ids)
        self._held[number] = (frozenset(own), scenario, urgent)
        self._release()
        return number

    def result(self, number: int) -> Outcome:
        while number not in self._done:
            self._receive()
        outcome: Outcome = pickle.loads(self._done.pop(number).read_bytes())
        return outcome

    def run(self, scenarios: Iterable[Scenario]) -> Iterator[Outcome]:
        """Run scenarios side by side, and yield each outcome as it comes."""
        waiting = {self.submit(scenario) for scenario in scenarios}
        while waiting:
            for number in sorted(waiting & self._done.keys()):
                waiting.remove(number)
                yield self.result(number)
            if waiting and waiting.isdisjoint(self._done):
                self._receive()

    def _discovery(self) -> Discovery:
        return self._host(frozenset()).discovery(Discover(self._setups, skip=self._skip))

    def _host(self, variables: _Variables) -> _Host:
        if variables not in self._hosts:
            # Each host holds a whole Airflow in memory. The files of an idle one stay.
            for key in [key for key, host in self._hosts.items() if key and not host.jobs]:
                self._hosts.pop(key).stop()
            work = Path(tempfile.mkdtemp(prefix="host-", dir=self._scratch.path))
            plan = Plan(self._paths, work, cache_folder(), self._cores, self._python_path)
            self._hosts[variables] = _Host(plan, {**self._config, **dict(variables)})
        return self._hosts[variables]

    def _release(self) -> None:
        """Hand over the scenarios that can start. Beside the first host, only one other works at a time."""
        for number, (variables, scenario, urgent) in list(self._held.items()):
            if variables and any(host.jobs for key, host in self._hosts.items() if key and key != variables):
                continue
            del self._held[number]
            host = self._host(variables)
            host.discovery(Discover(known=(self._host(frozenset()).plan.database, self._discovery())))
            how = scenario.setup.dag_run
            if how.type != "manual":
                how = replace(how, logical_date=how.logical_date or self._logical_date)
                scenario = replace(scenario, setup=replace(scenario.setup, dag_run=how))
            # runIds derive from the DAG id and the logical date, so a twin needs another date.
            twin = timedelta(microseconds=scenario.setup.loop_facts)
            date = how.logical_date or (self._logical_date or datetime.now(timezone.utc)) - twin
            timeout = scenario.setup.timeout or self._timeout
            host.start(Job(number, scenario, date, timeout, host.plan.work / str(number), urgent))

    def _receive(self) -> None:
        hosts = {host.connection: host for host in self._hosts.values() if host.jobs}
        for connection in wait(list(hosts)):
            host = hosts[connection]  # type: ignore[index]
            job = host.jobs.pop(host.receive().job)
            self._done[job.id] = job.outcome
        self._release()


class _Host:
    def __init__(self, plan: Plan, variables: Mapping[str, str]) -> None:
        self.plan = plan
        self.jobs: dict[int, Job] = {}
        self.changed: set[Path] = set()
        self._discovery: Discovery | None = None
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self.connection, theirs = Pipe()
        # The working directory stays off sys.path, where a file such as operator.py would break Python.
        code = "import sys; sys.path[:] = filter(None, sys.path); "
        code += "import lineproof.engine.local.host as h; h.main()"
        self._process = subprocess.Popen(
            [sys.executable, "-c", code, str(theirs.fileno())],
            env=environment.host_environment(plan.work, variables),
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            pass_fds=[theirs.fileno()],
            # Ctrl-C must reach only the client, which then ends the host in good order.
            start_new_session=True,
        )
        theirs.close()
        self.connection.send(plan)

    def discovery(self, request: Discover) -> Discovery:
        if self._discovery is None or self.changed:
            with suppress(ConnectionError):  # `receive` says why
                self.connection.send(replace(request, changed=frozenset(self.changed)))
            self.changed.clear()
            self._discovery = self.receive()
        return self._discovery

    def start(self, job: Job) -> None:
        self.jobs[job.id] = job
        self.connection.send(job)

    def receive(self) -> Any:
        try:
            message = self.connection.recv()
        except (EOFError, ConnectionError):
            self._output.seek(0)
            last = self._output.read().decode(errors="replace").splitlines()[-20:]
            message = Failure(
                "\n".join(["the process that holds Airflow ended unexpectedly", *last, processes.USE_STOCK])
            )
        if isinstance(message, Failure):
            require_space(self.plan.work.parent)
            raise LineproofError(message.message)
        return message

    def stop(self) -> None:
        if self._process.poll() is None:
            processes.kill_tree(self._process.pid)
            self._process.wait()
        self.connection.close()
        self._output.close()
