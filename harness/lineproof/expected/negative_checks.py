"""Refuse a check that passes when its field is absent, if no event can have that field.

A mistyped path in any other check fails by itself.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any

from lineproof.expected.event_fields import EVERY, Mistake, find_mistake, is_known_facet, similar
from lineproof.expected.model import ExpectedFile, NotEmitted, SharedFile
from lineproof.expected.template import templates as t
from lineproof.expected.template.expressions import is_expression
from lineproof.expected.template.paths import MISSING, parse_path
from lineproof.model.errors import LineproofError
from lineproof.model.values import KeyPath, path_text

#: A field's name, after the name of the object that holds it.
Field = tuple[str, str]


def demanded_fields(value: Any, parent: str = "") -> set[Field]:
    """The fields that a document expects to be there, under any version. The user knows that they exist."""
    found: set[Field] = set()
    if isinstance(value, list):
        return found.union(*(demanded_fields(item, parent) for item in value))
    for key, child in value.items() if isinstance(value, dict) else ():
        if _demands_presence(child):
            names = [parent]
            with suppress(LineproofError):  # not every key of a document is a path
                names += [] if key.startswith("$") else _names(parse_path(key).steps)
            found |= {*pairwise(names), *demanded_fields(child, names[-1])}
    return found


def _demands_presence(value: Any) -> bool:
    if not isinstance(value, dict):
        return value is not None and not (is_expression(value) and "result" not in value)
    if isinstance(parts := value.get("$cases", value.get("$all")), list):
        return any(map(_demands_presence, parts))
    return not value.keys() & {"$optional", "$if"} and _demands_presence(value.get("$value", True))


def _names(path: KeyPath) -> list[str]:
    return [step for step in path if isinstance(step, str) and step != EVERY]


def fields_of(template: t.Template, at: KeyPath = ()) -> Iterator[tuple[KeyPath, t.Template]]:
    """Each path that a template names, with the check that it makes there."""
    if isinstance(template, t.Fields):
        for path, child in template.fields:
            yield (*at, *path.steps), child
            yield from fields_of(child, (*at, *path.steps))
        return
    inside: KeyPath = (0,) if isinstance(template, t.ListTemplate) else ()
    for part in template.parts():
        yield from fields_of(part, (*at, EVERY) if isinstance(template, t.Every) else (*at, *inside))


def check_file(file: ExpectedFile, document: Any) -> None:
    templates: dict[int, tuple[t.Template, list[Mapping[str, Any]]]] = {}
    for row in file.runs:
        for block in row.blocks:
            templates.setdefault(id(block.template), (block.template, []))[1].append(row.variables)
    templates |= {id(template): (template, []) for entry in file.events for template in entry.templates}
    demanded = cache(lambda: demanded_fields(document) | file.shared.demanded)
    for template, rows in templates.values():
        # A run of another file may give the variable of a shared template a value.
        _check_template(template, rows if template.location.file == str(file.path) else (), demanded)
    _check_not_emitted(file.not_emitted)


def check_shared(shared: SharedFile) -> None:
    for checks in (*shared.sections.values(), *shared.templates.values()):
        for block in checks.blocks:
            _check_template(block.template, (), lambda: shared.demanded)
    _check_not_emitted(shared.not_emitted)


def _check_template(
    template: t.Template, rows: Sequence[Mapping[str, Any]], demanded: Callable[[], Collection[Field]]
) -> None:
    """``rows`` holds the variables of each run that the template is for."""
    for path, check in fields_of(template):
        if not _may_pass_absent(check) or (isinstance(check, t.Computed) and not _is_absent(check, rows)):
            continue
        mistake = find_mistake(path) or _misspelt_custom_facet(path, demanded())
        if not mistake or tuple(["", *_names(mistake.path)][-2:]) in demanded():
            continue
        if mistake.kind == "unknown" and isinstance(check, t.IfPresent):
            continue  # $optional is the way to check a field that only a newer release has.
        message = f"no event has {path_text(mistake.path)}, so this check cannot fail. {mistake.advice}"
        if mistake.kind != "impossible":
            parent, name = path_text(mistake.path[:-1]), mistake.path[-1]
            message += f' If the name is right, write {parent}: "{{{{ {name!r} not in result }}}}"'
        raise LineproofError(message, check.location)


def _may_pass_absent(check: t.Template) -> bool:
    if isinstance(check, t.Conditional):
        return any(map(_may_pass_absent, check.parts()))
    if isinstance(check, t.All):
        return all(map(_may_pass_absent, check.parts()))
    return isinstance(check, t.IfPresent | t.Computed) or (
        isinstance(check, t.Value) and check.value is MISSING
    )


def _is_absent(check: t.Computed, rows: Sequence[Mapping[str, Any]]) -> bool:
    """Whether the expression is a variable that every run sets to null."""
    name = check.expression.text.strip("{} ")
    return bool(rows) and all(variables.get(name, True) is None for variables in rows)


def _misspelt_custom_facet(path: KeyPath, demanded: Collection[Field]) -> Mistake | None:
    """A facet of the project's own is known from the checks that expect it elsewhere."""
    if "facets" in path[:-1] and isinstance(name := path[at := path.index("facets") + 1], str):
        # Names that differ in one letter, such as ``in_rows`` and ``un_rows``, are often a series.
        own = [other for parent, other in demanded if parent == "facets" and _is_slip(name, other)]
        close = None if is_known_facet(path[: at + 1]) else similar(name, own)
        return Mistake("misspelt", path[: at + 1], f"Did you mean {close!r}?") if close else None
    return None


def _is_slip(name: str, other: str) -> bool:
    return abs(len(name) - len(other)) == 1 or sorted(name.lower()) == sorted(other.lower())


def _check_not_emitted(entries: Iterable[NotEmitted]) -> None:
    """These fields are new by nature, so only a path that is wrong beyond doubt is refused."""
    for entry in entries:
        if (mistake := find_mistake(entry.path.steps)) and mistake.kind in ("impossible", "misplaced"):
            message = f"no provider will emit {path_text(mistake.path)}. {mistake.advice}"
            raise LineproofError(message, entry.location)
