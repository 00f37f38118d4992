"""Compare two events. A pair of parts that earlier events had too is not normalized and compared again."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import Any

from lineproof.captures.secrets import Secrets
from lineproof.diff.fields import FieldComparer, FieldDifference
from lineproof.diff.pairing import CapturedRun
from lineproof.diff.wording import FieldChange, Wording, type_of
from lineproof.expected.template.expressions import accepts
from lineproof.expected.template.paths import MISSING
from lineproof.normalize import Kind, Pattern, sample
from lineproof.normalize.places import Keys
from lineproof.normalize.relations import NamedValues

# The objects that differ from one run to the next. Each of their other members is a part.
_SPLIT: dict[str, Any] = {"run": {"facets": {"airflow": {}, "airflowDagRun": {}}}, "job": {"facets": {}}}
_REMEMBERED = 20_000
#: A part's place, and the identity of its old and its new value.
_Part = tuple[Keys, str, int, int]


class EventComparer:
    """The events must be interned, and stay in memory, since parts are known by their identity."""

    def __init__(self, secrets: Secrets) -> None:
        self._fields, self._wording = FieldComparer(), Wording(secrets)
        self._known: dict[_Part, tuple[FieldChange, ...]] = {}

    def changes(
        self, old_run: CapturedRun, old: dict[str, Any], new_run: CapturedRun, new: dict[str, Any]
    ) -> list[FieldChange]:
        if len(self._known) > _REMEMBERED:
            self._known.clear()
        changes: list[FieldChange] = []
        unknown: dict[tuple[Any, ...], _Part] = {}
        before, after = self._unknown_parts(old, new, (), _SPLIT, changes, unknown)
        by_part: dict[tuple[Any, ...], list[FieldDifference]] = defaultdict(list)
        before, after = old_run.normalize(before, old), new_run.normalize(after, new)
        for difference in self._fields.compare(before, after, partial(_alike, new_run.values)):
            steps = difference.steps
            by_part[next(steps[:end] for end in range(1, 5) if steps[:end] in unknown)].append(difference)
        for keys, part in unknown.items():
            found = self._known[part] = tuple(self._wording.changes(by_part[keys])) if keys in by_part else ()
            changes += found
        return changes

    def _unknown_parts(
        self,
        old: dict[str, Any],
        new: dict[str, Any],
        keys: Keys,
        split: dict[str, Any],
        changes: list[FieldChange],
        unknown: dict[tuple[Any, ...], _Part],
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Both objects without their known parts, whose changes go to ``changes``."""
        before, after, known = {}, {}, self._known
        for key in old if old.keys() == new.keys() else {**old, **new}:
            was, now = old.get(key, MISSING), new.get(key, MISSING)
            if key in split and type(was) is dict and type(now) is dict:
                was, now = self._unknown_parts(was, now, (*keys, key), split[key], changes, unknown)
                if was or now:
                    before[key], after[key] = was, now
            elif (found := known.get(part := (keys, key, id(was), id(now)))) is not None:
                changes += found
            else:
                unknown[(*keys, key)] = part
                if was is not MISSING:
                    before[key] = was
                if now is not MISSING:
                    after[key] = now
        return before, after


def _alike(values: NamedValues, old: Any, new: Any) -> bool:
    """Whether what ``record`` would write for the old value holds for the new one, in its own run."""
    before, after = sample(old), sample(new)
    if isinstance(before, list | dict | tuple):
        return False
    if isinstance(old, Pattern):
        return accepts(old.shown, after, values)
    if isinstance(old, Kind) and isinstance(new, Pattern) and new.kind == old.name:
        return True
    return type_of(old) == type_of(new) and bool(before == after)
