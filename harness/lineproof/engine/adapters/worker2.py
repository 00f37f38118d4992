"""Reaches into Airflow 2's ``tasks run`` command and its task runner."""

from __future__ import annotations

import argparse
from functools import cache
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

#: What each task, or each fork that its listener makes, would otherwise import for itself.
LAZY_IMPORTS = ("airflow.cli.commands.task_command", "airflow.task.task_runner.standard_task_runner", "lineproof.transport")


def leaving_the_auth_manager_out_of_the_command_line() -> None:
    """Its commands manage users, and take as long to import as the scheduler."""
    without_commands = SimpleNamespace(get_cli_commands=list)
    with patch("airflow.www.extensions.init_auth_manager.get_auth_manager_cls", lambda: without_commands):
        from airflow.cli import cli_parser
    cli_parser.get_parser()


SHORTCUTS = (leaving_the_auth_manager_out_of_the_command_line,)
