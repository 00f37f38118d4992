"""Say how two events differ, naming the dataset and the column, with secrets masked."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from lineproof.captures.secrets import Secrets
from lineproof.diff.changes import What
from lineproof.diff.fields import FieldDifference, Item, Order, Step
from lineproof.expected.template.naming import NAME_KEYS, name_of
from lineproof.expected.template.paths import MISSING
from lineproof.normalize import Kind, Pattern, TextSet, UnorderedItems, Varying
from lineproof.normalize.places import holds_facets, holds_names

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
_DATASETS = {"inputs": "input", "outputs": "output"}
# Within a dataset: what the items under a key are.
_PARTS = {"fields": "column", "inputFields": "source"}
_LISTED = 5
_REMEMBERED = 20_000


class FieldChange(NamedTuple):
    what: What
    #: With ``*`` for a task's or column's name and ``[]`` for any item, so that like changes are one.
    path: str
    #: Without the subject: ``type changed``.
    message: str
    #: The dataset and column that it lies in, if any: ``output "totals", column "total"``.
    subject: str = ""
    #: The old and the new value, ready to print.
    values: tuple[str, str] | None = None
    #: The name of each item that is missing, extra or duplicated.
    items: tuple[str, ...] = ()


class _Place(NamedTuple):
    path: str
    subject: str
    #: The path from the subject on.
    rest: str


def type_of(value: Any) -> str:
    return "a list" if isinstance(value, UnorderedItems) else _TYPES[type(_sample(value))]


def _sample(value: Any) -> Any:
    return value.sample if isinstance(value, Varying) else value


def listed(names: Sequence[str], most: int, separator: str = ", ") -> str:
    return separator.join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


class Wording:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._mask = lru_cache(_REMEMBERED)(secrets.mask)
        self._shown_text = lru_cache(_REMEMBERED)(self._shown)

    def changes(self, differences: Iterable[FieldDifference]) -> Iterator[FieldChange]:
        """The changes of one event. The items that a list has lost are one change, as are those it gained."""
        lists: dict[tuple[tuple[Step, ...], bool, bool], list[Any]] = defaultdict(list)
        for steps, old, new in differences:
            last, came = steps[-1], old is MISSING
            if isinstance(last, Item) and (came or new is MISSING):
                lists[steps[:-1], came, last.duplicate].append(last.value)
            elif (came or new is MISSING) and steps[-3:-1] == ("columnLineage", "fields"):
                lists[steps[:-1], came, False].append(last)
            else:
                yield self._of_field(steps, old, new)
        for (steps, came, duplicate), items in lists.items():
            yield self._of_list(steps, items, came=came, duplicate=duplicate)

    def _of_field(self, steps: tuple[Step, ...], old: Any, new: Any) -> FieldChange:
        last = steps[-1]
        if isinstance(last, Order):
            path, subject, rest = self._place(steps[:-1])
            before, after = (", ".join(map(self._name, side)) for side in (old, new))
            return FieldChange("field-changed", path, f"{rest} changed its order", subject, (before, after))
        path, subject, rest = self._place(steps)
        came, went = old is MISSING, new is MISSING
        if (came or went) and holds_facets(tuple(step if type(step) is str else 0 for step in steps[:-1])):
            message = f"the facet {rest} is {'new' if came else 'gone'}"
            return FieldChange("facet-added" if came else "facet-removed", path, message, subject)
        key = last if type(last) is str else ""
        before, after = ((self._shown_text if type(v) is str else self._shown)(key, v) for v in (old, new))
        what: What = "field-changed"
        message = "changed"
        if came or went:
            what, message = ("field-added", "is new") if came else ("field-removed", "is gone")
        elif type_of(old) != type_of(new):
            what, message = "field-retyped", f"changed from {type_of(old)} to {type_of(new)}"
        return FieldChange(what, path, f"{rest} {message}", subject, (before, after))

    def _of_list(
        self, steps: tuple[Step, ...], items: list[Any], *, came: bool, duplicate: bool
    ) -> FieldChange:
        path, subject, rest = self._place(steps)
        word = "extra" if came else "missing"
        if duplicate:
            word = "duplicated" if came else "no longer duplicated:"
        is_dataset = path in _DATASETS
        noun = _DATASETS[path] if is_dataset else _PARTS.get(str(steps[-1])) if subject else None
        names = tuple(dict.fromkeys(self._name(item, full=is_dataset or duplicate) for item in items))
        message = " ".join(
            filter(None, (word, noun and noun + "s" * (len(names) > 1), listed(names, _LISTED)))
        )
        what: What = "item-added" if came else "item-removed"
        if duplicate:
            what = "duplicate-added" if came else "duplicate-removed"
        elif is_dataset:
            what = "dataset-added" if came else "dataset-removed"
        return FieldChange(
            what, path, message if is_dataset else f"{message} in {rest}", subject, None, names
        )

    def _place(self, steps: tuple[Step, ...]) -> _Place:
        path, rest, subjects = "", "", list[str]()
        keys: tuple[str, ...] = ()
        for at, step in enumerate(steps, 1):
            noun, name = None, ""
            if isinstance(step, Item):
                text = "[]"
                noun = _DATASETS.get(path) or (_PARTS.get(keys[-1]) if subjects else None)
                name = self._name(step.value) if noun else ""
            else:
                is_name = at < len(steps) and holds_names(keys)
                text = ".*" if is_name else f".{step}"
                if is_name and subjects:
                    noun, name = "column", self._name(step)
                keys = (*keys, str(step))
            path, rest = (path + text).lstrip("."), (rest + text).lstrip(".")
            if noun and at < len(steps):
                subjects.append(f"{noun} {name}")
                rest = ""
        return _Place(self._mask(path), ", ".join(subjects), self._mask(rest))

    def _name(self, item: Any, *, full: bool = False) -> str:
        named = {key: item[key] for key in NAME_KEYS if key in item} if type(item) is dict else item
        return name_of(self._plain(named), full=full) or self._shown("", item)

    def _shown(self, key: str, value: Any) -> str:
        if value is MISSING:
            return "absent"
        if isinstance(value, Kind):
            return _KINDS.get(value.name, f"a {value.name}")
        # With its key, since that can be what shows a value to be a password.
        text = self._secrets.mask(json.dumps({key: self._plain(value)}, ensure_ascii=False))
        return text[len(self._mask(json.dumps(key, ensure_ascii=False))) + 3 : -1]

    def _plain(self, value: Any) -> Any:
        """A normalized value as JSON for a reader."""
        if isinstance(value, dict):
            return {key: self._plain(inner) for key, inner in value.items()}
        if isinstance(value, list | UnorderedItems):
            return [self._plain(inner) for inner in (value if isinstance(value, list) else value.items)]
        if isinstance(value, Kind):
            return f"<{value.name}>"
        if isinstance(value, Pattern | TextSet):
            # A pattern may have replaced a part of a secret, and the rest would then go unmasked.
            masked = self._mask(str(value.sample))
            return value.shown if masked == str(value.sample) else masked
        return self._mask(value) if isinstance(value, str) else value
