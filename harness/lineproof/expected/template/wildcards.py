"""Expected text of which a part is open."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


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
