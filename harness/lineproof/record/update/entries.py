"""Find the entry and row that each expectation is written in, and change them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from lineproof.expected import ExpectedFile
from lineproof.expected.document import listed, plain
from lineproof.expected.model import BLOCKS, COORDINATES, RunExpectation
from lineproof.expected.nodes import Node, node_at
from lineproof.expected.schema import ROW_KEYS
from lineproof.expected.template.paths import MISSING
from lineproof.normalize import fingerprint
from lineproof.record.rows import Row, condensed
from lineproof.record.update.editing import Editor
from lineproof.record.update.versions import Target
from lineproof.record.yaml_writer import Lines

NAMES = ("dag", "task", "job")
SILENCES = ("absent", "never_runs")
_OF_A_ROW = (*COORDINATES, "ends", "count", "deferred")


@dataclass(slots=True, eq=False)
class Line:
    """A row of an entry, or an entry that has no rows, and the runs that it stands for."""

    entry: Node
    row: Node
    #: With the entry's defaults, as the versions at hand read it.
    data: Row
    #: Whether only the versions at hand read it.
    owned: bool
    expectations: list[RunExpectation] = field(default_factory=list)


class Entries:
    def __init__(self, editor: Editor, target: Target, file: ExpectedFile) -> None:
        self.editor, self.target, self.file = editor, target, file
        self.top = editor.root.members()
        self.lines: list[Line] = []
        self.silent: list[Line] = []
        self._line_of: dict[int, Line] = {}
        self._sections: dict[tuple[Node | None, str], list[Node]] = {}
        self._changes: dict[Line, dict[int, Row]] = defaultdict(dict)
        self._new_rows: dict[Node, list[Row]] = defaultdict(list)
        by_row: dict[Node | None, list[RunExpectation]] = defaultdict(list)
        for expectation in file.runs:
            by_row[node_at(expectation.location)].append(expectation)
        for line in self._read():
            (self.silent if any(map(line.entry.get, SILENCES)) else self.lines).append(line)
            line.expectations = by_row[line.row]
            self._line_of.update(dict.fromkeys(map(id, line.expectations), line))
        #: Whether some entry inherits checks, so that a check which is removed would bring one back.
        self.inherits = any(block.inherited for row in file.runs for block in row.blocks)

    def discard(self) -> None:
        """Forget the changes that were collected."""
        self.editor.discard()
        self._changes.clear()
        self._new_rows.clear()

    def _read(self) -> Iterator[Line]:
        for entry in self.top["runs"].children if "runs" in self.top else ():
            members = entry.members()
            if not self._applies(entry):
                continue
            each = members.get("each")
            for row in [entry] if each is None else each.children if each.kind == "list" else [each]:
                if self._applies(row):
                    written = {**members, **row.members()}
                    data = {k: self.target.resolved(v) for k, v in written.items() if k in ROW_KEYS}
                    owned = self.target.owns(written.get("when"))
                    yield Line(entry, row, {k: v for k, v in data.items() if v is not MISSING}, owned)

    def _applies(self, node: Node) -> bool:
        members = node.members()
        simple = node.kind == "mapping" and not members.keys() & {"$when", "$cases"}
        return simple and self.target.holds(members.get("when"))

    def line_of(self, expectation: RunExpectation) -> Line | None:
        """None for the DAG's own run where no entry names it."""
        return self._line_of.get(id(expectation))

    def sections(self, expectation: RunExpectation) -> list[Node]:
        """What holds the expectation's templates and variables. A later one's variables win."""
        line, subject = self.line_of(expectation), expectation.subject
        kind = "all_tasks" if subject.task else "all_dags" if subject.dag else ""
        key = (line.entry if line else None, kind)
        if key not in self._sections:
            alone = line and (flag := line.entry.get("shared")) and plain(flag.value) is False
            shared = [self.top[name] for name in ("all_runs", kind) if name in self.top and not alone]
            found = [inner for node in shared + ([line.entry] if line else []) for inner in self._used(node)]
            self._sections[key] = list(dict.fromkeys(found))
        return self._sections[key]

    def _used(self, section: Node) -> Iterator[Node]:
        use = section.get("use")
        for name in listed(self.target.resolved(use)) if use else ():
            if "templates" in self.top and (template := self.top["templates"].get(name)):
                yield from self._used(template)
        yield section.resolved

    def source_of(self, expectation: RunExpectation, variable: str) -> Node | None:
        """Where an expectation's variable gets its value."""
        line = self.line_of(expectation)
        tables = [section.get("vars") for section in self.sections(expectation)]
        for table in reversed([*tables, line.row if line and line.row is not line.entry else None]):
            if table and (node := table.get(variable)) and self.target.resolved(node) is not MISSING:
                return node
        return None

    def change(self, expectation: RunExpectation, **values: Any) -> None:
        """Give one expectation other values for keys of its row, or for variables."""
        if line := self.line_of(expectation):
            self._changes[line].setdefault(id(expectation), {}).update(values)

    def add_rows(self, like: Line, rows: Sequence[Row]) -> None:
        """Add rows to an entry, with the variables of one that it has."""
        written = like.entry.members()
        own = {} if like.row is like.entry else like.row.members()
        columns = {key: plain(node.value) for key, node in own.items() if key not in ROW_KEYS}
        usual = {"ends": "COMPLETE", "count": 1, "deferred": False}
        # The entry's own keys become its first row, unless it already has rows.
        defaults = {key: usual.get(key) for key in _OF_A_ROW if key in written and "each" in written}
        when = {} if self.target.owns(written.get("when")) else {"when": self.target.condition}
        for row in rows:
            names = {
                k: v
                for k, v in row.items()
                if k in NAMES and (k not in written or plain(written[k].value) != v)
            }
            if ("job" in row) != ("job" in written):
                names = {}
            rest = {key: value for key, value in row.items() if key not in NAMES}
            unset = {key: value for key, value in defaults.items() if key not in rest}
            self._new_rows[like.entry].append({**names, **rest, **unset, **columns, **when})

    def finish(self) -> None:
        by_entry: dict[Node, list[Line]] = defaultdict(list)
        for line in self.lines:
            by_entry[line.entry].append(line)
        for entry in dict.fromkeys([*(line.entry for line in self._changes), *self._new_rows]):
            self._finish(entry, by_entry[entry])

    def _finish(self, entry: Node, lines: list[Line]) -> None:
        editor, added, each = self.editor, self._new_rows.get(entry, []), entry.own("each")
        changes = {line: [self._changes[line].get(id(e), {}) for e in line.expectations] for line in lines}
        self._set_variables(entry, lines, [change for of_line in changes.values() for change in of_line])
        dropped = [line for line in lines if line.owned and all(c.get("count") == 0 for c in changes[line])]
        if len(dropped) == (len(each.children) if each and each.kind == "list" else 1) and not added:
            editor.remove(entry)
            return
        for line in lines:
            self._shorten_names(line, changes[line])
        if each is None or each.kind != "list":
            (line,) = lines
            if not added and _uniform(changes[line]):
                self._set(line, changes[line][0])
                return
            rows = Lines([*self._written_out(line, changes[line]), *added])
            for key in _OF_A_ROW if each is None else ():
                if node := entry.own(key):
                    editor.remove(node)
            later = next((c for c in entry.children if c.name not in ROW_KEYS), None)
            editor.set(entry, "each", rows, before=later)
            return
        for line in lines:
            if line not in dropped and _uniform(changes[line]):
                self._set(line, changes[line][0])
                continue
            rows = Lines(self._written_out(line, changes[line]))
            for row in rows[:-1]:
                editor.insert(each, row, before=line.row)
            if rows:
                editor.replace(line.row, rows[-1])
            else:
                editor.remove(line.row)
        for row in added:
            editor.insert(each, row)

    def _shorten_names(self, line: Line, changes: list[Row]) -> None:
        """A task that has no runs left is taken out of a list of tasks."""
        names = line.row.own("task")
        if not (line.owned and names and names.kind == "list"):
            return
        pairs = list(zip(line.expectations, changes, strict=True))
        left = {expectation.subject.task for expectation, change in pairs if change.get("count") != 0}
        kept = [(expectation, change) for expectation, change in pairs if expectation.subject.task in left]
        if kept and len(kept) < len(pairs) and _uniform([change for _, change in kept]):
            line.expectations, changes[:] = [e for e, _ in kept], [change for _, change in kept]
            for name in names.children:
                if name.text not in left:
                    self.editor.remove(name)

    def _set_variables(self, entry: Node, lines: list[Line], changes: list[Row]) -> None:
        """A variable that changes alike for a whole entry goes in its ``vars``."""
        columns = {key for line in lines if line.row is not entry for key in line.row.members()}
        whole = {
            name: value
            for name, value in changes[0].items()
            if name not in ROW_KEYS | columns
            and _uniform([{name: c[name]} if name in c else {} for c in changes])
        }
        owned, table = self.target.owns(entry.get("when")), entry.own("vars")
        for name, value in whole.items():
            for change in changes:
                del change[name]
            if table and table.kind == "mapping":
                self.target.put(self.editor, table, name, value, owned=owned)
        if whole and not (table and table.kind == "mapping"):
            inherited = plain(other.value) if (other := entry.get("vars")) else {}
            values = {
                name: self.target.instead_of(value, inherited[name], owned=owned)
                if name in inherited
                else self.target.only_here(value, owned=owned)
                for name, value in whole.items()
            }
            first_block = next((child for child in entry.children if child.name in BLOCKS), None)
            self.editor.set(entry, "vars", inherited | values, before=first_block)

    def _set(self, line: Line, change: Row) -> None:
        for key, value in change.items():
            usual = line.owned and (key, value) in (("ends", "COMPLETE"), ("count", 1))
            inherited = line.row is not line.entry and line.entry.get(key)
            if usual and not inherited and (node := line.row.own(key)) and node.kind == "scalar":
                self.editor.remove(node)
            else:
                later = next((c for c in line.row.children if c.name not in ROW_KEYS), None)
                self.target.put(self.editor, line.row, key, value, owned=line.owned, before=later)

    def _written_out(self, line: Line, changes: list[Row]) -> list[Row]:
        """Rows for a line whose runs are no longer alike."""
        written = line.row.members()
        own = {k: plain(v.value) for k, v in written.items() if line.row is not line.entry or k in _OF_A_ROW}
        several = [name for name in NAMES if isinstance(line.data.get(name), list)]
        rows = []
        for expectation, change in zip(line.expectations, changes, strict=True):
            if line.owned and change.get("count") == 0:
                continue
            row = {**{name: getattr(expectation.subject, name) for name in several}, **own}
            row |= {name: getattr(expectation.subject, name) for name in several}
            row |= {
                n: expectation.coordinates[k] for n, k in COORDINATES.items() if k in expectation.coordinates
            }
            for key, value in change.items():
                only = self.target.only_here(value, owned=line.owned)
                row[key] = self.target.instead_of(value, row[key], owned=line.owned) if key in row else only
            rows.append(row)
        return condensed(rows)


def _uniform(changes: Sequence[Row]) -> bool:
    return len({fingerprint(change) for change in changes}) == 1
