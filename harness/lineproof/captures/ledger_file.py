"""The ledger's file, which lies beside the events."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import orjson

from lineproof.captures.reading import LEDGER_SUFFIX
from lineproof.captures.secrets import Fingerprint, Secrets
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.ledger import DagRunRecord, Execution, Ledger, LogRecord, ScenarioRecord

VERSION = 1
_Record = TypeVar("_Record")
# Names and states join the ledger to the events, so only free text is masked.
_FREE_TEXT = frozenset({"aborted", "operator_checks", "log", "message", "exception", "silenced", "refused"})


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
        "scenarios": table(ledger.scenarios),
        "dag_runs": table(ledger.dag_runs),
        "executions": table(ledger.executions),
        "logs": table(ledger.logs),
        "leaks": table(leaks),
    }
    return "{\n" + ",\n".join(f' "{key}": {value}' for key, value in parts.items()) + "\n}\n"


def _stored(record: Any, secrets: Secrets) -> dict[str, Any]:
    stored = {f.name: value for f in fields(record) if (value := getattr(record, f.name)) != f.default}
    for name in _FREE_TEXT & stored.keys():
        value = stored[name]
        stored[name] = secrets.mask(value) if isinstance(value, str) else [secrets.mask(v) for v in value]
    return stored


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
    try:
        if not all(isinstance(data.get(key), str) for key in ("airflow", "provider")):
            raise ValueError("airflow and provider must be version strings")
        ledger = Ledger(
            data["airflow"],
            data["provider"],
            _table(data, "scenarios", ScenarioRecord),
            _table(data, "dag_runs", DagRunRecord),
            _table(data, "executions", Execution),
            None if data.get("logs") is None else _table(data, "logs", LogRecord),
        )
        return ledger, _table(data, "leaks", Fingerprint)
    except ValueError as error:
        raise LineproofError(f"the ledger is damaged: {error}", Location(str(path))) from None


def _table(data: dict[str, Any], key: str, kind: type[_Record]) -> tuple[_Record, ...]:
    rows = data.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ValueError(f"{key} must be a list of objects")
    records, columns = [], _columns(kind)
    for index, row in enumerate(rows):
        values = {}
        for name, types, required in columns:
            if name not in row:
                if required:
                    raise ValueError(f"{key}[{index}] has no {name}")
                continue
            value = row[name]
            if type(value) not in types or (type(value) is list and not all(type(v) is str for v in value)):
                raise ValueError(f"{key}[{index}].{name} has the wrong type")
            values[name] = tuple(value) if type(value) is list else value
        records.append(kind(**values))
    return tuple(records)


def _columns(kind: Any) -> list[tuple[str, tuple[type, ...], bool]]:
    """Each field's name, the JSON types it takes, and whether it is required."""
    hints, columns = get_type_hints(kind), []
    for field in fields(kind):
        hint = hints[field.name]
        types = (list,) if get_origin(hint) is tuple else get_args(hint) or (hint,)
        columns.append((field.name, (*types, int) if float in types else types, field.default is MISSING))
    return columns
