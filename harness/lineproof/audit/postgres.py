"""Record PostgreSQL's accesses from pgaudit's entries in the server's log.

A session belongs to an execution if it has the application name that PGAPPNAME gave it, or if the task's
own process opened it. Another program may set its own name, as dbt does. So an execution that starts one
says so in the log, and takes the unnamed sessions that begin from then on. If two executions do that at
once, neither is certain of them.
"""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from lineproof.audit import pgaudit
from lineproof.audit.accesses import Catalog
from lineproof.audit.python_events import PROCESS_EVENTS, listening
from lineproof.audit.recorder import Connection
from lineproof.audit.server_log import LogEntry, ServerLog, prefix_fields
from lineproof.audit.sql import Name
from lineproof.engine import patches
from lineproof.model.audit import Audit
from lineproof.model.errors import LineproofError

#: Seconds that the server may take to connect, or to write an entry to its log.
PATIENCE = 20
# Application names: of a task's sessions, of a recorder's own, and of one that takes unnamed sessions.
_TASK, _RECORDER, _TAKER = "lineproof-task-", "lineproof-audit-", "lineproof-audit-unnamed-"
_CLIENT_OPTIONS = ("sslmode", "sslcert", "sslkey", "sslrootcert", "hostaddr", "passfile", "service")
_NO_PRIVILEGE = "42501"
_RELATIONS = """SELECT n.nspname, c.relname, c.relkind = 'v', un.nspname, u.relname
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN pg_rewrite r ON r.ev_class = c.oid AND c.relkind = 'v'
    LEFT JOIN pg_depend d ON d.objid = r.oid AND d.classid = 'pg_rewrite'::regclass
        AND d.refclassid = 'pg_class'::regclass
    LEFT JOIN pg_class u ON u.oid = d.refobjid LEFT JOIN pg_namespace un ON un.oid = u.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^(pg_|information_schema$)'"""
_GRANTS = (
    "its user may not read the server's log. Use a superuser, or run: "
    "GRANT pg_monitor, pg_read_server_files TO {user}; GRANT EXECUTE ON FUNCTION "
    "pg_read_binary_file(text, bigint, bigint), pg_stat_file(text, boolean) TO {user}"
)


class PostgresRecorder:
    def __init__(self, connection: Connection, tag: str) -> None:
        self._connection = connection
        self._tag = tag
        self._undo = ExitStack()
        self._pid = os.getpid()
        self._active = False
        #: Server processes: those that this task opened, and those known to be someone else's.
        self._own: set[int | None] = set()
        self._foreign: set[int | None] = set()
        self._takes_unnamed = False
        self._has_rival = False

    def start(self) -> None:
        self._db = self._connect()
        self._undo.callback(self._db.close)
        settings = dict(self._query("SELECT name, setting FROM pg_settings"))
        ((self._database, others),) = self._query(
            "SELECT current_database(), count(*) FROM pg_database "
            "WHERE NOT datistemplate AND datname NOT IN ('postgres', current_database())"
        )
        if lines := list(pgaudit.missing_settings(settings, other_databases=others > 0)):
            advice = f"Set {'; '.join(lines)} in postgresql.conf, and restart it"
            raise LineproofError(f"the server is not set up for the audit. {advice}")
        self._logs_pid = "p" in prefix_fields(settings["log_line_prefix"])
        self._log = ServerLog(self._query, settings)
        entries: list[LogEntry] = []
        self._query("SELECT 1")
        self._read_until("start", entries.append)
        if not any(entry.message.startswith(pgaudit.PREFIX) for entry in entries):
            raise LineproofError("pgaudit is set up, and wrote nothing to the log that lineproof can read")
        self._port = int(self._connection.port or os.environ.get("PGPORT") or 5432)
        self._name_sessions()
        self._watch_drivers()
        self._active = True
        self._undo.enter_context(listening(self._on_event))

    def close(self) -> None:
        self._undo.close()

    def finish(self) -> Audit:
        self._active = False
        reader, taking = pgaudit.AuditLogReader(), False
        unnamed: list[LogEntry] = []

        def take(entry: LogEntry) -> None:
            nonlocal taking
            if entry.application.startswith(_RECORDER):
                what, _, detail = entry.message.removeprefix("lineproof ").partition(" ")
                if what == "unnamed":
                    self._has_rival |= taking and detail != self._tag
                    taking |= detail == self._tag
                elif what == "owns":
                    self._foreign.add(int(detail))
            elif not entry.message.startswith(pgaudit.PREFIX):
                return
            elif entry.application == _TASK + self._tag or entry.pid in self._own:
                reader.add(entry, certain=True)
            elif taking and not entry.application.startswith(_TASK) and entry.pid not in self._foreign:
                unnamed.append(entry)

        self._read_until("end", take)
        for entry in unnamed:
            reader.add(entry, certain=not self._has_rival)
        found = reader.accesses.finish(self._catalog())
        return Audit(
            self._connection.id, "postgres", self._connection.host, self._port, self._database, found
        )

    def _connect(self) -> Any:
        if not (driver := next(filter(find_spec, ("psycopg2", "psycopg")), None)):
            raise LineproofError("there is no PostgreSQL driver. Install psycopg2-binary or psycopg")
        given = self._connection
        options = {name: given.extra.get(name) for name in _CLIENT_OPTIONS}
        options |= {"host": given.host, "port": given.port, "dbname": given.schema}
        options |= {"user": given.login, "password": given.password}
        db = import_module(driver).connect(
            **{name: value for name, value in options.items() if value},
            application_name=_RECORDER + self._tag,
            connect_timeout=PATIENCE,
        )
        db.autocommit = True
        return db

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        with self._db.cursor() as cursor:
            try:
                cursor.execute(sql, parameters or None)
            except Exception as error:
                if getattr(getattr(error, "diag", None), "sqlstate", None) == _NO_PRIVILEGE:
                    raise LineproofError(_GRANTS.format(user=self._connection.login or "NAME")) from None
                raise
            return list(cursor.fetchall()) if cursor.description else []

    def _mark(self, text: str) -> None:
        self._query(f"DO $$ BEGIN RAISE LOG 'lineproof {text}'; END $$")

    def _read_until(self, marker: str, take: Callable[[LogEntry], None]) -> None:
        """Write a marker to the log, and read up to it. The logging collector writes with some delay."""
        text = f"{marker} {self._tag}"
        self._mark(text)
        self._mark("flush")  # The reader holds the newest entry back.
        deadline = time.monotonic() + (PATIENCE if self._log.is_delayed else 0)
        while True:
            seen = False
            for entry in self._log.read():
                if not seen and entry.database in (None, self._database):
                    seen = entry.message == f"lineproof {text}" and entry.application.startswith(_RECORDER)
                    take(entry)
            if seen:
                return
            if time.monotonic() > deadline:
                advice = "Set logging_collector = on; log_line_prefix = '%m [%p] %d %a ', and restart it"
                raise LineproofError(f"the server's log cannot be read back. {advice}")
            time.sleep(0.005)

    def _name_sessions(self) -> None:
        if (before := os.environ.get("PGAPPNAME")) is None:
            self._undo.callback(os.environ.pop, "PGAPPNAME", None)
        else:
            self._undo.callback(os.environ.update, PGAPPNAME=before)
        os.environ["PGAPPNAME"] = _TASK + self._tag

    def _watch_drivers(self) -> None:
        """Note each session that this process opens, whatever it calls itself."""

        def watch(owner: Any, name: str, connection_of: Callable[[Any, Any], Any]) -> None:
            original = getattr(owner, name)

            def watched(*args: Any, **kwargs: Any) -> Any:
                result = original(*args, **kwargs)
                self._quietly(lambda: self._on_session(connection_of(args, result).info))
                return result

            self._undo.enter_context(patches.replaced(owner, name, watched))

        if find_spec("psycopg2"):
            watch(import_module("psycopg2"), "_connect", lambda _, result: result)
        if find_spec("psycopg"):
            watch(import_module("psycopg").BaseConnection, "__init__", lambda args, _: args[0])

    def _on_session(self, info: Any) -> None:
        name = info.parameter_status("application_name") or ""
        if info.port != self._port or name.startswith(_RECORDER):
            return
        self._own.add(info.backend_pid)
        if name != _TASK + self._tag:
            if self._logs_pid:
                self._mark(f"owns {info.backend_pid}")
            else:
                self._take_unnamed()

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        # A driver without libpq, such as asyncpg or pg8000, opens the socket itself and ignores PGAPPNAME.
        if event in PROCESS_EVENTS or (event == "socket.connect" and self._is_server(arguments[1])):
            self._quietly(self._take_unnamed)

    def _is_server(self, address: Any) -> bool:
        if isinstance(address, tuple):
            return address[1:2] == (self._port,)
        return str(address).endswith(f".s.PGSQL.{self._port}")

    def _quietly(self, action: Callable[[], None]) -> None:
        """Inside the task's own code. A fork must not use this process's connection."""
        if self._active and os.getpid() == self._pid:
            with suppress(Exception):  # the connection is lost, which `finish` reports
                action()

    def _take_unnamed(self) -> None:
        if self._takes_unnamed:
            return
        self._takes_unnamed = True
        # In this order, a rival is either in the list of sessions or later in the log.
        self._query(f"SET application_name = '{_TAKER}{self._tag}'")
        self._mark(f"unnamed {self._tag}")
        sessions = self._query(
            "SELECT pid, application_name FROM pg_stat_activity WHERE datname = current_database()"
        )
        self._foreign |= {pid for pid, _ in sessions}
        self._has_rival = any(name.startswith(_TAKER) and name != _TAKER + self._tag for _, name in sessions)

    def _catalog(self) -> Catalog:
        tables: set[Name] = set()
        views: dict[Name, set[Name]] = defaultdict(set)
        for schema, name, is_view, *used in self._query(_RELATIONS):
            if is_view:
                views[schema, name].add(tuple(used))
            else:
                tables.add((schema, name))
        return Catalog(frozenset(tables), {view: frozenset(used) for view, used in views.items()})
