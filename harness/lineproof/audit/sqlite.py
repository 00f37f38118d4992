"""Record SQLite's accesses through the authorizer of each connection that the task opens."""

from __future__ import annotations

import os
import re
import sqlite3
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from lineproof.audit.accesses import Accesses, Catalog
from lineproof.audit.python_events import PROCESS_EVENTS, listening
from lineproof.audit.recorder import Connection
from lineproof.audit.sql import Name, Statement, statements
from lineproof.model.audit import Audit
from lineproof.model.errors import LineproofError

_MAIN = "main"
_WRITES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)
_TRANSACTION = re.compile(r"(BEGIN|COMMIT|ROLLBACK)\b")
_ATTACH = re.compile(r"'((?:[^']|'')*)'\s+as\s+['\"`]?(\w+)", re.IGNORECASE)
_BRACKETS = re.compile(r"\[([^\]]*)\]")
_SEES_NO_PROGRAMS = "the task started another process, whose use of SQLite cannot be recorded"


class SqliteRecorder:
    def __init__(self, connection: Connection, _tag: str) -> None:
        self._id = connection.id
        # Airflow reads the start of a path as the host, and the rest as the schema.
        name = f"{connection.host}/{connection.schema}" if connection.schema else connection.host
        if (file := _file(name)) is None:
            raise LineproofError("it names no file. Give the path of the database as its `host`")
        self.file = file
        self.accesses = Accesses()
        #: The tables of other files, which lineage cannot be told from this one's by its namespace.
        self.elsewhere = Accesses()
        self._undo = ExitStack()
        self._gap: str | None = None
        #: The database that each thread is connecting to.
        self._opening = threading.local()

    def start(self) -> None:
        self._undo.enter_context(listening(self._on_event))

    def close(self) -> None:
        self._undo.close()

    def finish(self) -> Audit:
        self.close()
        exists, accesses = self.file.is_file(), self.accesses
        found = accesses.finish(self._catalog() if exists else Catalog(frozenset(), {}))
        if exists:
            found += self.elsewhere.finish(Catalog(frozenset(), {}))
        return Audit(
            self._id, "sqlite", database=str(self.file), accesses=found, gap=self._gap, exists=exists
        )

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in PROCESS_EVENTS:
            self._gap = _SEES_NO_PROGRAMS
        elif event == "sqlite3.connect":
            self._opening.database = arguments[0]
        elif event == "sqlite3.connect/handle":
            file = _file(getattr(self._opening, "database", None))
            if f"sqlite:///{file}" != os.environ.get("AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"):
                _when_ready(arguments[0], file, self)

    def _catalog(self) -> Catalog:
        query = "SELECT type, lower(name), sql FROM sqlite_master WHERE type IN ('table', 'view')"
        with closing(sqlite3.connect(self.file, timeout=60)) as db:
            rows = db.execute(query).fetchall()
        views: dict[Name, frozenset[Name]] = {
            (_MAIN, name): frozenset((_MAIN, word[-1]) for one in _parsed(sql) for word in one.names)
            for kind, name, sql in rows
            if kind == "view"
        }
        return Catalog(frozenset((_MAIN, name) for kind, name, _ in rows if kind == "table"), views)


def _file(database: Any) -> Path | None:
    """The file that a path or a ``file:`` URI names. None for a database in memory."""
    with suppress(TypeError):  # sqlite3 itself refuses the argument
        name = os.fsdecode(database)
        name = unquote(urlsplit(name).path) if name.startswith("file:") else name
        return None if name in ("", ":memory:") else Path(name).resolve()
    return None


def _parsed(text: str) -> list[Statement]:
    """SQLite ignores letter case even in quoted names, and also quotes with brackets."""
    return list(statements(_BRACKETS.sub(r'"\1"', text.lower())))


def _when_ready(connection: sqlite3.Connection, file: Path | None, recorder: SqliteRecorder) -> None:
    """Watch a connection that Python announces before it is usable.

    A profile function runs before the thread's next call, and so before the connection's first statement.
    """
    if isinstance(waiting := sys.getprofile(), _Installer):
        waiting.recorders.append(recorder)
    else:
        sys.setprofile(_Installer(connection, file, recorder, waiting))


class _Installer:
    """A connection has room for one authorizer, so all recorders share one watcher."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        file: Path | None,
        recorder: SqliteRecorder,
        previous: Callable[..., Any] | None,
    ) -> None:
        self._connection, self._file, self._previous = connection, file, previous
        self.recorders = [recorder]

    def __call__(self, *_: object) -> None:
        watcher = _Watcher(self._file, self.recorders)
        with suppress(sqlite3.ProgrammingError):  # not usable yet
            self._connection.set_authorizer(watcher.authorize)
            self._connection.set_trace_callback(watcher.trace)
            sys.setprofile(self._previous)


class _Watcher:
    """The authorizer names the tables as a statement is prepared, and the trace gives its text as it runs."""

    def __init__(self, file: Path | None, recorders: list[SqliteRecorder]) -> None:
        self._files = {_MAIN: file}
        self._recorders = recorders
        #: The action, table, database, whether a column is named, and the view or trigger that causes it.
        self._pending: dict[tuple[int, str, str | None, bool, str | None], None] = {}

    def authorize(
        self, action: int, table: str | None, column: str | None, database: str | None, source: str | None
    ) -> int:
        self._pending[action, (table or "").lower(), database, bool(column), source] = None
        return sqlite3.SQLITE_OK

    def trace(self, text: str) -> None:
        # Python begins a transaction between preparing a statement and running it.
        if not self._pending or _TRANSACTION.match(text):
            return
        pending, self._pending = list(self._pending), {}
        for statement in _parsed(text)[:1]:
            if statement.verb == "attach" and (found := _ATTACH.search(text)):
                self._files[found[2].lower()] = _file(found[1].replace("''", "'"))
            if statement.verb in ("create", "alter", "drop"):
                self._define(statement, text)
            if statement.fills_table or statement.verb not in (
                "create",
                "alter",
                "drop",
                "explain",
                "analyze",
            ):
                self._use(statement, text, pending)

    def _define(self, statement: Statement, text: str) -> None:
        *database, table = statement.target or ("",)
        for recorder in self._recorders:
            if self._files.get(database[0] if database else _MAIN) == recorder.file:
                recorder.accesses.define(statement, text, target=(table,))
            else:
                recorder.elsewhere.add("define", (table,), text)

    def _use(self, statement: Statement, text: str, pending: list[Any]) -> None:
        named = {name[-1] for name in statement.names}
        written = {(action, table) for action, table, *_ in pending if action in _WRITES}
        changed = {table for action, table in written if action != sqlite3.SQLITE_INSERT}
        for action, table, database, column, source in pending:
            if action in _WRITES:
                self._add("write", database, table, text)
            elif action == sqlite3.SQLITE_SELECT and source:
                for recorder in self._recorders:
                    recorder.accesses.mention((source.lower(),), text)
            elif action == sqlite3.SQLITE_READ:
                checks_foreign_key = column and not source and table not in named
                # UPDATE and DELETE read the rows that they change, and a trigger reads the new row.
                own_rows = table in changed or (source and (sqlite3.SQLITE_INSERT, table) in written)
                if not checks_foreign_key and not own_rows:
                    self._add("read", database, table, text)
        # SQLite copies a whole table without asking the authorizer.
        if written and statement.names[-4:-1] == (("select",), ("*",), ("from",)):
            *database, table = statement.names[-1]
            self._add("read", database[0] if database else None, table, text)

    def _add(self, kind: str, database: str | None, table: str, text: str) -> None:
        if table.startswith(("sqlite_", "pragma_")) or table in ("json_each", "json_tree"):
            return
        for recorder in self._recorders:
            if self._files.get((database or _MAIN).lower()) == recorder.file:
                recorder.accesses.add(kind, (table,), text)
            elif database is None and recorder.file in self._files.values():
                recorder.accesses.add(kind, (table,), text)  # It is the attached file's if that has it.
            else:
                recorder.elsewhere.add(kind, (table,), text)
