"""How two steadied events differ, field by field."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

from deepdiff import DeepDiff

from lineproof.diff.changes import What
from lineproof.normalize import Kind, Pattern, TextSet, Unordered, Varying, fingerprint, sample
from lineproof.normalize.places import Keys, holds_facets, holds_names

ABSENT = "absent"
_TYPES = {
    dict: "an object",
    list: "a list",
    str: "text",
    bool: "a boolean",
    int: "a number",
    float: "a number",
    type(None): "null",
}
_KINDS = {"uuid": "a UUID", "datetime": "a time", "url": "a URL", "text": "text"}
# Marks a key that stands for an item of a list.
_ITEM = "\0"
_ORDER = f"{_ITEM}{_ITEM}order"


@dataclass(frozen=True, slots=True)
class FieldChange:
    what: What
    #: With ``*`` for a task's or column's name and ``[]`` for any item, so that like changes are one.
    path: str
    old: str
    new: str
    #: What sets it apart from other changes at the path: the two types, or a dataset's name.
    detail: str = ""


class FieldComparer:
    """DeepDiff takes milliseconds, so it is shown only what differs, and each outline once."""

    def __init__(self) -> None:
        self._known: dict[bytes, list[tuple[Keys, Any, Any]]] = {}

    def compare(self, old: dict[str, Any], new: dict[str, Any]) -> list[FieldChange]:
        leaves: list[Any] = []
        outlines = _outlines(old, new, leaves)
        if outlines is None:
            return []
        key = fingerprint(outlines)
        if key not in self._known:
            tree = DeepDiff(
                *outlines, view="tree", ignore_private_variables=False, threshold_to_diff_deeper=0
            )
            self._known[key] = [
                (tuple(level.path(output_format="list")), level.t1, level.t2)
                for levels in tree.values()
                for level in levels
            ]
        return [_change(*difference, leaves) for difference in self._known[key]]


def _outlines(old: Any, new: Any, leaves: list[Any]) -> tuple[Any, Any] | None:
    """Both values without what they share, and with each leaf replaced by its position in ``leaves``."""

    def leaf(value: Any) -> int:
        leaves.append(value)
        return len(leaves) - 1

    if old is new or fingerprint(old) == fingerprint(new):
        return None
    if _has_objects(old, new):
        old, new = _by_name(old, new), _by_name(new, old)
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return None if _alike(old, new) else (leaf(old), leaf(new))
    before = {key: leaf(value) for key, value in old.items() if key not in new}
    after = {key: leaf(value) for key, value in new.items() if key not in old}
    for key, value in old.items():
        if key in new and (inner := _outlines(value, new[key], leaves)):
            before[key], after[key] = inner
    return (before, after) if before or after else None


def _items(value: Any) -> list[Any] | None:
    return value.items if isinstance(value, Unordered) else value if isinstance(value, list) else None


def _has_objects(old: Any, new: Any) -> bool:
    before, after = _items(old), _items(new)
    return before is not None and after is not None and all(isinstance(i, dict) for i in before + after)


def _named(value: Any) -> dict[str, Any]:
    named, seen = {}, Counter[str]()
    for item in _items(value) or ():
        parts = [item[key] for key in ("namespace", "name", "key", "field") if key in item]
        name = " ".join(part if isinstance(part, str) else shown(part).strip('"') for part in parts)
        seen[name] += 1
        named[f"{_ITEM}{name}{_ITEM}{seen[name]}"] = item
    return named


def _by_name(value: Any, other: Any) -> dict[str, Any]:
    """A list of objects as one object, so that losing the first item does not change all the others."""
    named = _named(value)
    if isinstance(value, list) and isinstance(other, list):
        others = _named(other)
        named[_ORDER] = [key.split(_ITEM)[1] for key in named if key in others]
    return named


def _alike(old: Any, new: Any) -> bool:
    """A value may be known to vary in one capture only, such as a fixed date that was recent then."""
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(
            _outlines(a, b, []) is None for a, b in zip(old, new, strict=True)
        )
    before, after = sample(old), sample(new)
    return (
        (_type(old) == _type(new) and not isinstance(before, list | dict) and before == after)
        or (isinstance(old, Pattern) and old.accepts(after))
        or (isinstance(new, Pattern) and new.accepts(before))
    )


def _type(value: Any) -> str:
    return _TYPES[type(value.sample if isinstance(value, Varying) else value)]


def _change(steps: Keys, old: Any, new: Any, leaves: list[Any]) -> FieldChange:
    came, went = not isinstance(old, int), not isinstance(new, int)
    before, after = ABSENT if came else shown(leaves[old]), ABSENT if went else shown(leaves[new])
    path = _path(steps)
    if steps[-1] == _ORDER:
        return FieldChange("field-changed", _path(steps[:-1]), before, after, "its order")
    if not (came or went):
        was, now = _type(leaves[old]), _type(leaves[new])
        if was != now:
            return FieldChange("field-retyped", path, before, after, f"from {was} to {now}")
        return FieldChange("field-changed", path, before, after)
    if len(steps) == 2 and steps[0] in ("inputs", "outputs"):
        name = steps[1].split(_ITEM)[1]
        return FieldChange("dataset-added" if came else "dataset-removed", steps[0], before, after, name)
    if steps[-1].startswith(_ITEM):
        return FieldChange("item-added" if came else "item-removed", _path(steps[:-1]), before, after)
    if holds_facets(steps[:-1]):
        return FieldChange("facet-added" if came else "facet-removed", path, before, after)
    return FieldChange("field-added" if came else "field-removed", path, before, after)


def _path(steps: Keys) -> str:
    path, keys = "", list[str]()
    for step in steps:
        if step.startswith(_ITEM):
            path += "[]"
        else:
            path += ".*" if holds_names(tuple(keys)) and step != steps[-1] else f".{step}"
            keys.append(step)
    return path.lstrip(".")


def _plain(value: Any) -> Any:
    match value:
        case Kind():
            return f"<{value.name}>"
        case Pattern() | TextSet():
            return value.shown
        case Unordered():
            return value.items
    raise TypeError(type(value).__name__)


def shown(value: Any) -> str:
    """A steadied value for a reader."""
    if isinstance(value, Kind):
        return _KINDS.get(value.name, f"a {value.name}")
    return json.dumps(value, default=_plain, ensure_ascii=False)
