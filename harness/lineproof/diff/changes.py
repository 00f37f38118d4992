"""What changed between two captures, as data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

# In the order that they are shown.
What = Literal[
    "rule-broken",
    "rule-mended",
    "outcome-changed",
    "run-removed",
    "events-changed",
    "field-retyped",
    "facet-removed",
    "dataset-removed",
    "field-removed",
    "item-removed",
    "field-changed",
    "duplicate-added",
    "duplicate-removed",
    "item-added",
    "run-added",
    "dataset-added",
    "facet-added",
    "field-added",
]


@dataclass(frozen=True, slots=True)
class Change:
    """One change, however many events show it."""

    what: What
    #: A whole sentence, without the count.
    message: str
    #: Whether a consumer that reads the old events may be broken by it.
    breaking: bool
    count: int
    #: What ``count`` counts: ``event``, ``run`` or ``finding``.
    unit: str
    jobs: tuple[str, ...]
    path: str | None = None
    #: The types of the events that show it.
    event_types: tuple[str, ...] = ()
    #: The first few distinct ``(old, new)`` values, ready to print.
    values: tuple[tuple[str, str], ...] = ()
    #: The catalog properties that are read from ``path``.
    properties: tuple[str, ...] = ()
    #: Every dataset and column that shows it, of which the message names a few.
    subjects: tuple[str, ...] = ()
    #: Every item that is missing, extra or duplicated, of which the message names a few.
    items: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Difference:
    """How a new capture differs from an old one."""

    #: Each capture's name, with its versions.
    old: str
    new: str
    #: Those that may break a consumer come first.
    changes: tuple[Change, ...]
    #: How many runs are in both.
    paired: int
