"""Fields that a provider does not emit yet, and the guards that keep this from hiding a regression."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lineproof.expected import ExpectedFile
from lineproof.expected.model import NotEmitted
from lineproof.expected.template.paths import MISSING, FieldPath
from lineproof.expected.template.templates import Check
from lineproof.model.runs import Run
from lineproof.model.upstream import RunVersions, emitted_fields
from lineproof.model.values import KeyPath, path_text
from lineproof.model.versions import release

_EVER_EMITTED = emitted_fields()
_AIRFLOW_FACETS = ("airflow", "airflowDagRun")


def field_text(field: KeyPath) -> str:
    return path_text(field).replace('["*"]', ".*")


class Emitted:
    """Decides which missing fields ``not_emitted`` excuses."""

    def __init__(self, file: ExpectedFile, runs: Sequence[Run]) -> None:
        self._listed = file.not_emitted
        self._events = [event.data for run in runs for event in run.events]
        self._emitted: dict[KeyPath, bool] = {}
        self._known = emitted_fields(RunVersions(release(file.airflow), release(file.provider)))

    def stale(self) -> list[NotEmitted]:
        return [entry for entry in self._listed if self._is_emitted(entry.path.steps)]

    def excuse(self, checks: Sequence[Check], event: dict[str, Any]) -> list[Check]:
        """The same checks, but that those of a field which is not emitted become ``excused``."""
        found = []
        for check in checks:
            if check.actual is not MISSING:
                found.append(check)
                continue
            inside = self.excuse([inner.under(check.path) for inner in check.inside], event)
            if any(inner.outcome == "excused" for inner in inside) and not self._is_emitted(check.path):
                found += inside
            else:
                found.append(self._excused(check, event) or check)
        return found

    def _excused(self, check: Check, event: dict[str, Any]) -> Check | None:
        for entry in self._listed:
            listed = _covers(entry.path, check.path)
            if listed is None or self._is_emitted(listed) or self._has_siblings(listed):
                continue
            field = (*listed, *check.path[len(listed) :])
            # A missing object above the field is a regression if that object is emitted elsewhere.
            if check.outcome != "holds" and self._is_emitted(field[: _depth_present(event, check.path) + 1]):
                continue
            return check._replace(outcome="excused", expected=field_text(field), note=entry.reason)
        return None

    def _has_siblings(self, field: KeyPath) -> bool:
        """Whether the field is part of a new object in Airflow's facets, and that object is emitted."""
        parent = field[:-1]
        if len(parent) < 4 or parent[2] not in _AIRFLOW_FACETS or not self._is_emitted(parent):
            return False
        return not any(_overlap(parent, path) for path in _EVER_EMITTED)

    def _is_emitted(self, field: KeyPath) -> bool:
        if field not in self._emitted:
            known = any(len(field) <= len(path) and _overlap(field, path) for path in self._known)
            self._emitted[field] = known or any(_has(event, field) for event in self._events)
        return self._emitted[field]


def _overlap(one: KeyPath, other: KeyPath) -> bool:
    """Whether one path begins with the other."""
    return all(a == b or "*" in (a, b) for a, b in zip(one, other, strict=False))


def _covers(listed: FieldPath, path: KeyPath) -> KeyPath | None:
    """The beginning of a path that a listed one names, with its ``*`` kept."""
    covering: list[str | int] = []
    at = 0
    for key in path:
        if at == len(listed.steps):
            break
        step, at = listed.steps[at], at + 1
        while step not in (key, "*") and at in listed.joints:
            step, at = f"{step}.{listed.steps[at]}", at + 1
        if step not in (key, "*"):
            return None
        covering.append(step)
    return tuple(covering) if at == len(listed.steps) else None


def _depth_present(event: Any, path: KeyPath) -> int:
    return next(
        (n for n in range(len(path)) if FieldPath(path[: n + 1]).find(event)[1] is MISSING), len(path)
    )


def _has(value: Any, field: KeyPath) -> bool:
    if value is MISSING or not field:
        return value is not MISSING
    if field[0] != "*":
        return _has(FieldPath(field[:1]).find(value)[1], field[1:])
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(_has(child, field[1:]) for child in children)
