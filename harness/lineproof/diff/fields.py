"""Find the fields in which two normalized events differ."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from deepdiff import DeepDiff

from lineproof.diff.pairing import pair_by
from lineproof.expected.template.naming import NAME_KEYS
from lineproof.expected.template.paths import MISSING
from lineproof.normalize import Kind, Pattern, UnorderedItems, fingerprint, sample

#: Whether a new value is no change from an old one, although they are normalized differently.
Alike = Callable[[Any, Any], bool]
# For these == is enough. Elsewhere it would take 1 for true.
_FLAT = (str, Kind, Pattern)


@dataclass(frozen=True, slots=True, eq=False)
class Item:
    """A step into a list. Items are followed by name, so that losing the first does not change the others."""

    value: Any
    #: Whether the list on the other side has an item of this name too, but fewer of them.
    duplicate: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Order:
    """A step to the order of a list's items."""


Step = str | Item | Order


class FieldDifference(NamedTuple):
    steps: tuple[Step, ...]
    #: Either may be MISSING.
    old: Any
    new: Any


class FieldComparer:
    """DeepDiff takes milliseconds, so it is shown only what differs, and each outline of that once."""

    def __init__(self) -> None:
        self._diffs: dict[bytes, list[tuple[list[str], Any, Any]]] = {}

    def compare(self, old: dict[str, Any], new: dict[str, Any], alike: Alike) -> Iterator[FieldDifference]:
        outliner = _Outliner(alike)
        if (outlines := outliner.outlines(old, new)) is None:
            return
        if (key := fingerprint(outlines)) not in self._diffs:
            tree = DeepDiff(*outlines, view="tree", threshold_to_diff_deeper=0)
            levels = (level for some in tree.values() for level in some)
            self._diffs[key] = [(level.path(output_format="list"), level.t1, level.t2) for level in levels]
        things = outliner.things
        for path, *sides in self._diffs[key]:
            before, after = (things[at] if type(at) is int else MISSING for at in sides)
            yield FieldDifference(tuple([things[int(step)] for step in path]), before, after)


class _Outliner:
    """Strips what two values share, and replaces each key and leaf by its position in ``things``."""

    def __init__(self, alike: Alike) -> None:
        self.things: list[Any] = []
        self._alike = alike

    def outlines(self, old: Any, new: Any) -> tuple[Any, Any] | None:
        """None if nothing has changed."""
        if type(old) is dict and type(new) is dict:
            return self._of_objects(old, new)
        if fingerprint(old) == fingerprint(new):
            return None
        if _has_named_items(old, new):
            return self._of_objects(*_by_item(old, new))
        return None if self._is_alike(old, new) else (self._number(old), self._number(new))

    def _of_objects(self, old: dict[Any, Any], new: dict[Any, Any]) -> tuple[Any, Any] | None:
        before, after = {}, {}
        for key, was in old.items():
            now = new.get(key, MISSING)
            if was is now or (type(was) in _FLAT and was == now):
                continue
            if now is MISSING:
                before[str(self._number(key))] = self._number(was)
            elif inner := self.outlines(was, now):
                step = str(self._number(key))
                before[step], after[step] = inner
        if before or len(old) != len(new):
            after |= {str(self._number(key)): self._number(new[key]) for key in new if key not in old}
        return (before, after) if before or after else None

    def _is_alike(self, old: Any, new: Any) -> bool:
        if type(old) is list and type(new) is list:
            return len(old) == len(new) and not any(map(_Outliner(self._alike).outlines, old, new))
        return self._alike(old, new)

    def _number(self, thing: Any) -> int:
        self.things.append(thing)
        return len(self.things) - 1


def _items(value: Any) -> list[Any] | None:
    return value.items if isinstance(value, UnorderedItems) else value if isinstance(value, list) else None


def _has_named_items(old: Any, new: Any) -> bool:
    """Lists of objects, and sets. Any other list is one value."""
    before, after = _items(old), _items(new)
    if before is None or after is None:
        return False
    return UnorderedItems in (type(old), type(new)) or all(type(item) is dict for item in (*before, *after))


def _name(item: Any, keys: tuple[str, ...] = NAME_KEYS) -> Any:
    return [item.get(key) for key in keys] if type(item) is dict else item


def _by_item(old: Any, new: Any) -> tuple[dict[Step, Any], dict[Step, Any]]:
    """Two lists as two objects, in which the items that belong together have the same key."""
    sides = [
        [(at, item, fingerprint(_name(item))) for at, item in enumerate(_items(value) or ())]
        for value in (old, new)
    ]
    keys: list[Callable[[tuple[int, Any, bytes]], Hashable]] = [
        lambda entry: entry[2],
        lambda entry: fingerprint(sample(_name(entry[1]))),
        # A new host name changes the namespace of each dataset, and does not replace them all.
        lambda entry: fingerprint(_name(entry[1], NAME_KEYS[1:])),
    ]
    if any(len({name for _, _, name in side}) < len(side) for side in sides):
        keys.insert(0, lambda entry: fingerprint(entry[1]))
    pairs, gone, came = pair_by(sides[0], sides[1], keys)
    pairs.sort(key=lambda pair: pair[0][0])
    before: dict[Step, Any] = {}
    after: dict[Step, Any] = {}
    for (_, was, _), (_, now, _) in pairs:
        step = Item(now)
        before[step], after[step] = was, now
    kept = {name for pair in pairs for _, _, name in pair} - {fingerprint(_name({}))}
    for side, left in ((before, gone), (after, came)):
        side.update(
            (Item(item, name in kept), item) for _, item, name in sorted(left, key=lambda one: one[0])
        )
    if type(old) is list and type(new) is list and any(a[1][0] > b[1][0] for a, b in pairwise(pairs)):
        order, moved = Order(), sorted(pairs, key=lambda pair: pair[1][0])
        before[order], after[order] = (tuple(pair[0][1] for pair in some) for some in (pairs, moved))
    return before, after
