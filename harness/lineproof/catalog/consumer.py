"""A consumer's mapping: where in an event each property of its assets comes from."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from lineproof.catalog.values import CONVERSIONS
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location

VERSION = 1
KINDS = ("dag", "task", "other")
MAX_BYTES = 1 << 20
_BUILT_IN = Path(__file__).parent / "consumers"
_PATH = re.compile(r"(eventTime|eventType|producer|schemaURL|job|run|inputs|outputs)(\[\]|\.[^.\[\]\s]+)*")


@dataclass(frozen=True, slots=True)
class Source:
    """Where one property comes from."""

    #: Tried in order. There are none when the consumer assigns the property itself.
    paths: tuple[str, ...] = ()
    conversion: str = "text"
    #: ``start``, ``end`` or ``any``.
    event: str = "any"
    #: The path of a prefix to take off the value, with the dot that follows it.
    after: str | None = None
    max_emails: int | None = None
    #: Pairs of a range of Airflow versions and the usual cause of an empty value there.
    if_empty: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class AssetType:
    name: str
    properties: Mapping[str, Source]


@dataclass(frozen=True, slots=True)
class Consumer:
    name: str
    #: By the kind of run that makes the asset: ``dag``, ``task`` or ``other``.
    types: Mapping[str, AssetType]


def load_consumer(name_or_path: str | Path = "atlan") -> Consumer:
    """Read a built-in mapping by its name, or a user's by its path."""
    built_in = sorted(file.stem for file in _BUILT_IN.glob("*.yaml"))
    if isinstance(name_or_path, str) and name_or_path.lower() in built_in:
        return _built_in(name_or_path.lower())
    if not Path(name_or_path).is_file():
        raise LineproofError(
            f"no consumer {str(name_or_path)!r}: give {' or '.join(built_in)}, or the path of a mapping file"
        )
    return _Reader(Path(name_or_path)).consumer()


def affected(event_path: str, kind: str | None = None, consumer: Consumer | None = None) -> list[str]:
    """Name the properties that are read at, under or above a path of an event; Atlan's by default."""
    changed = re.sub(r"\[[\d*]*\]", "", event_path) + "."
    names = {
        name: None
        for type_kind, asset_type in (consumer or _built_in("atlan")).types.items()
        if kind in (None, type_kind)
        for name, source in asset_type.properties.items()
        for path in (*source.paths, source.after)
        if path and ((read := path.replace("[]", "") + ".").startswith(changed) or changed.startswith(read))
    }
    return list(names)


@cache
def _built_in(name: str) -> Consumer:
    return _Reader(_BUILT_IN / f"{name}.yaml").consumer()


class _Reader:
    """Checks a mapping file as it reads it, and names the line of the first mistake."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def consumer(self) -> Consumer:
        top = self.document()
        if not isinstance(top, dict):
            raise self.error("a mapping file holds name, and dag, task or other")
        if top.get("version", VERSION) != VERSION:
            message = f"this lineproof reads version {VERSION} of mapping files, not {top['version']!r}"
            raise self.error(message, top, "version")
        self.only(top, ("version", "name", *KINDS))
        types = {kind: self.asset_type(self.table(top, kind), kind) for kind in KINDS if kind in top}
        if not types:
            raise self.error("the mapping describes no asset: add dag, task or other")
        return Consumer(self.text(top, "name", self.path.stem), types)

    def document(self) -> Any:
        from ruamel.yaml import YAML, YAMLError

        if self.path.stat().st_size > MAX_BYTES:
            raise self.error("a mapping file may hold at most 1 MiB")
        try:
            return YAML().load(self.path.read_text(encoding="utf-8-sig"))
        except (YAMLError, UnicodeDecodeError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            place = Location(str(self.path), mark.line + 1 if mark else None)
            raise LineproofError(f"not valid YAML: {getattr(error, 'problem', error)}", place) from None

    def asset_type(self, table: Any, kind: str) -> AssetType:
        self.only(table, ("type", "properties"))
        rows = self.table(table, "properties")
        return AssetType(
            self.text(table, "type", kind), {str(name): self.source(rows, name) for name in rows}
        )

    def source(self, rows: Any, name: str) -> Source:
        row = self.table(rows, name)
        self.only(row, ("from", "assigned", "as", "event", "after", "max_emails", "if_empty"))
        if row == {"assigned": True}:
            return Source()
        if "assigned" in row or not row.get("from"):
            raise self.error(f"{name} needs either `from`, or `assigned: true` alone", rows, name)
        conversion = self.choice(row, "as", CONVERSIONS, "text")
        limit = row.get("max_emails")
        if limit is not None and (conversion != "owners" or type(limit) is not int or limit < 1):
            raise self.error("max_emails is a number above 0, and needs `as: owners`", row, "max_emails")
        paths = row["from"] if isinstance(row["from"], list) else [row["from"]]
        return Source(
            tuple(self.event_path(path, row, "from") for path in paths),
            conversion,
            self.choice(row, "event", ("any", "start", "end"), "any"),
            self.event_path(row["after"], row, "after") if "after" in row else None,
            limit,
            self.causes(row),
        )

    def causes(self, row: Any) -> tuple[tuple[str, str], ...]:
        from packaging.specifiers import InvalidSpecifier, SpecifierSet

        if "if_empty" not in row:
            return ()
        if not isinstance(causes := row["if_empty"], dict):
            return (("", self.text(row, "if_empty", "")),)
        for versions in causes:
            try:
                SpecifierSet(str(versions))
            except InvalidSpecifier:
                message = f"{versions!r} is not a range of Airflow versions, such as '>=3'"
                raise self.error(message, causes, versions) from None
        return tuple((versions, self.text(causes, versions, "")) for versions in causes)

    def event_path(self, path: Any, row: Any, key: str) -> str:
        if not isinstance(path, str) or not _PATH.fullmatch(path):
            message = f"{path!r} is not a path in an event, such as job.facets.ownership.owners[].name"
            raise self.error(message, row, key)
        return path

    def table(self, parent: Any, key: str) -> Any:
        if not isinstance(parent.get(key), dict) or not parent[key]:
            raise self.error(f"{key} must hold keys and values", parent, key)
        return parent[key]

    def text(self, parent: Any, key: str, default: str) -> str:
        if not isinstance(value := parent.get(key, default), str):
            raise self.error(f"{key} must be text", parent, key)
        return str(value)

    def choice(self, row: Any, key: str, choices: Collection[str], default: str) -> str:
        if (value := self.text(row, key, default)) not in choices:
            raise self.error(f"`{key}` is one of {', '.join(choices)}, not {value!r}", row, key)
        return value

    def only(self, table: Any, known: tuple[str, ...]) -> None:
        for key in table:
            if key not in known:
                near = get_close_matches(str(key).lower(), known, 1)
                advice = f"did you mean {near[0]!r}?" if near else f"the keys are {', '.join(known)}"
                raise self.error(f"unknown key {key!r}; {advice}", table, key)

    def error(self, message: str, table: Any = None, key: str | None = None) -> LineproofError:
        line = None if table is None else (table.lc.data or {}).get(key, [table.lc.line])[0] + 1
        return LineproofError(message, Location(str(self.path), line))
