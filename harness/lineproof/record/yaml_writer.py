"""Write data as YAML that is short, and that every YAML reader takes the same way."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

WIDTH = 110
# Values up to this long are set side by side; longer ones are easier to read with a line each.
_SHORT = 100
_PLAIN = re.compile(r"[A-Za-z_$/][\w$./@-]*(?: [\w./@-]+)*|\d+\.\.\d+|\d+\.\d+\.\d\w*", re.ASCII)
_PLAIN_KEY = re.compile(r"[A-Za-z_][\w.-]*(?:\[\d+\][\w.-]*)+", re.ASCII)
_WORDS = frozenset({"true", "false", "null", "yes", "no", "on", "off", "y", "n"})
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
# YAML allows a key of at most 1,024 characters without the "?" that announces one.
_LONGEST_KEY = 1000


class Block(dict[str, Any]):
    """A mapping that has a line for each key, even where it would fit on one."""


class Lines(list[Any]):
    """A list that has a line for each item, even where it would fit on one."""


@dataclass(frozen=True, slots=True)
class Verbatim:
    """A value that is already written. If it is ``indented``, its lines start at the margin."""

    text: str
    indented: bool = False


def flow(value: Any) -> str:
    """A value on one line."""
    if isinstance(value, Verbatim):
        return value.text
    if isinstance(value, dict):
        return "{" + ", ".join(pair(key, inner) for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _WORDS:
        return value
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def pair(key: str, value: Any) -> str:
    name = flow(key)
    return f"{'? ' * (len(name) > _LONGEST_KEY)}{name}: {flow(value)}"


def block(value: dict[str, Any] | list[Any], indent: int = 0) -> Iterator[str]:
    """The lines of a mapping or a list that is not empty."""
    margin = " " * indent
    if isinstance(value, list):
        for item in value:
            first, *rest = _lines(item, indent + 2)
            yield f"{margin}- {first.lstrip(' ')}"
            yield from rest
        return
    for key, inner in value.items():
        name = key if _PLAIN_KEY.fullmatch(key) else flow(key)
        head = f"{margin}? {name}\n{margin}:" if len(name) > _LONGEST_KEY else f"{margin}{name}:"
        if isinstance(inner, str) and (literal := _literal(inner, indent + 2)):
            yield f"{head} {literal[0]}"
            yield from literal[1:]
        elif line := _on_one_line(inner, len(head) + 1):
            yield f"{head} {line}"
        elif (parts := _parts(inner)) and "\n" not in head and len(head) + len(parts[0]) + 3 <= WIDTH:
            yield from _filled(parts, inner, f"{head} ", indent + 2)
        else:
            yield head
            yield from _lines(inner, indent + 2)


def _on_one_line(value: Any, column: int) -> str | None:
    if isinstance(value, Verbatim) and value.indented:
        return None
    if not isinstance(value, dict | list) or not value:
        return flow(value)
    if isinstance(value, Block | Lines) or len(value) > WIDTH:
        return None
    line = flow(value)
    return line if column + len(line) <= WIDTH and "\\n" not in line else None


def _lines(value: Any, indent: int) -> Iterable[str]:
    if line := _on_one_line(value, indent):
        return [" " * indent + line]
    if isinstance(value, Verbatim):
        return [" " * indent + line if line else "" for line in value.text.split("\n")]
    if parts := _parts(value):
        return _filled(parts, value, " " * indent, indent + 1)
    return block(value, indent)


def _parts(value: Any) -> list[str]:
    """The items of a mapping or a list, if they are simple enough to be set side by side."""
    if isinstance(value, Block | Lines) or not isinstance(value, dict | list):
        return []
    is_mapping = isinstance(value, dict)
    if any(map(is_nested, value.values() if isinstance(value, dict) else value)):
        return []
    parts = [pair(*item) for item in value.items()] if isinstance(value, dict) else list(map(flow, value))
    if any(len(part) > _SHORT or "\\n" in part for part in parts):
        return []
    # Long values last, so that the short ones fill the first line.
    return sorted(parts, key=lambda part: len(part) > _SHORT * 2 // 3) if is_mapping else parts


def is_nested(value: Any) -> bool:
    """Whether a value is a mapping that is too much to set beside others."""
    return isinstance(value, dict) and len(flow(value)) > 20


def _filled(parts: list[str], value: Any, start: str, indent: int) -> list[str]:
    brackets = "{}" if isinstance(value, dict) else "[]"
    lines = [start + brackets[0] + parts[0]]
    for part in parts[1:]:
        if len(lines[-1]) + len(part) + 3 > WIDTH:
            lines[-1] += ","
            lines.append(" " * indent + part)
        else:
            lines[-1] += f", {part}"
    lines[-1] += brackets[1]
    return lines


def _literal(text: str, indent: int) -> list[str] | None:
    """Text of several lines as it is, unless an editor that trims lines would change it."""
    lines = text.removesuffix("\n").split("\n")
    tidy = all(line.isprintable() and line == line.rstrip() for line in lines)
    if len(lines) < 2 or not tidy or not lines[0] or not lines[-1]:
        return None
    header = "|" + "2" * lines[0].startswith(" ") + "-" * (not text.endswith("\n"))
    return [header, *(" " * indent + line if line else "" for line in lines)]
