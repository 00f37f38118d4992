"""The ledger's file, which lies beside the events."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import orjson

from lineproof.captures.reading import LEDGER_SUFFIX
from lineproof.captures.secrets import Fingerprint, Secrets
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.ledger import Ledger
from lineproof.model.validation import first_violation
from lineproof.model.values import path_text

VERSION = 1
_SCALARS = {
    str: ("string", "text"),
    int: ("integer", "a whole number"),
    float: ("number", "a number"),
    bool: ("boolean", "true or false"),
}
# Names and states join the ledger to the events, so only free text is masked.
_FREE_TEXT = frozenset({"aborted", "operator_checks", "log", "message", "exception", "silenced", "refused"})
_FREE_TEXT |= {"statement", "problem", "gap"}


def ledger_path(events: Path | str) -> Path:
    """``events.ledger.json`` for ``events.jsonl``, whether or not that is gzipped."""
    events = Path(events)
    if events.name in ("", ".."):
        events = events.resolve()
    return events.parent / (re.sub(r"(\.(jsonl|ndjson|json))?(\.gz)?$", "", events.name) + LEDGER_SUFFIX)


def ledger_text(ledger: Ledger, leaks: Iterable[Fingerprint]) -> str:
    """The ledger as JSON, one record a line, with no secret in it."""
    secrets = Secrets(ledger.secrets)

    def table(records: Iterable[Any] | None) -> str:
        if records is None:
            return "null"
        return "[" + ",".join(f"\n  {json.dumps(_stored(record, secrets))}" for record in records) + "]"

    parts = {
        "lineproof_ledger": str(VERSION),
        "airflow": json.dumps(ledger.airflow),
        "provider": json.dumps(ledger.provider),
    }
    parts |= {name: table(getattr(ledger, name)) for name in _hints(Ledger) if name not in parts}
    parts["leaks"] = table(leaks)
    return "{\n" + ",\n".join(f' "{key}": {value}' for key, value in parts.items()) + "\n}\n"


def _stored(value: Any, secrets: Secrets, name: str = "") -> Any:
    """A record as JSON, without the fields that have their default."""
    if isinstance(value, tuple):
        return [_stored(item, secrets, name) for item in value]
    if isinstance(value, str):
        return secrets.mask(value) if name in _FREE_TEXT else value
    if not is_dataclass(value):
        return value
    stored = ((field, getattr(value, field.name)) for field in fields(value))
    return {field.name: _stored(item, secrets, field.name) for field, item in stored if item != field.default}


def read_ledger(path: Path) -> tuple[Ledger, tuple[Fingerprint, ...]]:
    """The ledger, and the fingerprints of the secrets that its events leak."""
    try:
        data = orjson.loads(path.read_text(encoding="utf-8-sig"))
    except (orjson.JSONDecodeError, UnicodeDecodeError) as error:
        location = Location(str(path), getattr(error, "lineno", None))
        raise LineproofError(f"the ledger is not JSON: {getattr(error, 'msg', error)}", location) from None
    version = data.get("lineproof_ledger") if isinstance(data, dict) else None
    if type(version) is not int:
        raise LineproofError('is not a ledger: it has no "lineproof_ledger" version', Location(str(path)))
    if version > VERSION:
        raise LineproofError(
            f"this ledger has format {version}, and this lineproof reads up to {VERSION}. Upgrade lineproof",
            Location(str(path)),
        )
    if violation := first_violation(_schema(), data):
        *parent, key = violation.path
        problem = f"{path_text(violation.path)} must be {violation.wanted}"
        if violation.kind == "missing":
            problem = f"{path_text(parent) or 'it'} has no {key}"
        raise LineproofError(f"the ledger is damaged: {problem}", Location(str(path)))
    # With no `logs` key, the logs are unknown, which is not the same as empty.
    ledger: Ledger = _reader(Ledger)({"logs": None, **data})
    return ledger, _reader(tuple[Fingerprint, ...])(data["leaks"])


def from_json(kind: Any, data: Any) -> Any:
    """One of the ledger's records, from valid JSON."""
    return _reader(kind)(data)


def _hints(kind: Any) -> dict[str, Any]:
    """The type of each field that the file stores."""
    return {name: hint for name, hint in get_type_hints(kind).items() if (kind, name) != (Ledger, "secrets")}


@cache
def _schema() -> dict[str, Any]:
    """The file's JSON Schema, derived from the records. Unknown keys are allowed, for newer ledgers."""
    schema = _schema_of(Ledger)
    schema["properties"]["leaks"] = _schema_of(tuple[Fingerprint, ...])
    schema["required"] += ["scenarios", "dag_runs", "executions", "leaks"]
    return schema


def _schema_of(hint: Any) -> dict[str, Any]:
    if is_dataclass(hint):
        return {
            "description": "an object",
            "type": "object",
            "properties": {name: _schema_of(inner) for name, inner in _hints(hint).items()},
            "required": [field.name for field in fields(hint) if field.default is MISSING],
        }
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is tuple:
        return {"description": "a list", "type": "array", "items": _schema_of(arguments[0])}
    if origin is not None:
        schema = _schema_of(arguments[0])
        return schema | {"description": f"{schema['description']} or null", "type": [schema["type"], "null"]}
    json_type, description = _SCALARS[hint]
    return {"description": description, "type": json_type}


@cache
def _reader(hint: Any) -> Callable[[Any], Any]:
    """A function that turns valid JSON into a value of this type."""
    origin, arguments = get_origin(hint), get_args(hint)
    if is_dataclass(hint):
        kind: Any = hint
        readers = {name: _reader(inner) for name, inner in _hints(hint).items()}
        return lambda row: kind(**{key: readers[key](row[key]) for key in readers.keys() & row.keys()})
    if origin is None:
        # JSON Schema counts 1.0 as an integer.
        return int if hint is int else lambda value: value
    read = _reader(arguments[0])
    if origin is tuple:
        return lambda items: tuple(map(read, items))
    return lambda value: None if value is None else read(value)
