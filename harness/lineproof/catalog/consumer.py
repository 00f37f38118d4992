"""A consumer's mapping: where in an event each property of its assets comes from."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lineproof.catalog.values import CONVERSIONS
from lineproof.expected.document import Table, listed, parse, read_text, suggestion
from lineproof.expected.versions import version_range
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location

VERSION = 1
KINDS = ("dag", "task", "other")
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
    return _read(Path(name_or_path))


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
    return _read(_BUILT_IN / f"{name}.yaml")


def _read(path: Path) -> Consumer:
    top = parse(read_text(path), str(path))
    if not isinstance(top, Table):
        raise LineproofError(
            "is not a consumer's mapping, which holds dag, task or other", Location(str(path), 1)
        )
    if top.get("version", VERSION) != VERSION:
        message = f"this lineproof reads version {VERSION} of mapping files, not {top['version']!r}"
        raise LineproofError(message, top.at("version"))
    _only(top, ("version", "name", *KINDS))
    types = {kind: _asset_type(_table(top, kind), kind) for kind in KINDS if kind in top}
    if not types:
        raise LineproofError("describes no asset. Add dag, task or other", top.place)
    return Consumer(_text(top, "name", path.stem), types)


def _asset_type(table: Table, kind: str) -> AssetType:
    _only(table, ("type", "properties"))
    rows = _table(table, "properties")
    return AssetType(_text(table, "type", kind), {name: _source(rows, name) for name in rows})


def _source(rows: Table, name: str) -> Source:
    row = _table(rows, name)
    _only(row, ("from", "assigned", "as", "event", "after", "max_emails", "if_empty"))
    if row == {"assigned": True}:
        return Source()
    if "assigned" in row or not row.get("from"):
        raise LineproofError(f"{name} needs either `from`, or `assigned: true` alone", rows.at(name))
    conversion = _choice(row, "as", CONVERSIONS, "text")
    limit = row.get("max_emails")
    if limit is not None and (conversion != "owners" or type(limit) is not int or limit < 1):
        raise LineproofError("max_emails is a number above 0, and needs `as: owners`", row.at("max_emails"))
    return Source(
        tuple(_event_path(path, row.at("from")) for path in listed(row["from"])),
        conversion,
        _choice(row, "event", ("any", "start", "end"), "any"),
        _event_path(row["after"], row.at("after")) if "after" in row else None,
        limit,
        _causes(row),
    )


def _causes(row: Table) -> tuple[tuple[str, str], ...]:
    if not isinstance(causes := row.get("if_empty"), Table):
        return () if causes is None else (("", _text(row, "if_empty", "")),)
    for versions in causes:
        version_range(versions, causes.at(versions))
    return tuple((versions, _text(causes, versions, "")) for versions in causes)


def _event_path(path: object, place: Location) -> str:
    if not isinstance(path, str) or not _PATH.fullmatch(path):
        raise LineproofError(
            f"{path!r} is not a path in an event, such as job.facets.ownership.owners[].name", place
        )
    return path


def _table(parent: Table, key: str) -> Table:
    if not isinstance(table := parent.get(key), Table) or not table:
        raise LineproofError(f"{key} must hold keys and values", parent.at(key))
    return table


def _text(parent: Table, key: str, default: str) -> str:
    if not isinstance(value := parent.get(key, default), str):
        raise LineproofError(f"{key} must be text", parent.at(key))
    return value


def _choice(row: Table, key: str, choices: Collection[str], default: str) -> str:
    if (value := _text(row, key, default)) not in choices:
        raise LineproofError(f"`{key}` cannot be {value!r}. {suggestion(value, choices)}", row.at(key))
    return value


def _only(table: Table, known: tuple[str, ...]) -> None:
    for key in table:
        if key not in known:
            raise LineproofError(f"unknown key {key!r}. {suggestion(key, known)}", table.at(key))
