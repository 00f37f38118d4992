"""Which fields of the events an expectation checked, and which none did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from lineproof import matching
from lineproof.captures import Capture
from lineproof.expected import ExpectedFile
from lineproof.model.findings import Location
from lineproof.model.runs import Event
from lineproof.model.values import KeyPath, path_text
from lineproof.normalize.places import holds_names
from lineproof.verify.parts import divide

#: A run's id, an event's type and its place. The place alone will not do: an array's events can share a line.
EventKey = tuple[str | None, str | None, Location]
_OWNERS = {"dag": "DAG", "task": "task", "other": "other job"}
# Every facet has these, and the schema rules check them.
_BOILERPLATE = frozenset({"_producer", "_schemaURL"})
_ANY_ITEM, _ANY_KEY = -1, -2


def checked_paths(capture: Capture, files: Sequence[ExpectedFile]) -> dict[EventKey, set[KeyPath]]:
    """The paths of each event that these files check. A path covers all below it."""
    parts = divide(capture.index(), capture.ledger, files)
    parts = [part for part in parts if part.live_files and not (part.record and part.record.aborted)]
    capture.load([run for part in parts for run in part.runs])
    checked: dict[EventKey, set[KeyPath]] = defaultdict(set)
    for part in parts:
        keys: list[EventKey] = []
        runs = []
        for run in capture.load_apart(part.runs):
            events = [Event(event.data, Location("", len(keys) + at)) for at, event in enumerate(run.events)]
            keys.extend((run.run_id, event.type, event.location) for event in run.events)
            runs.append(replace(run, events=tuple(events)))
        for file in part.live_files:
            for place, paths in matching.covered(
                file, runs, part.ledger, part.name if part.record else None
            ).items():
                checked[keys[place.line or 0]] |= paths
    return checked


class Coverage:
    """Counts, for each field of each event, the values that there are and those that were checked.

    The page adds the counts up, since a search picks the events. Events that are alike share one tally.
    """

    def __init__(self) -> None:
        #: Each of these numbers its keys.
        self._fields: dict[tuple[str, KeyPath], int] = {}
        self._paths: dict[frozenset[KeyPath], int] = {}
        self._tallies: dict[tuple[tuple[int, int, int], ...], int] = {(): 0}
        #: For an event's number, its checked paths and its tally.
        self._events: dict[int, tuple[int, int]] = {}

    def add(self, number: int, kind: str, data: dict[str, Any], paths: set[KeyPath]) -> None:
        counts: dict[KeyPath, list[int]] = defaultdict(lambda: [0, 0])

        def walk(value: Any, keys: KeyPath, shape: KeyPath, covered: bool) -> None:
            is_list = type(value) is list
            step = _ANY_ITEM if is_list else _ANY_KEY if _keyed_by_name(shape) else None
            for key, child in enumerate(value) if is_list else value.items():
                if key in _BOILERPLATE:
                    continue
                inner, form = (*keys, key), (*shape, step or key)
                checked = covered or inner in paths
                if child and type(child) in (dict, list):
                    walk(child, inner, form, checked)
                else:
                    count = counts[form]
                    count[0] += 1
                    count[1] += checked

        walk(data, (), (), () in paths)
        tally = tuple(
            (_number(self._fields, (kind, shape)), seen, checked) for shape, (seen, checked) in counts.items()
        )
        self._events[number] = _number(self._paths, frozenset(paths)), _number(self._tallies, tally)

    def as_json(self, events: int) -> dict[str, Any]:
        numbers = [self._events.get(number, (None, 0)) for number in range(events)]
        return {
            "fields": [_field(kind, shape) for kind, shape in self._fields],
            "paths": [sorted(paths, key=path_text) for paths in self._paths],
            "tallies": list(self._tallies),
            "pathsOfEvent": [paths for paths, _ in numbers],
            "tallyOfEvent": [tally for _, tally in numbers],
        }


def _number(numbers: dict[Any, int], key: object) -> int:
    return numbers.setdefault(key, len(numbers))


@lru_cache(maxsize=4096)
def _keyed_by_name(shape: KeyPath) -> bool:
    """Keys that are the user's names for tasks or columns count as one field, as a list's items do."""
    return holds_names(tuple("*" if step == _ANY_KEY else str(step) for step in shape if step != _ANY_ITEM))


def _field(kind: str, shape: KeyPath) -> dict[str, Any]:
    in_facet = len(shape) > 3 and shape[1] == "facets"
    path = path_text(shape[3:] if in_facet else shape)
    return {
        "group": f"{_OWNERS[kind]} events" + (f": {path_text(shape[:3])}" if in_facet else ""),
        "path": path.replace(f"[{_ANY_ITEM}]", "[]").replace(f"[{_ANY_KEY}]", ".*"),
        "shape": [step if isinstance(step, str) else None for step in shape],
    }
