"""Small projects on disk, and lineproof run on them as a user would run it."""

import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import suppress

import psutil

HEADER = """\
import os, time
from datetime import datetime, timedelta
from pathlib import Path
try:
    from airflow.sdk import DAG, BaseOperator, task
except ImportError:
    from airflow import DAG
    from airflow.decorators import task
    from airflow.models import BaseOperator
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def write_dag(root, name, body="pass", *, decorator="@task", dag="schedule=None", top=""):
    """A DAG of one task, ``work``, whose function has ``body``."""
    lines = [
        HEADER + textwrap.dedent(top),
        f'with DAG("{name}", start_date=datetime(2024, 1, 1), {dag}):',
        f"    {decorator}",
        "    def work(ti=None, dag_run=None):",
        textwrap.indent(textwrap.dedent(body), " " * 8),
        "    work()",
    ]
    return write(root / "dags" / f"{name}.py", "\n".join(lines) + "\n")


def write_expected(root, name, text="runs: [{task: work}]"):
    return write(root / "expected_events" / f"{name}.yaml", f"dag: {name}\n{textwrap.dedent(text)}\n")


def start(root, *argv, module="lineproof", env=None):
    """Start a command. Every process below it can be found by ``survivors``."""
    inherited = {name: value for name, value in os.environ.items() if name != "GITHUB_ACTIONS"}
    return subprocess.Popen(
        [sys.executable, "-m", module, *map(str, argv)],
        cwd=root,
        env={**inherited, **(env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A shell starts its background jobs, and so perhaps pytest, deaf to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def finish(process):
    try:
        output, _ = process.communicate(timeout=900)
    finally:
        process.kill()
    return process.returncode, output


def lineproof(root, *argv, **options):
    return finish(start(root, *argv, **options))


def survivors(root):
    """The live processes that work in ``root``. Airflow overwrites their titles and environments."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd() == str(root) and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
