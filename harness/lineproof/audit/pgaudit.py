"""The settings that pgaudit needs, and the meaning of its log entries."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from lineproof.audit.accesses import Accesses
from lineproof.audit.server_log import LogEntry, prefix_fields
from lineproof.audit.sql import Statement, names_table, parse_name, statements

PREFIX = "AUDIT: SESSION,"
_RELATIONS = ("TABLE", "VIEW", "MATERIALIZED VIEW", "FOREIGN TABLE")
_DEFINITION = re.compile(
    r"(CREATE|ALTER|DROP|REFRESH|TRUNCATE) (TABLE( AS)?|(MATERIALIZED )?VIEW|FOREIGN TABLE|INDEX)|SELECT INTO"
)
# The queries that the server itself runs to check a foreign key, or to refresh a view concurrently.
_INTERNAL = re.compile(r'^SELECT 1 FROM .* FOR KEY SHARE OF x$|^SELECT fk\."|\bpg_temp_\d+\.pg_temp_\d+')
_EXPLAIN = re.compile(r"\s*explain\b(?!.*\banaly[sz]e\b)[^;]*;?\s*", re.IGNORECASE | re.DOTALL)
_FIXED = {
    "pgaudit.log_relation": "on",
    "pgaudit.log_statement": "on",
    "pgaudit.log_statement_once": "off",
    "pgaudit.log_level": "log",
}


def missing_settings(settings: Mapping[str, str], *, other_databases: bool) -> Iterator[str]:
    """The lines that postgresql.conf lacks."""
    loaded = "pgaudit.log" in settings
    if not loaded:
        libraries = ",".join(filter(None, [settings.get("shared_preload_libraries"), "pgaudit"]))
        yield f"shared_preload_libraries = '{libraries}'"
    if not {"read", "write", "ddl"} <= _classes(settings.get("pgaudit.log", "")):
        yield "pgaudit.log = 'read,write,ddl'"
    current = settings if loaded else {"pgaudit.log_relation": "off"}
    yield from (f"{name} = {value}" for name, value in _FIXED.items() if current.get(name, value) != value)
    if not ({"a", "d"} if other_databases else {"a"}) <= prefix_fields(settings["log_line_prefix"]):
        yield "log_line_prefix = '%m [%p] %d %a '"
    if "stderr" not in settings["log_destination"].lower():
        yield "log_destination = 'stderr'"
    if settings["log_min_messages"] in ("fatal", "panic"):
        yield "log_min_messages = warning"


def _classes(setting: str) -> set[str]:
    classes: set[str] = set()
    for word in setting.lower().replace(" ", "").split(","):
        named = {"read", "write", "ddl"} if word.lstrip("-") == "all" else {word.lstrip("-")}
        classes = classes - named if word.startswith("-") else classes | named
    return classes


class AuditLogReader:
    """Turns the entries that start with ``PREFIX`` into accesses."""

    def __init__(self) -> None:
        self.accesses = Accesses()
        #: By session: its latest text with definitions, and the command of each statement of it so far.
        self._progress: dict[int | None, tuple[str, dict[str, str]]] = {}

    def add(self, entry: LogEntry, *, certain: bool) -> None:
        number, _, group, command, kind, identity, text = _fields(entry.message)
        name = parse_name(identity) if kind in _RELATIONS else ()
        if name[:1] in (("pg_catalog",), ("information_schema",)):
            return
        temporary = bool(name) and name[0].startswith("pg_temp")
        if _DEFINITION.fullmatch(command) and not _INTERNAL.search(text):
            for statement in self._definitions(entry.pid, number, command, text):
                # The object is named only in a database that has the pgaudit extension.
                exact = name if name[-1:] == statement.target[-1:] and not temporary else ()
                self.accesses.define(statement, text, certain=certain, target=exact)
        elif name and group in ("READ", "WRITE") and not _INTERNAL.search(text):
            use = "define" if _moves_no_rows(text, name[-1]) else group.lower()
            self.accesses.add(
                use, name[-1:] if temporary else name, text, certain=certain, optional=temporary
            )

    def _definitions(self, session: int | None, number: str, command: str, text: str) -> list[Statement]:
        """The statements that an entry may be about. It holds the whole text that the client sent."""
        latest, commands = self._progress.get(session, (text, {}))
        commands = commands if latest == text else {}
        self._progress[session] = text, commands
        repeated = number in commands
        commands.setdefault(number, command)
        matching = [statement for statement in _statements(text) if _is(statement, command)]
        if not (matching and command.startswith("ALTER")):
            return matching
        # A rename must be applied once, and in its turn.
        return [] if repeated else [matching[(list(commands.values()).count(command) - 1) % len(matching)]]


def _fields(message: str) -> list[str]:
    limit = csv.field_size_limit(len(message))
    try:
        return next(csv.reader([message]))[1:8]
    finally:
        csv.field_size_limit(limit)


@lru_cache(maxsize=4)
def _statements(text: str) -> tuple[Statement, ...]:
    return tuple(statements(text))


def _is(statement: Statement, command: str) -> bool:
    if command in ("CREATE TABLE AS", "SELECT INTO", "CREATE MATERIALIZED VIEW"):
        return statement.fills_table and statement.verb != "refresh"
    verb, *_, noun = command.lower().split()
    if verb == "truncate":
        return statement.verb == verb
    about_it = (noun,) in statement.names[:6]
    return statement.verb == verb and about_it and statement.fills_table == (verb == "refresh")


def _moves_no_rows(text: str, table: str) -> bool:
    """The server logs a read for EXPLAIN, and for checking the rows against a new foreign key."""
    if _EXPLAIN.fullmatch(text):
        return True
    return (
        re.search(r"\balter\s+table\b", text, re.IGNORECASE) is not None
        and not names_table(text, table)
        and any(
            statement.verb == "alter" and any(name[-1] == table for name in statement.names)
            for statement in _statements(text)
            if statement.has("references")
        )
    )
