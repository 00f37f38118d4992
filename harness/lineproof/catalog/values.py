"""Turn what an event holds into the value of a property. Each raises ValueError on what it cannot read."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from typing import Any

from lineproof.model.times import instant

_EMAIL = re.compile(r"[^@\s]+@[^@\s.]+(\.[^@\s.]+)+")
# Python's parser is not made for long input.
_MAX_REPR = 100_000


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("text")
    return value


def _integer(value: Any) -> int:
    # Airflow gives a timetable's delta as 3600.0.
    if type(value) is int or (type(value) is float and value.is_integer()):
        return int(value)
    raise ValueError("a whole number")


def _time(value: Any) -> str:
    if not isinstance(value, str) or instant(value) is None:
        raise ValueError("a time")
    return value


def _set(value: Any) -> list[str]:
    # The provider gives tags as the repr of a Python list.
    if isinstance(value, str) and len(value) <= _MAX_REPR:
        try:
            value = ast.literal_eval(value)
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            value = None
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError("a list of names")
    return sorted(set(value))


def owner_names(value: Any) -> list[str]:
    """The distinct owners in the event's order, from comma-separated text or a list of it."""
    parts = value if isinstance(value, list) else [value]
    names = (name.strip() for part in parts for name in _text(part).split(","))
    return list(dict.fromkeys(name for name in names if name))


def emails_past(limit: int, names: list[str]) -> list[str]:
    return [name for name in names if _EMAIL.fullmatch(name)][limit:]


def _owners(value: Any) -> str:
    # Airflow joins a set, whose order differs from run to run. Sorted, the value can be pinned.
    return ", ".join(sorted(owner_names(value)))


CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "text": _text,
    "integer": _integer,
    "time": _time,
    "set": _set,
    "owners": _owners,
    "json": lambda value: value,
}
