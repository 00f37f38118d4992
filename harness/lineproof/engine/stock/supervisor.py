"""Runs a command so that neither it nor any descendant outlives lineproof, even after ``kill -9``.

The supervisor is a process between the two. It holds one end of a pipe, and lineproof the other.
"""

from __future__ import annotations

import os
import select
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from lineproof.engine import processes

_TAIL_LINES = 30


class Supervised:
    """A running command, whose output goes to ``log``. ``options`` are those of ``subprocess.Popen``."""

    def __init__(self, command: Sequence[str], log: Path, **options: Any) -> None:
        self.log = log
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                [*python_module(sys.executable, __name__), *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                # Ctrl-C must reach only lineproof, which then stops the services.
                start_new_session=True,
                **options,
            )
        self.pid = self._process.pid

    @property
    def output(self) -> str:
        return self.log.read_text(encoding="utf-8", errors="replace")

    @property
    def tail(self) -> str:
        return "\n".join(self.output.splitlines()[-_TAIL_LINES:])

    def wait(self, seconds: float) -> int | None:
        """The command's exit status, or None if it is still running after that long."""
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(seconds)
        return None

    def stop(self) -> None:
        """Kill the command and all its descendants."""
        assert self._process.stdin
        self._process.stdin.close()
        self._process.terminate()  # a fork of lineproof may hold the pipe open
        self._process.wait()


def python_module(python: str, module: str) -> list[str]:
    """``python -m``, but without the working directory on ``sys.path``, where operator.py breaks Python."""
    code = "import sys; sys.path[:] = filter(None, sys.path); import runpy; "
    return [python, "-c", code + f"runpy.run_module({module!r}, run_name='__main__', alter_sys=True)"]


def _supervise(command: Sequence[str]) -> int:
    processes.keep_orphans()
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    for number in (signal.SIGTERM, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    # In a group of its own, because Airflow's services signal their whole group.
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    while child.poll() is None:
        ready = select.select([sys.stdin, signals], [], [])[0]
        if sys.stdin in ready or signal.SIGTERM in os.read(signals, 4096):
            break
    folders = _socket_folders()
    processes.kill_descendants(os.getpid())
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    status = child.wait()
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return status if status >= 0 else 128 - status


def _socket_folders() -> set[Path]:
    """The temporary folders of multiprocessing, which a killed process would leave behind."""
    folders = set()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            # psutil 6 renamed the method.
            sockets = (getattr(process, "net_connections", None) or process.connections)("unix")
            folders |= {Path(str(socket.laddr)).parent for socket in sockets}
    return {folder for folder in folders if folder.name.startswith("pymp-")}


if __name__ == "__main__":
    sys.exit(_supervise(sys.argv[1:]))
