"""How deeply an event may be nested."""

from __future__ import annotations

from typing import Any

MAX_DEPTH = 100


def is_too_deep(text: bytes, data: dict[str, Any]) -> bool:
    """``data`` is what ``text`` parses to. Most events have too few brackets to need a closer look."""
    if text.count(b"{") + text.count(b"[") <= MAX_DEPTH:
        return False
    level: list[Any] = [data]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for value in level
            for child in (value.values() if type(value) is dict else value)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return False
    return True
