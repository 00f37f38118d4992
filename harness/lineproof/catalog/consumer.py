"""A consumer's mapping: where in an event each property of its assets comes from."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lineproof.catalog.values import CONVERSIONS
from lineproof.expected.document import Table, listed, parse, read_text
from lineproof.expected.versions import version_range
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.validation import Violation, first_violation

VERSION = 1
KINDS = ("dag", "task", "other")
_BUILT_IN = Path(__file__).parent / "consumers"


def _table(**keys: Any) -> dict[str, Any]:
    return {**_FILLED, "properties": keys, "additionalProperties": False}


def _choice(choices: Collection[str]) -> dict[str, Any]:
    return {"description": f"one of {', '.join(sorted(choices))}", "enum": list(choices)}


_FILLED = {"description": "a table of keys and values", "type": "object", "minProperties": 1}
_TEXT = {"description": "text", "type": "string"}
_PATH = {
    "description": "a path in an event, such as job.facets.ownership.owners[].name",
    "type": "string",
    "pattern": r"^(eventTime|eventType|producer|schemaURL|job|run|inputs|outputs)(\[\]|\.[^.\[\]\s]+)*$",
}
_SOURCE = _table(
    **{"from": {**_PATH, "type": ["string", "array"], "items": _PATH}, "as": _choice(CONVERSIONS)},
    assigned={"description": "true", "const": True},
    event=_choice(("any", "start", "end")),
    after=_PATH,
    max_emails={"description": "a number above 0", "type": "integer", "minimum": 1},
    if_empty={**_TEXT, "type": ["string", "object", "null"], "additionalProperties": _TEXT},
)
_ASSET = _table(type=_TEXT, properties={**_FILLED, "additionalProperties": _SOURCE})
_SCHEMA = _table(version={}, name=_TEXT, **dict.fromkeys(KINDS, _ASSET | {"required": ["properties"]}))


@dataclass(frozen=True, slots=True)
class PropertySource:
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
    properties: Mapping[str, PropertySource]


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
    if violation := first_violation(_SCHEMA, top):
        raise _error(top, violation)
    types = {kind: _asset_type(top[kind], kind) for kind in KINDS if kind in top}
    if not types:
        raise LineproofError("describes no asset. Add dag, task or other", top.place)
    return Consumer(top.get("name", path.stem), types)


def _error(top: Table, violation: Violation) -> LineproofError:
    node: Any = top
    *parents, last = violation.path or ("",)
    for step in parents:
        node = node[step]
    key = next((step for step in reversed(violation.path) if isinstance(step, str)), "a key")
    problem = {
        "unknown": f"unknown key {key!r}. {violation.wanted}",
        "missing": f"`{key}` is missing",
        "invalid": f"`{key}` must be {violation.wanted}",
    }[violation.kind]
    if violation.kind == "invalid" and isinstance(violation.value, str | int | float):
        problem += f", not {violation.value!r}"
    return LineproofError(problem, node.at(last))


def _asset_type(table: Table, kind: str) -> AssetType:
    rows = table["properties"]
    return AssetType(table.get("type", kind), {name: _source(rows, name) for name in rows})


def _source(rows: Table, name: str) -> PropertySource:
    row = rows[name]
    if row == {"assigned": True}:
        return PropertySource()
    if "assigned" in row or not row.get("from"):
        raise LineproofError(f"{name} needs either `from`, or `assigned: true` alone", rows.at(name))
    if "max_emails" in row and row.get("as") != "owners":
        raise LineproofError("`max_emails` needs `as: owners`", row.at("max_emails"))
    return PropertySource(
        tuple(listed(row["from"])),
        row.get("as", "text"),
        row.get("event", "any"),
        row.get("after"),
        int(row["max_emails"]) if "max_emails" in row else None,
        _causes(row.get("if_empty")),
    )


def _causes(causes: Table | str | None) -> tuple[tuple[str, str], ...]:
    if not isinstance(causes, Table):
        return () if causes is None else (("", causes),)
    for versions in causes:
        version_range(versions, causes.at(versions))
    return tuple(causes.items())
