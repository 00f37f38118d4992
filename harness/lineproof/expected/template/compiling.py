"""From a template as it is written to one that can be compared."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import Any

from lineproof.expected.document import Items, Table, plain, suggestion
from lineproof.expected.template import templates as t
from lineproof.expected.template.counts import parse_count
from lineproof.expected.template.expressions import compile_expression, is_expression
from lineproof.expected.template.paths import MISSING, parse_path
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.normalize.relations import NAMES


def compile_template(value: Any, place: Location, none: Any = MISSING) -> t.Template:
    """``none`` is what null stands for: absence under a key, and null itself in a list."""
    if isinstance(value, Table):
        return _mapping(value, place, none)
    if isinstance(value, Items):
        return t.Ordered(place, _items(value))
    if is_expression(value):
        expression = compile_expression(value, place)
        if "result" in expression.names:
            return t.Predicate(place, expression)
        return t.Computed(place, expression, none)
    return _value(none if value is None else value, place)


def variables_used(templates: Iterable[t.Template]) -> dict[str, Location]:
    """Each variable that these templates read, and the first place that does."""
    used: dict[str, Location] = {}
    for template in templates:
        for part in template.walk():
            if isinstance(part, t.Evaluated):
                for name in sorted(part.expression.names):
                    used.setdefault(name, part.location)
    return used


def check_variables(used: dict[str, Location], known: Collection[str], context: str = "") -> None:
    for name, place in used.items():
        if name not in known and name not in NAMES:
            raise LineproofError(
                f"unknown variable {name!r}{context}. {suggestion(name, {*known, *NAMES})}", place
            )


def _value(value: Any, place: Location) -> t.Template:
    return t.Value(place, value, t.as_json(value))


def _items(items: Items) -> tuple[t.Template, ...]:
    return tuple(compile_template(item, place, None) for item, place in zip(items, items.places, strict=True))


def _mapping(table: Table, place: Location, none: Any) -> t.Template:
    keywords = [key for key in table if key.startswith("$")]
    if not keywords:
        return _fields(table, place)
    for key in keywords:
        if key not in KEYWORDS:
            raise LineproofError(f"unknown keyword {key!r}. {suggestion(key, KEYWORDS)}", table.at(key))
    if "$optional" in table:
        if not isinstance(table["$optional"], str):
            raise LineproofError("$optional takes a reason, as text", table.at("$optional"))
        return t.IfPresent(place, _mapping(table.without("$optional"), place, none))
    if "$if" in table:
        return _conditional(table, place, none)
    if "$else" in table:
        raise LineproofError("$else needs $if beside it", table.at("$else"))
    parts = [_CHECKS[key](table[key], table.at(key)) for key in keywords if key in _CHECKS]
    if "$value" in table:
        parts.append(compile_template(table["$value"], table.at("$value"), none))
    fields = table.without(*keywords)
    if "$exact" in table:
        parts += _exact(table, fields, place)
    elif fields:
        parts.append(_fields(fields, place))
    return parts[0] if len(parts) == 1 else t.All(place, tuple(parts))


def _fields(table: Table, place: Location) -> t.Fields:
    fields = tuple(
        (parse_path(key, table.at(key)), compile_template(value, table.at(key)))
        for key, value in table.items()
    )
    return t.Fields(place, fields, bool(fields) and all(type(path.steps[0]) is int for path, _ in fields))


def _conditional(table: Table, place: Location, none: Any) -> t.Template:
    condition, at = table["$if"], table.at("$if")
    rest = table.without("$if", "$else")
    if not is_expression(condition) or not (condition.startswith("{{") and condition.endswith("}}")):
        raise LineproofError('$if takes one expression, such as "{{ iteration == 2 }}"', at)
    if condition.count("{{") > 1:
        raise LineproofError("$if takes one expression. Join several with `and` or `or`", at)
    if not rest:
        raise LineproofError("$if guards nothing. Add $value", at)
    otherwise = compile_template(table.get("$else"), table.at("$else"), none)
    return t.Conditional(at, compile_expression(condition, at), _mapping(rest, place, none), otherwise)


def _exact(table: Table, beside: Table, place: Location) -> list[t.Template]:
    given, at = table["$exact"], table.at("$exact")
    if isinstance(given, Table) and not beside and not any(key.startswith("$") for key in given):
        beside = given
    elif given is not True:
        raise LineproofError("$exact takes the object's keys, or is true beside them", at)
    fields = _fields(beside, place)
    allowed = frozenset(key for path, _ in fields.fields for key in path.first_keys())
    return [fields, t.Keys(at, allowed, beside_fields=True)]


def _list_of(keyword: str, value: Any, place: Location) -> Items:
    if not isinstance(value, Items):
        raise LineproofError(f"{keyword} takes a list", place)
    return value


def _keys(value: Any, place: Location) -> t.Template:
    if not all(isinstance(key, str) for key in _list_of("$keys", value, place)):
        raise LineproofError("$keys takes a list of texts. Quote a key that looks like a number", place)
    return t.Keys(place, frozenset(value), tuple(value))


def _contains(value: Any, place: Location) -> t.Template:
    if is_expression(value):
        raise LineproofError('$contains takes plain text. Write "{{ ... in result }}" instead', place)
    if isinstance(value, str):
        return t.Substring(place, value)
    return t.Unordered(place, _items(_list_of("$contains", value, place)), open=True)


def _facet_urls(value: Any, place: Location) -> t.Template:
    names = value.get("except") if isinstance(value, Table) and len(value) == 1 else None
    if value is not True and not (isinstance(names, Items) and all(isinstance(n, str) for n in names)):
        raise LineproofError("$facet_urls takes true, or {except: [names of facets]}", place)
    return t.FacetUrls(place, frozenset(names or ()))


def _all(value: Any, place: Location) -> t.Template:
    items = _list_of("$all", value, place)
    return t.All(place, tuple(map(compile_template, items, items.places)))


_CHECKS: dict[str, Callable[[Any, Location], t.Template]] = {
    "$literal": lambda value, place: _value(plain(value), place),
    "$keys": _keys,
    "$length": lambda value, place: t.Length(place, parse_count(value, place)),
    "$unordered": lambda value, place: t.Unordered(place, _items(_list_of("$unordered", value, place))),
    "$contains": _contains,
    "$every": lambda value, place: t.Every(place, compile_template(value, place, None)),
    "$all": _all,
    "$facet_urls": _facet_urls,
}
KEYWORDS = (*_CHECKS, "$exact", "$optional", "$if", "$else", "$value", "$when", "$cases")
