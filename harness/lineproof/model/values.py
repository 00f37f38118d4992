"""Read values from JSON of any shape, without raising."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

KeyPath = tuple[str | int, ...]
_PLAIN_KEY = re.compile(r"[\w-]+")


def dig(value: Any, *keys: str) -> Any:
    """The value under these keys, or None."""
    try:
        for key in keys:
            value = value[key]
    except (KeyError, TypeError):
        return None
    return value


def dig_dict(value: Any, *keys: str) -> dict[str, Any]:
    """The object under these keys, or an empty one."""
    found = dig(value, *keys)
    return found if isinstance(found, dict) else {}


def dig_list(value: Any, *keys: str) -> list[Any]:
    """The list under these keys, or an empty one."""
    found = dig(value, *keys)
    return found if isinstance(found, list) else []


def dig_text(value: Any, *keys: str) -> str | None:
    """The string under these keys, or None."""
    found = dig(value, *keys)
    return found if isinstance(found, str) else None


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
    """Format a path as ``inputs[0].facets["a.b"].name``."""
    steps = (
        f".{step}"
        if isinstance(step, str) and _PLAIN_KEY.fullmatch(step)
        else f"[{json.dumps(step, ensure_ascii=False)}]"
        for step in path
    )
    return "".join(steps).removeprefix(".")
