"""Airflow 2's scheduler, with the two services beside it: the executor's workers and the DAG processor."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from functools import partial
from multiprocessing.connection import wait
from typing import Any

from lineproof.engine import patches, processes, provider, records
from lineproof.engine.adapters.airflow2.supervision import SupervisedWorker
from lineproof.engine.adapters.base import Scheduler

# The status of a worker whose job has ended. Zero would not do: a task can call os._exit(0).
_FINISHED = 113


class Scheduler2(Scheduler):
    def __init__(self, runner: Any) -> None:
        executor = runner.job.executor
        self._workers = workers = _Workers(executor)
        super().__init__(runner, executor, workers.wait)
        patches.replace(executor, "impl", workers)
        patches.replace(executor, "start", workers.start)
        patches.replace(executor, "end", workers.end)

    def collect(self) -> bool:
        freed = super().collect()
        self._workers.supervise()
        return freed

    def dismiss_workers(self) -> None:
        """No worker outlives its task."""

    def call_back(self, requests: Sequence[Any]) -> None:
        """It runs a DAG's callback, or fails a task that died."""
        from airflow.dag_processing.processor import DagFileProcessor
        from airflow.models.dagbag import DagBag

        for request in requests:
            DagFileProcessor.execute_callbacks(DagBag(request.full_filepath), [request], unit_test_mode=False)
        provider.flush_dag_events()


class _Workers:
    """LocalExecutor's way of running commands, without its standing processes.

    It would fork a queue manager and ``parallelism`` workers, each of which forks again for every
    command. Here that last fork is made from the scheduler.
    """

    def __init__(self, executor: Any) -> None:
        self._executor = executor
        self._running: list[SupervisedWorker] = []
        self._dead: list[SupervisedWorker] = []

    def start(self) -> None:
        self._woken, self._wake = os.pipe()
        os.set_blocking(self._wake, False)
        # A pipe from the worker would be held open by any daemon that its task leaves behind.
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self._wake, warn_on_full_buffer=False)

    def execute_async(self, key: Any, command: Sequence[str], **_: object) -> None:
        self._running.append(SupervisedWorker(processes.fork(partial(self._work, key, command)), key))

    def _work(self, key: Any, command: Sequence[str]) -> None:
        from airflow import settings
        from airflow.cli.cli_parser import get_parser
        from airflow.utils.dag_parsing_context import _airflow_parsing_context_manager

        self.end()
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGUSR2):
            signal.signal(number, signal.SIG_DFL)
        records.attribute_to(key.dag_id, key.task_id)
        settings.Session.registry.clear()  # the scheduler's
        with _airflow_parsing_context_manager(dag_id=key.dag_id, task_id=key.task_id):
            if settings.EXECUTE_TASKS_NEW_PYTHON_INTERPRETER:
                subprocess.check_call(command)
            else:
                arguments = get_parser().parse_args(command[1:])
                arguments.shut_down_logging = False
                arguments.func(arguments)
        sys.stdout.flush()
        os._exit(_FINISHED)

    def wait(self, seconds: float) -> None:
        if wait([self._woken], seconds):
            os.read(self._woken, 4096)

    def sync(self) -> None:
        from airflow.utils.state import TaskInstanceState

        for worker in list(self._running):
            ended, status = os.waitpid(worker.pid, os.WNOHANG)
            if ended:
                self._running.remove(worker)
                state = (
                    TaskInstanceState.SUCCESS
                    if os.waitstatus_to_exitcode(status) == _FINISHED
                    else TaskInstanceState.FAILED
                )
                self._executor.change_state(worker.key, state)
                if state == TaskInstanceState.FAILED:
                    self._dead.append(worker)

    def supervise(self) -> None:
        while self._dead:
            self._dead.pop().died()
        for worker in self._running:
            worker.beat()

    def end(self) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.close(self._woken)
        os.close(self._wake)
