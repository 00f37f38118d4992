"""Which fields of the events an expectation checked, and which none did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lineproof import matching
from lineproof.captures import Capture
from lineproof.expected import ExpectedFile
from lineproof.model.findings import Location
from lineproof.model.runs import Event
from lineproof.model.values import KeyPath, path_text
from lineproof.verify.parts import divide

#: A run's id, an event's type and its place. The place alone will not do: an array's events can share a line.
EventKey = tuple[str | None, str | None, Location]
_OWNERS = {"dag": "DAG", "task": "task", "other": "other job"}
# Every facet has these, and the schema rules check them.
_BOILERPLATE = frozenset({"_producer", "_schemaURL"})
_ANY_ITEM, _ANY_KEY = -1, -2
# Their keys are the user's own names, so they are counted together, as the items of a list are.
_BY_NAME: frozenset[KeyPath] = frozenset(
    {
        ("job", "facets", "airflow", "tasks"),
        ("job", "facets", "airflow", "taskGroups"),
        ("outputs", _ANY_ITEM, "facets", "columnLineage", "fields"),
    }
)


def checked_paths(capture: Capture, files: Sequence[ExpectedFile]) -> dict[EventKey, set[KeyPath]]:
    """The paths of each event that these files check. A path covers all below it."""
    parts = divide(capture.index(), capture.ledger, files)
    parts = [part for part in parts if part.live_files and not (part.record and part.record.aborted)]
    capture.load([trace for part in parts for trace in part.traces])
    checked: dict[EventKey, set[KeyPath]] = defaultdict(set)
    for part in parts:
        keys: list[EventKey] = []
        runs = []
        for run in capture.load_apart(part.traces):
            events = [Event(event.data, Location("", len(keys) + at)) for at, event in enumerate(run.events)]
            keys.extend((run.run_id, event.type, event.location) for event in run.events)
            runs.append(replace(run, events=tuple(events)))
        for file in part.live_files:
            for place, paths in matching.covered(
                file, runs, part.ledger, part.name if part.record else None
            ).items():
                checked[keys[place.line or 0]] |= paths
    return checked


@dataclass(slots=True)
class _Field:
    seen: int
    checked: int
    #: An event that has it, unchecked if there is such a one, and its path there.
    event: int
    keys: KeyPath


class Coverage:
    """Counts, for each field of each kind of job, the values that there are and those that were checked."""

    def __init__(self) -> None:
        self._fields: dict[str, dict[KeyPath, _Field]] = defaultdict(dict)
        self._sets: dict[frozenset[KeyPath], int] = {}
        self._set_of_event: dict[int, int] = {}

    def add(self, number: int, kind: str, data: dict[str, Any], paths: set[KeyPath]) -> None:
        if paths:
            self._set_of_event[number] = self._sets.setdefault(frozenset(paths), len(self._sets))
        fields = self._fields[kind]

        def walk(value: Any, keys: KeyPath, shape: KeyPath, covered: bool) -> None:
            is_list = type(value) is list
            step = _ANY_ITEM if is_list else _ANY_KEY if shape in _BY_NAME else None
            for key, child in enumerate(value) if is_list else value.items():
                if key in _BOILERPLATE:
                    continue
                inner, form = (*keys, key), (*shape, step or key)
                checked = covered or inner in paths
                if child and type(child) in (dict, list):
                    walk(child, inner, form, checked)
                elif (field := fields.get(form)) is None:
                    fields[form] = _Field(1, int(checked), number, inner)
                else:
                    if not checked and field.checked == field.seen:
                        field.event, field.keys = number, inner
                    field.seen += 1
                    field.checked += checked

        walk(data, (), (), () in paths)

    def as_json(self, events: int) -> dict[str, Any]:
        return {
            "fields": sorted(self._rows(), key=lambda row: (row["group"].lower(), row["path"])),
            "paths": [sorted(paths, key=path_text) for paths in self._sets],
            "ofEvent": [self._set_of_event.get(number) for number in range(events)],
        }

    def _rows(self) -> Iterator[dict[str, Any]]:
        for kind, fields in self._fields.items():
            for shape, field in fields.items():
                in_facet = len(shape) > 3 and shape[1] == "facets"
                yield {
                    "group": f"{_OWNERS[kind]} events" + (f": {path_text(shape[:3])}" if in_facet else ""),
                    "path": _spelled(shape[3:] if in_facet else shape),
                    "seen": field.seen,
                    "checked": field.checked,
                    "event": field.event,
                    "keys": field.keys,
                }


def _spelled(shape: KeyPath) -> str:
    return path_text(shape).replace(f"[{_ANY_ITEM}]", "[]").replace(f"[{_ANY_KEY}]", ".*")
