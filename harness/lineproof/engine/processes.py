"""Forking, and making sure that nothing forked outlives its purpose."""

from __future__ import annotations

import ctypes
import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Generic, TypeVar, cast

import psutil

from lineproof.engine import measuring
from lineproof.engine.messages import Failure
from lineproof.model.errors import LineproofError

T = TypeVar("T")

USE_STOCK = "If the fast engine does not fit this Airflow, `--engine stock` runs it with no patch."
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def keep_orphans() -> None:
    """Become the parent of any descendant whose own parent ends, so that it can still be found."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def signal_when_parent_ends(number: int) -> None:
    _prctl(_PR_SET_PDEATHSIG, number)


def kill_descendants(pid: int) -> None:
    """Kill everything below a process. Each is stopped first, so that none can fork and escape."""
    found: set[psutil.Process] = set()
    with suppress(psutil.NoSuchProcess):
        while fresh := set(psutil.Process(pid).children(recursive=True)) - found:
            found |= fresh
            _send(fresh, signal.SIGSTOP)
    _send(found, signal.SIGKILL)


def kill_tree(pid: int) -> None:
    """Kill a child of this process and everything below it."""
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGSTOP)
        kill_descendants(pid)
        os.kill(pid, signal.SIGKILL)
    with suppress(ChildProcessError):
        os.waitpid(pid, 0)


def _send(processes: set[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def reap() -> None:
    """Collect every child that has ended."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def computing(pid: int) -> int:
    """How many of a process's descendants are running or waiting for a core."""
    count = 0
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            count += process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    return count


def send_output_to(path: Path) -> None:
    with path.open("ab") as file:
        for stream, number in ((sys.stdout, 1), (sys.stderr, 2)):
            stream.flush()
            os.dup2(file.fileno(), number)


def fork(work: Callable[[], object]) -> int:
    """Run ``work`` in a child that never returns to the caller's code."""
    sys.stdout.flush()
    if pid := os.fork():
        return pid
    status = 1
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        work()
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status)


class Died(LineproofError):
    """A fork ended without an answer."""


class Child(Generic[T]):
    """A function that runs in a fork, so that what it imports and changes is thrown away."""

    def __init__(self, what: str, work: Callable[[], T]) -> None:
        self._what = what
        self.connection, sending = Pipe(duplex=False)
        self._pid = fork(lambda: _answer(sending, what, work))
        sending.close()

    def result(self) -> T:
        try:
            answer = self.connection.recv()
        except EOFError:
            raise Died(f"the process that was {self._what} ended without an answer") from None
        finally:
            self.connection.close()
            kill_tree(self._pid)
        if isinstance(answer, Failure):
            raise LineproofError(answer.message)
        return cast(T, answer)


def _answer(connection: Connection, what: str, work: Callable[[], object]) -> None:
    try:
        answer = work()
    except Exception as error:
        answer = failure(what, error)
    sys.stdout.flush()
    measuring.save()
    connection.send(answer)
    # The parent ends this process together with anything that the work left running.
    signal_when_parent_ends(signal.SIGKILL)
    signal.pause()


def failure(what: str, error: BaseException) -> Failure:
    if isinstance(error, LineproofError):
        return Failure(str(error))
    trace = "".join(traceback.format_exception(error, limit=-6)).rstrip()
    files = (frame.filename for frame in traceback.extract_tb(error.__traceback__))
    if any(
        file.endswith("airflow_local_settings.py") for file in (*files, str(getattr(error, "filename", "")))
    ):
        return Failure(f"airflow_local_settings.py failed while Airflow was {what}:\n{trace}")
    return Failure(f"Airflow failed while {what}:\n{trace}\n{USE_STOCK}")
