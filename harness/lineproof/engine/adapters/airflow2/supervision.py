"""Runs a task in the process of its job, and watches it from the scheduler's.

Airflow 2's job forks the task runner and waits. A fork of a process this large costs as much as a
small task, so here the runner's command is called, and the lane does what the waiting job would do.
"""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lineproof.engine import patches


def run_task_in_job_process() -> None:
    from airflow.cli.cli_parser import get_parser
    from airflow.models.taskinstance import TaskReturnCode
    from airflow.task.task_runner.standard_task_runner import StandardTaskRunner
    from airflow.utils.process_utils import set_new_process_group

    @patches.wrap(StandardTaskRunner, "start")
    def start(start_apart: Any, self: Any) -> None:
        if self.run_as_user:
            start_apart(self)
            return
        pid = os.getpid()
        set_new_process_group()
        for number in (signal.SIGTERM, signal.SIGSEGV):
            signal.signal(number, signal.SIG_DFL)
        arguments = get_parser().parse_args(self._command[1:])
        try:
            result = arguments.func(arguments, dag=self.dag)
            self._rc = result.value if isinstance(result, TaskReturnCode) else 0
        except BaseException:
            self._rc = 1  # the task instance has logged it
        if os.getpid() != pid:  # a fork that the task made
            os._exit(self._rc)


class SupervisedWorker:
    """A worker, which may be running its task itself."""

    def __init__(self, pid: int, key: Any) -> None:
        from airflow.configuration import conf

        self.pid = pid
        self.key = key
        self._heartrate = conf.getfloat("scheduler", "job_heartbeat_sec")
        self._beaten = time.monotonic()
        self._unwanted_beats = 0

    def beat(self) -> None:
        """Keep its job alive, and end it at the second beat after its state was set from outside."""
        if time.monotonic() - self._beaten < self._heartrate:
            return
        from airflow.configuration import conf
        from airflow.utils import timezone

        self._beaten, now = time.monotonic(), timezone.utcnow()
        with self._rows() as rows:
            for instance, job in rows:
                job.latest_heartbeat = now
                overtime = (now - (instance.end_date or now)).total_seconds()
                grace = conf.getint("core", "task_success_overtime") if instance.state == "success" else 0
                self._unwanted_beats += instance.state != "running" and overtime >= grace
        with suppress(ProcessLookupError):
            if self._unwanted_beats == 2:
                os.killpg(self.pid, signal.SIGTERM)
            elif (self._unwanted_beats - 2) * self._heartrate >= conf.getint(
                "core", "killed_task_cleanup_time"
            ):
                os.killpg(self.pid, signal.SIGKILL)

    def died(self) -> None:
        """A job outlives a task that is killed, and by ending tells the scheduler of a zombie."""
        with self._rows() as rows:
            for _, job in rows:
                job.state = "success"

    @contextmanager
    def _rows(self) -> Iterator[list[Any]]:
        from airflow.jobs.job import Job
        from airflow.models.taskinstance import TaskInstance
        from airflow.utils.session import create_session

        with create_session() as session:
            pairs = session.query(TaskInstance, Job).filter(Job.id == TaskInstance.job_id)
            yield pairs.filter(TaskInstance.pid == self.pid, Job.state != "success").all()
