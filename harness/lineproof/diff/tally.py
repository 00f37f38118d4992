"""Count the events that show each change, so that it is said once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

from lineproof.catalog import affected
from lineproof.diff.changes import Change, What
from lineproof.diff.wording import FieldChange, listed
from lineproof.model.runs import Run

_EXAMPLES = 3
_HARMLESS = frozenset(
    {
        "rule-mended",
        "field-changed",
        "duplicate-added",
        "duplicate-removed",
        "item-added",
        "run-added",
        "dataset-added",
        "facet-added",
        "field-added",
    }
)
# Consumers store what they know of a job under these, and of a dataset under its namespace.
_IDENTITY = ("job.namespace", "job.name", "run.facets.parent.")


class _Key(NamedTuple):
    what: What
    message: str
    unit: str
    path: str | None = None
    items: tuple[str, ...] = ()
    #: In a dataset, other values make another change, so that each is shown with its own dataset and column.
    values: tuple[str, str] | None = None


@dataclass(slots=True)
class _Count:
    count: int = 0
    jobs: set[str] = field(default_factory=set)
    kinds: set[str] = field(default_factory=set)
    types: set[str] = field(default_factory=set)
    subjects: set[str] = field(default_factory=set)
    values: dict[tuple[str, str], None] = field(default_factory=dict)


class Tally:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self._counts: dict[_Key, _Count] = defaultdict(_Count)

    def add(self, what: What, message: str, unit: str, job: str | None) -> None:
        found = self._counts[_Key(what, self._mask(message), unit)]
        found.count += 1
        if job:
            found.jobs.add(job)

    def add_event(self, changes: Iterable[FieldChange], run: Run, event_type: str) -> None:
        """An event counts once for a change, however many of its datasets show it."""
        seen = set()
        for what, path, message, subject, values, items in changes:
            key = _Key(what, message, "event", path, items, values if subject else None)
            found = self._counts[key]
            if key not in seen:
                seen.add(key)
                found.count += 1
                found.jobs.add(run.job)
                found.kinds.add(run.kind)
                found.types.add(event_type)
            if subject:
                found.subjects.add(subject)
            if values and len(found.values) < _EXAMPLES:
                found.values[values] = None

    def changes(self) -> tuple[Change, ...]:
        """Those that may break a consumer come first."""
        order = get_args(What)
        changes = (self._change(key, found) for key, found in self._counts.items())
        return tuple(sorted(changes, key=lambda one: (not one.breaking, order.index(one.what), one.message)))

    def _change(self, key: _Key, found: _Count) -> Change:
        path, subjects = key.path or "", tuple(sorted(found.subjects))
        properties = dict.fromkeys(
            p for kind in sorted(found.kinds - {"other"}) for p in affected(path, kind)
        )
        is_read = bool(properties) or path.startswith(_IDENTITY) or path.endswith("[].namespace")
        return Change(
            key.what,
            f"{listed(subjects, _EXAMPLES, '; ')}: {key.message}" if subjects else key.message,
            key.what not in _HARMLESS or (is_read and key.what in ("field-changed", "item-added")),
            found.count,
            key.unit,
            tuple(map(self._mask, sorted(found.jobs))),
            key.path,
            tuple(map(self._mask, sorted(found.types))),
            tuple(found.values),
            tuple(properties),
            subjects,
            key.items,
        )
