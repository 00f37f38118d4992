"""Reaches into Airflow 2's ``tasks run`` command and its task runner."""

from __future__ import annotations

import os
import sqlite3
import threading
from functools import partial
from importlib import import_module
from types import SimpleNamespace
from typing import Any, ClassVar

from lineproof.engine import patches
from lineproof.engine.adapters.airflow2.supervision import run_task_in_job_process

#: What each task, or each fork that its listener makes, would otherwise import for itself.
LAZY_IMPORTS = (
    "airflow.cli.commands.task_command",
    "airflow.dag_processing.manager",
    "airflow.providers.common.compat.lineage.hook",
    "airflow.providers.common.sql.hooks.lineage",
    "airflow.task.task_runner.standard_task_runner",
    "lineproof.transport",
)


class _Connection(sqlite3.Connection):
    """Is kept when it is closed. Airflow opens one for each transaction, and each reads the schema anew."""

    _idle: ClassVar[dict[tuple[str, int, int], list[_Connection]]] = {}
    _shelf: list[_Connection]

    @classmethod
    def take(cls, path: str) -> _Connection:
        shelf = cls._idle.setdefault((path, os.getpid(), threading.get_ident()), [])
        if shelf:
            return shelf.pop()
        connection = cls(path, timeout=60, check_same_thread=False)
        connection._shelf = shelf
        connection.execute("PRAGMA synchronous=OFF")
        return connection

    def close(self) -> None:
        self.rollback()
        self._shelf.append(self)


def reuse_connections() -> None:
    """SQLAlchemy keeps statements with the engine, and each execution makes several engines."""
    from airflow import settings

    create_engine, first = settings.create_engine, settings.engine
    dialect, compiled = first.dialect, first._compiled_cache

    def create_warm_engine(url: str, **kwargs: Any) -> Any:
        engine = create_engine(
            url, creator=partial(_Connection.take, url.removeprefix("sqlite:///")), **kwargs
        )
        patches.replace(engine, "dialect", dialect)
        patches.replace(engine, "_compiled_cache", compiled)
        return engine

    patches.replace(settings, "create_engine", create_warm_engine)


def look_up_sqlalchemy_version_once() -> None:
    """Each new engine has Airflow search the installed distributions for it, twice."""
    from airflow import settings
    from airflow.utils import sqlalchemy

    answer = sqlalchemy.is_sqlalchemy_v1()
    for module in (settings, sqlalchemy):
        patches.replace(module, "is_sqlalchemy_v1", lambda: answer)


def keep_database_engine() -> None:
    """``tasks run`` replaces it to be rid of its connection pool, which an engine for SQLite never has."""
    from airflow import settings

    patches.replace(settings, "reconfigure_orm", lambda **_: settings.Session.remove())


def skip_auth_manager_commands() -> None:
    """Its commands manage users, and take as long to import as the scheduler."""
    from sqlalchemy.exc import NoReferencedTableError
    from sqlalchemy.schema import ForeignKey

    @patches.wrap(ForeignKey, "_resolve_column")
    def resolve_with_users(resolve: Any, self: Any, **options: Any) -> Any:
        try:
            return resolve(self, **options)
        except NoReferencedTableError:  # a note names its author, in a table of the auth manager's
            import_module("airflow.providers.fab.auth_manager.models")
            return resolve(self, **options)

    without_commands = SimpleNamespace(get_cli_commands=list)
    module = import_module("airflow.www.extensions.init_auth_manager")
    with patches.replaced(module, "get_auth_manager_cls", lambda: without_commands):
        from airflow.cli import cli_parser
    cli_parser.get_parser()


def inherit_configuration() -> None:
    """The job writes it to a file for the task runner, which as a fork has it already."""
    from airflow.task.task_runner import base_task_runner

    @patches.wrap(base_task_runner, "tmp_configuration_copy")
    def copy_for_another_user(copy: Any, **options: Any) -> Any:
        return copy(**options) if options.get("include_env", True) else None


def skip_dag_permissions() -> None:
    """Roles matter only to the web UI, which is slow to import."""
    from airflow.models.dagbag import DagBag

    patches.replace(DagBag, "_sync_perm_for_dag", lambda *_, **__: None)


SHORTCUTS = (
    reuse_connections,
    look_up_sqlalchemy_version_once,
    keep_database_engine,
    skip_auth_manager_commands,
    inherit_configuration,
    run_task_in_job_process,
)
