"""Sum up an execution's statements as table accesses, the same way for every database."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from lineproof.audit.sql import Name, Statement, names_table, shortened
from lineproof.model.audit import TableAccess


class Catalog(NamedTuple):
    """What the database holds when the execution ends. Each name is a schema and a table."""

    tables: frozenset[Name]
    #: Each view, with the tables and views that it selects from.
    views: Mapping[Name, frozenset[Name]]


@dataclass(slots=True)
class _Use:
    kind: str
    name: Name
    statement: str
    certain: bool
    optional: bool
    #: Whether the statement names the table itself, so that no view can stand for it.
    direct: bool
    earlier_names: list[Name] = field(default_factory=list)


class Accesses:
    """Keeps the first statement for each table and kind of access, so memory does not grow with rows."""

    def __init__(self) -> None:
        self._uses: dict[tuple[object, ...], _Use] = {}
        self._created: set[str] = set()
        #: Names in a definition that may be columns or keywords. Only those of real tables are kept.
        self._mentions: dict[Name, str] = {}
        self._renames = 0

    def add(self, kind: str, name: Name, text: str, *, certain: bool = True, optional: bool = False) -> None:
        """``name`` may lack its schema."""
        if name:
            name, direct = name[-2:], names_table(text, name[-1])
            key = (kind, name, certain, optional, direct, self._renames)
            if key not in self._uses:
                self._uses[key] = _Use(kind, name, shortened(text), certain, optional, direct)

    def mention(self, name: Name, text: str) -> None:
        self._mentions.setdefault(name[-2:], text)

    def define(self, statement: Statement, text: str, *, certain: bool = True, target: Name = ()) -> None:
        """Add a statement that creates, changes or drops something. ``target`` is its object, if known."""
        if statement.verb in ("truncate", "drop"):
            for name in statement.targets:
                self.add("write" if statement.verb == "truncate" else "define", name, text, certain=certain)
            return
        if statement.verb == "alter" and statement.has("rename", "to"):
            self._rename(statement.target[-2:], statement.after("to"), text)
            return
        if not (target := target or statement.target):
            return
        if statement.verb in ("create", "select", "with"):
            self._created.add(target[-1])
        kind = "write" if statement.fills_table else "define"
        self.add(kind, target, text, certain=certain, optional=statement.is_temporary)
        if kind == "define":
            for name in statement.names:
                if name != statement.target:
                    self.mention(name, text)

    def _rename(self, old: Name, new: Name, text: str) -> None:
        """What was written under the old name is now in the new one, as when dbt swaps a table."""
        if not (old and new):
            return
        self.add("define", old, text)
        for use in self._uses.values():
            if use.name[-len(old) :] == old or use.name == old[-1:]:
                use.earlier_names.append(use.name)
                use.name = (*use.name[:-1], new[-1])
        if old[-1] in self._created:
            self._created.add(new[-1])
        self._renames += 1

    def finish(self, catalog: Catalog) -> tuple[TableAccess, ...]:
        existing: dict[Name, list[Name]] = defaultdict(list)
        for name in (*catalog.tables, *catalog.views):
            existing[name].append(name)
            existing[name[-1:]].append(name)
        for name, text in self._mentions.items():
            if name in existing:
                self.add("define", name, text)
        uses = list(self._uses.values())
        used_views = {view for use in uses for view in existing.get(use.name, ()) if view in catalog.views}
        above: dict[Name, list[Name]] = defaultdict(list)
        for view in sorted(used_views):
            for table in _below(view, catalog):
                above[table].append(view)
        found: dict[tuple[object, ...], TableAccess] = {}
        for use in uses:
            matches = existing.get(use.name, [])
            name = matches[0] if len(matches) == 1 else use.name
            # A table that the execution made and dropped again was temporary in all but name.
            scratch = not matches and (len(name) == 1 or name[-1] in self._created)
            optional = use.optional or use.kind == "define" or scratch or name in catalog.views
            aliases = (*use.earlier_names, *(() if use.direct else above.get(name, ())))
            schema = name[0] if len(name) == 2 else None
            found.setdefault(
                (use.kind, name, optional, aliases, use.certain),
                TableAccess(use.kind, schema, name[-1], use.statement, optional, aliases, use.certain),
            )
        return tuple(found.values())


def _below(view: Name, catalog: Catalog) -> Iterator[Name]:
    """Everything that a view selects from, through any number of other views."""
    seen, pending = {view}, [view]
    while pending:
        for name in catalog.views.get(pending.pop(), frozenset()) - seen:
            seen.add(name)
            pending.append(name)
            yield name
