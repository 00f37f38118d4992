"""Checks that cannot fail, and entries that nothing can match."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from lineproof.expected.document import Table
from lineproof.expected.event_fields import find_mistake
from lineproof.expected.interpolation import interpolate
from lineproof.expected.model import EVENT_TYPES, ExpectedFile, RunExpectation, SharedFile
from lineproof.expected.negative_checks import fields_of
from lineproof.expected.schema import SETUP_KEYS
from lineproof.expected.template import templates as t
from lineproof.expected.template.counts import Count
from lineproof.expected.template.helpers import same
from lineproof.expected.template.paths import MISSING
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Finding, Location, Severity
from lineproof.model.runs import TERMINAL
from lineproof.model.values import KeyPath, path_text, strings

_ANY_NUMBER = Count(0, None)


def _cannot_fail(message: str, place: Location, severity: Severity = "error") -> Finding:
    return Finding("cannot-fail", message, severity, location=place)


def _cannot_match(message: str, place: Location) -> Finding:
    return Finding("cannot-match", message, location=place)


def check_shared(shared: SharedFile, conditional: Collection[Location]) -> Iterator[Finding]:
    for checks in (*shared.sections.values(), *shared.templates.values()):
        for block in checks.blocks:
            yield from _check_template(block.template, conditional, flat=False)


def _check_template(
    template: t.Template, conditional: Collection[Location], *, flat: bool
) -> Iterator[Finding]:
    """``conditional`` holds the templates that check more under other versions."""
    if not _is_hollow(template):
        yield from _idle_parts(template)
    elif template.location in conditional:
        return
    elif flat and not template.parts():
        # In a flat file, this is the only way to say that an event is there.
        yield _cannot_fail("this template checks only that the event is there", template.location, "warning")
    else:
        yield _cannot_fail("this template checks no value", template.location)
    yield from _impossible_paths(template)


def check_file(file: ExpectedFile, conditional: Collection[Location]) -> Iterator[Finding]:
    whole = {id(block.template): block.template for row in file.runs for block in row.blocks}
    whole |= {id(template): template for entry in file.events for template in entry.templates}
    for template in whole.values():
        if template.location.file == str(file.path):
            yield from _check_template(template, conditional, flat=file.flat)
    for entry in file.catalog:
        for template in entry.values.values():
            yield from _idle_parts(template)
    for log in file.logs:
        if log.count == _ANY_NUMBER:
            yield _cannot_fail("any number of records satisfies this count", log.location)
    for row in file.runs:
        yield from _row(row)
    for pooled in file.events:
        if pooled.count.most is not None and len(pooled.templates) > pooled.count.most:
            message = f"{len(pooled.templates)} templates cannot share {pooled.count} events"
            yield _cannot_match(message, pooled.location)
        elif pooled.count == _ANY_NUMBER and not pooled.templates:
            yield _cannot_fail("any number of events satisfies this count", pooled.location)
        for template in pooled.templates:
            yield from _contradictions([template], {}, pooled.subject.job, pooled.type)
    yield from _silenced_rows(file)


def invalid_references(document: Any) -> Iterator[Finding]:
    """Report a ``${...}`` that could not be expanded, whatever the environment holds."""
    for key in SETUP_KEYS & document.keys() if isinstance(document, Table) else ():
        try:
            interpolate(document[key], document.at(key), missing_ok=True)
        except LineproofError as error:
            yield Finding("invalid-file", error.message, location=error.location)


def unused_templates(document: Any, users: list[Any]) -> Iterator[Finding]:
    """Report the named templates of ``document`` that none of the documents in ``users`` uses."""
    templates = document.get("templates") if isinstance(document, Table) else None
    if isinstance(templates, Table):
        used = {text for path, text in strings(users) if {"use", "extends"} & set(path)}
        for name in templates:
            if name not in used and not name.startswith("$"):
                message = f"no entry uses the template {name!r}, so it checks nothing"
                yield Finding("unused-template", message, location=templates.at(name))


def _is_hollow(template: t.Template) -> bool:
    return isinstance(template, t.Fields) and all(map(_is_hollow, template.parts()))


def _idle_parts(template: t.Template, exact: bool = False) -> Iterator[Finding]:
    place = template.location
    if isinstance(template, t.Predicate) and template.expression.cannot_fail:
        advice = "To demand only that it is there, write {{ any(result) }}"
        yield _cannot_fail(f"{template.expression.text} passes every value. {advice}", place)
    elif isinstance(template, t.Fields) and not template.fields and not exact:
        yield _cannot_fail("{} passes every object. For an empty one, write $exact: {}", place, "warning")
    elif isinstance(template, t.All) and not template.items:
        yield _cannot_fail("this keyword is given nothing to check", place)
    elif (isinstance(template, t.Unordered) and template.open and not template.items) or (
        isinstance(template, t.Substring) and not template.part
    ):
        yield _cannot_fail("everything holds what this $contains asks for", place)
    elif isinstance(template, t.Length) and template.count == _ANY_NUMBER:
        yield _cannot_fail("every length is at least 0", place)
    elif isinstance(template, t.IfPresent) and _passes_all(template.template):
        yield _cannot_fail("this passes whether the key is there or not", place)
    closed = any(isinstance(part, t.Keys) for part in template.parts()) and isinstance(template, t.All)
    for part in template.parts():
        yield from _idle_parts(part, closed)


def _passes_all(template: t.Template) -> bool:
    return (
        isinstance(template, t.Predicate) and template.expression.text.replace(" ", "") == "{{any(result)}}"
    )


def _impossible_paths(template: t.Template) -> Iterator[Finding]:
    reported: set[KeyPath] = set()
    for path, check in fields_of(template):
        if (mistake := find_mistake(path)) and mistake.kind == "impossible" and mistake.path not in reported:
            reported.add(mistake.path)
            yield _cannot_match(f"no event has {path_text(mistake.path)}. {mistake.advice}", check.location)


def _row(row: RunExpectation) -> Iterator[Finding]:
    for name, key in (("iteration", "iteration"), ("try", "try_number"), ("trajectory", "trajectory")):
        if row.coordinates.get(key) == 0:
            yield _cannot_match(f"`{name}` counts from 1", row.location)
    for entry in row.counts:
        never_ends = row.ends == "never" and entry.type in TERMINAL and entry.count.least
        if never_ends or (entry.type == row.ends and entry.count.most == 0):
            message = f"a run with `ends: {row.ends}` cannot have {entry.count} {entry.type} events"
            yield _cannot_match(message, entry.location)
    demanded = {entry.type for entry in row.counts if entry.count.least}
    for kind in EVENT_TYPES:
        if kind in ("START", row.ends, *demanded):
            templates = [block.template for block in row.blocks if block.types is None or kind in block.types]
            yield from _contradictions(templates, row.variables, row.subject.job, kind, row.location)


def _contradictions(
    templates: Iterable[t.Template],
    variables: Mapping[str, Any],
    job: str,
    kind: str,
    place: Location | None = None,
) -> Iterator[Finding]:
    """Two demands on one field of an event, or on a field and one that it lies in, that cannot both hold."""
    demands: dict[KeyPath, Any] = {("job", "name"): job, ("eventType",): kind}
    for template in templates:
        place = place or template.location
        for chain, value in template.pins(variables):
            path = tuple(step for part in chain for step in part.steps)
            if not same(first := demands.setdefault(path, value), value):
                both = f"{t.as_json(first)} and {t.as_json(value)}"
                yield _cannot_match(f"{path_text(path)} of {kind} cannot be both {both}", place)
    for path, value in demands.items():
        for depth in range(1, len(path)):
            above = demands.get(path[:depth], {})
            if place and value is not MISSING and not isinstance(above, dict | list):
                outer, inner = path_text(path[:depth]), path_text(path[depth:])
                message = f"{outer} of {kind} cannot be {t.as_json(above)} and hold {inner}"
                yield _cannot_match(message, place)


def _silenced_rows(file: ExpectedFile) -> Iterator[Finding]:
    by_job: dict[str, list[RunExpectation]] = {}
    for row in file.runs:
        by_job.setdefault(row.subject.job, []).append(row)
    for silence in file.silences:
        for row in by_job.get(silence.subject.job, ()):
            if row.count.least and silence.coordinates.items() <= row.coordinates.items():
                yield _cannot_match(
                    f"line {silence.location.line} says that this run has no events", row.location
                )
    for entry in file.events:
        for row in by_job.get(entry.subject.job, ()) if entry.count.most == 0 else ():
            if row.count.least and entry.type == row.ends:
                yield _cannot_match(
                    f"line {entry.location.line} says that there is no {entry.type} event", row.location
                )
