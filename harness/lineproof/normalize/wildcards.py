"""Expected text of which a part is open."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
VERSION = re.compile(r"[0-9]+(?:[.][0-9]+)+(?:[.+-]?[A-Za-z][A-Za-z0-9_.+-]*|[+][A-Za-z0-9_.]+)?")
#: What ``wildcard(name)`` matches.
WILDCARDS = {
    "uuid": UUID.pattern,
    "version": VERSION.pattern,
    "digits": "[0-9]+",
    "hex": "[0-9a-f]+",
    "name": "[^ /]+",
    "folder": "/.+",
    "url": "https?://[^ ]+",
    "text": "(?s:.*)",
}


@dataclass(frozen=True, slots=True)
class Wildcard:
    regex: str
    #: For a reader: ``<folder>/orders.py``.
    shown: str

    def matches(self, value: Any) -> bool:
        return isinstance(value, str) and re.fullmatch(self.regex, value) is not None


def one_of(texts: Iterable[str]) -> str | Wildcard:
    distinct = list(dict.fromkeys(texts))
    if len(distinct) == 1:
        return distinct[0]
    shown = " or ".join(distinct[:3]) + " or ..." * (len(distinct) > 3)
    return Wildcard("|".join(map(re.escape, distinct)) or "(?!)", f"<{shown}>")


def joined(parts: Iterable[Any]) -> str | Wildcard:
    pieces = [part if isinstance(part, Wildcard) else str(part) for part in parts]
    shown = "".join(piece if isinstance(piece, str) else piece.shown for piece in pieces)
    if all(isinstance(piece, str) for piece in pieces):
        return shown
    return Wildcard("".join(re.escape(p) if isinstance(p, str) else f"(?:{p.regex})" for p in pieces), shown)
