"""What a database recorded of one execution."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TableAccess:
    """One way in which an execution used one table or view."""

    #: ``read``, ``write``, or ``define`` for a statement that names the table and moves no rows.
    kind: str
    #: None where the statement gives none and the database does not settle it.
    schema: str | None
    table: str
    #: The first statement that did so.
    statement: str
    #: Whether lineage may leave it out, as it may a view or a temporary table.
    optional: bool = False
    #: Other names that lineage may give for it: the views that led to it, and its names before a rename.
    aliases: tuple[tuple[str, ...], ...] = ()
    #: False if the statement may be that of another task, which ran at the same time.
    certain: bool = True


@dataclass(frozen=True, slots=True)
class Audit:
    """The record of one connection's database. A task that defers or is rescheduled has several."""

    connection: str
    #: As in a dataset's namespace: ``postgres`` or ``sqlite``.
    scheme: str = ""
    host: str = ""
    port: int | None = None
    #: The database's name, or its file.
    database: str = ""
    accesses: tuple[TableAccess, ...] = ()
    #: Why there is no record, and what to do about it.
    problem: str | None = None
    #: Why the record may lack statements.
    gap: str | None = None
    #: False if the database did not exist when the execution ended.
    exists: bool = True
