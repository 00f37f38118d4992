"""Keep one copy of each part that events repeat."""

from __future__ import annotations

from typing import Any

import orjson


class Interner:
    """A ``transform`` for `Capture.load`. Equal parts become one object, which must not be changed."""

    def __init__(self) -> None:
        self._parts: dict[int, Any] = {}
        self._strings: dict[str, str] = {}

    def __call__(self, event: dict[str, Any]) -> dict[str, Any]:
        # Few events have the same run facets as another, so the look-up begins below them.
        run = event.get("run")
        if type(run) is dict and type(facets := run.get("facets")) is dict:
            self._intern_items(facets, None)
            self._intern_items(run, facets)
            self._intern_items(event, run)
        else:
            self._intern_items(event, None)
        return event

    def _intern_items(self, parent: Any, but: object) -> None:
        parts, strings = self._parts, self._strings
        for key, value in parent.items() if type(parent) is dict else enumerate(parent):
            kind = type(value)
            if kind is str:
                parent[key] = strings.setdefault(value, value)
            elif (kind is dict or kind is list) and value is not but:
                known = parent[key] = parts.setdefault(hash(orjson.dumps(value)), value)
                if known is value:
                    self._intern_items(value, None)
