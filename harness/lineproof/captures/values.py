"""Reaching into an event whose shape cannot be trusted."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from typing import Any

KeyPath = tuple[str | int, ...]
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[Tt ](\d\d:\d\d:\d\d)(?:[.,](\d+))?(?:[Zz]|([+-]\d\d):?(\d\d)?)?")
_PLAIN_KEY = re.compile(r"[\w-]+")


def dig(value: Any, *keys: str) -> Any:
    """The value under these keys, or None."""
    try:
        for key in keys:
            value = value[key]
    except (KeyError, TypeError):
        return None
    return value


def instant(text: object) -> float | None:
    """Seconds since the epoch for an ISO 8601 time. One without a zone is taken as UTC."""
    if not isinstance(text, str):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        # Python 3.10 reads neither "Z" nor the nanoseconds that Java writes.
        if not (found := _TIME.fullmatch(text)):
            return None
        day, clock, fraction, hours, minutes = found.groups("")
        try:
            moment = datetime.fromisoformat(
                f"{day}T{clock}.{fraction:0<6.6}{hours or '+00'}:{minutes or '00'}"
            )
        except ValueError:
            return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)).timestamp()


def strings(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Every string in a JSON value, keys included, with its path."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict):
        for key, child in value.items():
            yield (*path, key), key
            yield from strings(child, (*path, key))
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from strings(child, (*path, index))


def path_text(path: Iterable[str | int]) -> str:
    """Spell a path as ``inputs[0].facets["a.b"].name``."""
    steps = (
        f".{step}"
        if isinstance(step, str) and _PLAIN_KEY.fullmatch(step)
        else f"[{json.dumps(step, ensure_ascii=False)}]"
        for step in path
    )
    return "".join(steps).removeprefix(".")
