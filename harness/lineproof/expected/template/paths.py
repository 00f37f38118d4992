"""Paths into an event, as a template writes them."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import Any

from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.values import KeyPath

_STEP = re.compile(r"""(\.)?([^.\[\]]+)|\.?\[(?:(\d{1,9})|("(?:[^"\\]|\\.)*")|'([^']*)')\]""")


class _Missing(Enum):
    MISSING = "absent"


#: Stands for the value of a key that is not there.
MISSING = _Missing.MISSING


@dataclass(frozen=True, slots=True)
class FieldPath:
    steps: KeyPath
    #: The positions of steps that follow a bare step and a dot, so that the two may be one key.
    joints: frozenset[int] = frozenset()

    def find(self, value: Any) -> tuple[KeyPath, Any]:
        """The keys that this path names in a value, and what lies there or ``MISSING``."""
        found = value
        for step in self.steps:
            found = found.get(step, MISSING) if type(found) is dict else _item(found, step)
        if found is MISSING and self.joints:
            return self._search(value, 0)[1:]
        return self.steps, found

    def _search(self, value: Any, start: int) -> tuple[int, KeyPath, Any]:
        """Try keys that hold dots. The reading that gets furthest names the field that is missing."""
        if start == len(self.steps):
            return start, (), value
        best: tuple[int, KeyPath, Any] = start, self.steps[start:], MISSING
        key, end = self.steps[start], start + 1
        while True:
            child = value.get(key, MISSING) if type(value) is dict else _item(value, key)
            if child is not MISSING:
                reach, rest, found = self._search(child, end)
                if reach > best[0]:
                    best = reach, (key, *rest), found
            if end not in self.joints:
                return best
            key, end = f"{key}.{self.steps[end]}", end + 1

    def first_keys(self) -> set[str | int]:
        """Each key that its beginning may stand for."""
        keys, end = [self.steps[0]], 1
        while end in self.joints:
            keys.append(f"{keys[-1]}.{self.steps[end]}")
            end += 1
        return set(keys)


def _item(value: Any, step: str | int) -> Any:
    return value[step] if type(value) is list and type(step) is int and step < len(value) else MISSING


def parse_path(text: str, place: Location | None = None) -> FieldPath:
    if path := _parsed(text):
        return path
    advice = f"Write a.b[0].c; for this very key, write [{json.dumps(text, ensure_ascii=False)}]"
    raise LineproofError(f"{text!r} is not a path. {advice}", place)


@lru_cache(maxsize=8192)
def _parsed(text: str) -> FieldPath | None:
    steps: list[str | int] = []
    joints, at, after_bare = set(), 0, False
    while at < len(text):
        if not (found := _STEP.match(text, at)) or len(steps) == 100:
            return None
        dot, bare, index, double, single = found.groups()
        if bare and bool(dot) != bool(steps):
            return None
        if bare and after_bare:
            joints.add(len(steps))
        try:
            steps.append(bare or (int(index) if index else json.loads(double) if double else single))
        except ValueError:
            return None
        at, after_bare = found.end(), bool(bare)
    return FieldPath(tuple(steps), frozenset(joints)) if steps else None
