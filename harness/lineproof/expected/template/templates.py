"""Compiled templates. Each compares itself with a value, and gives every difference as data."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple

from lineproof.expected.template.counts import Count
from lineproof.expected.template.evaluating import FROM_LEDGER, FROM_RUN, Expression
from lineproof.expected.template.helpers import same
from lineproof.expected.template.items import WHOLE, ItemPairing, Names
from lineproof.expected.template.naming import NAME_KEYS, missing_and_extra
from lineproof.expected.template.paths import MISSING, FieldPath
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.values import KeyPath
from lineproof.normalize.facets import unusual_urls
from lineproof.normalize.wildcards import Wildcard

#: What a check is about: a whole value, an object's set of keys, one of those keys, a length, which items
#: a list has, all children, or the URLs of an event's facets.
Aspect = Literal["value", "keys", "key", "length", "items", "children", "facet_urls"]
# Up to this many items without a partner are each compared with the nearest template.
_NEAREST = 20
_CANDIDATES = 200


class Check(NamedTuple):
    """What became of one check of one field."""

    #: ``unsure`` needs a ledger, and ``excused`` is of a field that is not emitted. ``holds``, and
    #: ``shape`` for a check that holds but leaves the contents open, are given only when tracing.
    outcome: Literal["differs", "unsure", "excused", "holds", "shape"]
    expected: str
    actual: Any
    location: Location
    path: KeyPath = ()
    #: Why it differs, where the two values do not show it.
    note: str | None = None
    #: For an object that is missing, when tracing: the checks of its fields.
    inside: Sequence[Check] = ()
    aspect: Aspect = "value"
    #: For ``items``: the place of each template that has an item, and that item's index.
    paired: Sequence[tuple[Location, int]] = ()

    def under(self, prefix: KeyPath) -> Check:
        outcome, expected, actual, location, path, note, inside, aspect, paired = self
        return Check(outcome, expected, actual, location, prefix + path, note, inside, aspect, paired)


@dataclass(slots=True)
class Scope:
    variables: dict[str, Any]
    #: Whether checks that hold are given too.
    tracing: bool = False


#: A value that a template demands, and the chain of paths that leads to it.
Pin = tuple[tuple[FieldPath, ...], Any]


def as_json(value: Any) -> str:
    return "absent" if value is MISSING else json.dumps(value, ensure_ascii=False, default=str)


def passes(checks: Sequence[Check]) -> bool:
    return all(check.outcome != "differs" for check in checks)


@dataclass(frozen=True, slots=True)
class Template:
    """Two templates are equal if they check the same, wherever they were written."""

    location: Location = field(compare=False)

    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        """``value`` is ``MISSING`` where the key is absent."""
        raise NotImplementedError

    def parts(self) -> Sequence[Template]:
        return ()

    def walk(self) -> Iterator[Template]:
        yield self
        for part in self.parts():
            yield from part.walk()

    def pins(self, variables: Mapping[str, Any]) -> Iterator[Pin]:
        """The values that every match has."""
        return iter(())

    def _differs(self, expected: str, value: Any, note: str | None = None) -> Sequence[Check]:
        return (Check("differs", expected, value, self.location, note=note),)

    def _holds(
        self, value: Any, scope: Scope, *, whole: bool = True, aspect: Aspect = "value"
    ) -> Sequence[Check]:
        if not scope.tracing:
            return ()
        return (Check("holds" if whole else "shape", "", value, self.location, aspect=aspect),)


@dataclass(frozen=True, slots=True)
class Value(Template):
    """Exactly this value; ``MISSING`` demands that the key is absent."""

    value: Any = field(compare=False)
    text: str

    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        if value == self.value and (type(value) is str or same(value, self.value)):
            return self._holds(value, scope) if scope.tracing else ()
        return self._differs(self.text, value)

    def pins(self, variables: Mapping[str, Any]) -> Iterator[Pin]:
        yield (), self.value


@dataclass(frozen=True, slots=True)
class Evaluated(Template):
    """A template that depends on an expression."""

    expression: Expression

    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        expression = self.expression
        if not FROM_LEDGER.isdisjoint(expression.names) and any(
            scope.variables[name] is None for name in FROM_LEDGER & expression.names
        ):
            outcome: Literal["differs", "unsure"] = "differs" if value is MISSING else "unsure"
            return (Check(outcome, expression.text, value, self.location),)
        try:
            return self._compare(value, scope)
        except LineproofError as error:
            raise LineproofError(error.message, error.location or self.location) from None
        except _EVALUATION_ERRORS as error:
            return self._differs(expression.text, value, f"the expression failed: {error}")

    def _compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        raise NotImplementedError


# An expression can call any method of any value, so whatever it raises is that check's failure.
_EVALUATION_ERRORS = Exception


@dataclass(frozen=True, slots=True)
class Predicate(Evaluated):
    """An expression that tests ``result``."""

    def _compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        if value is not MISSING and self.expression.accepts(value, scope.variables):
            return self._holds(value, scope)
        return self._differs(self.expression.text, value)

    def pins(self, variables: Mapping[str, Any]) -> Iterator[Pin]:
        if self.expression.only is not MISSING:
            yield (), self.expression.only


@dataclass(frozen=True, slots=True)
class Computed(Evaluated):
    """An expression that gives the expected value."""

    #: What none stands for: absence under a key, and null in a list.
    none: Any = MISSING

    def _compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        wanted = self.expression.evaluate(scope.variables)
        wanted = self.none if wanted is None else wanted
        if self.expression.gives(wanted, value):
            return self._holds(value, scope)
        return self._differs(as_json(wanted.shown if isinstance(wanted, Wildcard) else wanted), value)

    def pins(self, variables: Mapping[str, Any]) -> Iterator[Pin]:
        if self.expression.names.isdisjoint(FROM_RUN):
            try:
                wanted = self.expression.evaluate(variables)
            except LineproofError as error:
                raise LineproofError(error.message, self.location) from None
            except _EVALUATION_ERRORS:
                return
            if not isinstance(wanted, Wildcard):
                yield (), self.none if wanted is None else wanted


@dataclass(frozen=True, slots=True)
class Conditional(Evaluated):
    then: Template
    otherwise: Template

    def _compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        scope.variables["result"] = None if value is MISSING else value
        return (self.then if self.expression.evaluate(scope.variables) else self.otherwise).compare(
            value, scope
        )

    def parts(self) -> Sequence[Template]:
        return self.then, self.otherwise


@dataclass(frozen=True, slots=True)
class Fields(Template):
    """An object whose named keys match."""

    fields: tuple[tuple[FieldPath, Template], ...]
    #: True where each path begins with an index, as in ``[0].name``.
    indexes: bool = False

    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        if type(value) is not (list if self.indexes else dict):
            inside = self._compare(MISSING, scope) if value is MISSING and scope.tracing else ()
            wanted = "a list" if self.indexes else "an object"
            return (Check("differs", wanted, value, self.location, inside=inside),)
        if not scope.tracing:
            return self._compare(value, scope)
        return [*self._holds(value, scope, whole=not (value or self.fields)), *self._compare(value, scope)]

    def _compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        checks: list[Check] = []
        for path, template in self.fields:
            steps, child = path.find(value)
            if found := template.compare(child, scope):
                checks += [check.under(steps) for check in found]
        return checks

    def parts(self) -> Sequence[Template]:
        return [template for _, template in self.fields]

    def pins(self, variables: Mapping[str, Any]) -> Iterator[Pin]:
        for path, template in self.fields:
            for chain, value in template.pins(variables):
                yield (path, *chain), value


@dataclass(frozen=True, slots=True)
class Keys(Template):
    """An object with no other keys than those allowed, and all of those that are required."""

    allowed: frozenset[str | int]
    required: tuple[str, ...] = ()
    #: Whether fields beside it already demand an object.
    beside_fields: bool = False

    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        if type(value) is not dict:
            return () if self.beside_fields else self._differs("an object", value)
        place, note = self.location, "no other keys are allowed here"
        extra = [
            Check("differs", "absent", v, place, (k,), note, aspect="key")
            for k, v in value.items()
            if k not in self.allowed
        ]
        lacking = [
            Check("differs", "present", MISSING, place, (k,), aspect="key")
            for k in self.required
            if k not in value
        ]
        return extra + lacking or self._holds(value, scope, whole=not value, aspect="keys")


@dataclass(frozen=True, slots=True)
class Length(Template):
    count: Count

    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        wanted = f"a length of {self.count}"
        if not isinstance(value, list | dict | str):
            return self._differs(wanted, value)
        if len(value) in self.count:
            return self._holds(value, scope, whole=not value, aspect="length")
        return (
            Check("differs", wanted, value, self.location, (), f"its length is {len(value)}", (), "length"),
        )


@dataclass(frozen=True, slots=True)
class FacetUrls(Template):
    """An event in which each facet names its own schema and the event's producer."""

    #: The names of the facets that need not.
    exceptions: frozenset[str]

    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        if type(value) is not dict or "run" not in value:
            return self._differs("an event", value)
        found = []
        for path in unusual_urls(value):
            if path[-2] not in self.exceptions:
                wanted = (
                    "the URL of this facet's own schema"
                    if path[-1] == "_schemaURL"
                    else "the event's producer"
                )
                actual = FieldPath(path).find(value)[1]
                found.append(Check("differs", wanted, actual, self.location, path, aspect="facet_urls"))
        return found or self._holds(value, scope, whole=False, aspect="facet_urls")


@dataclass(frozen=True, slots=True)
class Substring(Template):
    part: str

    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        if type(value) is str and self.part in value:
            return self._holds(value, scope)
        return self._differs(f"text that holds {as_json(self.part)}", value)


@dataclass(frozen=True, slots=True)
class Several(Template):
    """A template made of others."""

    items: tuple[Template, ...]

    def parts(self) -> Sequence[Template]:
        return self.items


@dataclass(frozen=True, slots=True)
class All(Several):
    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        return [check for item in self.items for check in item.compare(value, scope)]

    def pins(self, variables: Mapping[str, Any]) -> Iterator[Pin]:
        for item in self.items:
            yield from item.pins(variables)


@dataclass(frozen=True, slots=True)
class ListTemplate(Several):
    #: Whether the list may hold other items too.
    open: bool = False

    @property
    def _size(self) -> str:
        return f"a list of {'at least ' * self.open}{len(self.items)} item{'s' * (len(self.items) != 1)}"

    def _compare_in_any_order(self, value: list[Any], scope: Scope) -> Sequence[Check]:
        @cache
        def checks(item: int, index: int) -> list[Check]:
            return [check.under((index,)) for check in self.items[item].compare(value[index], scope)]

        def distance(item: int, index: int) -> int:
            return sum(check.outcome == "differs" for check in checks(item, index))

        wanted = [_wanted_names(item, scope) for item in self.items]
        pairing = ItemPairing(wanted, value)
        pairing.pair_fitting(lambda item, index: not distance(item, index), self.location)
        pairing.pair_by_name()
        paired, missing, extra = pairing.paired, pairing.missing, [] if self.open else pairing.extra
        found = [check for item, index in sorted(paired.items()) for check in checks(item, index)]
        if not missing and not extra:
            return [*self._holds(value, scope, whole=not value, aspect="items"), *found]
        note = missing_and_extra(
            [wanted[item].get(WHOLE, wanted[item]) for item in missing],
            [value[index] for index in extra],
            [value[index] for index in paired.values()],
        )
        free = pairing.extra
        if len(missing) > min(_NEAREST, len(free)) or len(missing) < len(extra):
            places = [(self.items[item].location, index) for item, index in paired.items()]
            return [Check("differs", self._size, value, self.location, (), note, (), "items", places), *found]
        for item in missing:
            free.remove(nearest := min(free[:_CANDIDATES], key=lambda index: distance(item, index)))
            found += [
                c._replace(note=c.note or f"{note}; this is the nearest item") for c in checks(item, nearest)
            ]
        return [*self._holds(value, scope, whole=False, aspect="items"), *found]


def _wanted_names(item: Template, scope: Scope) -> Names:
    if isinstance(item, All):
        return {key: value for part in item.items for key, value in _wanted_names(part, scope).items()}
    fields = item.fields if isinstance(item, Fields) else ()
    named = [(str(p.steps[0]), part) for p, part in fields if len(p.steps) == 1 and p.steps[0] in NAME_KEYS]
    return {
        key: value
        for key, part in (named if fields else [(WHOLE, item)])
        for chain, value in part.pins(scope.variables)
        if not chain and not isinstance(value, dict | list | tuple | set)
    }


@dataclass(frozen=True, slots=True)
class Ordered(ListTemplate):
    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        if type(value) is not list:
            return self._differs(self._size, value)
        if len(value) != len(self.items):
            return self._compare_in_any_order(value, scope)
        return [
            *self._holds(value, scope, whole=not value, aspect="items"),
            *(
                check.under((index,))
                for index, item in enumerate(self.items)
                for check in item.compare(value[index], scope)
            ),
        ]

    def pins(self, variables: Mapping[str, Any]) -> Iterator[Pin]:
        for index, item in enumerate(self.items):
            for chain, value in item.pins(variables):
                yield (FieldPath((index,)), *chain), value


@dataclass(frozen=True, slots=True)
class Unordered(ListTemplate):
    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        if type(value) is not list:
            return self._differs(self._size, value)
        return self._compare_in_any_order(value, scope)


@dataclass(frozen=True, slots=True)
class Wrapper(Template):
    template: Template

    def parts(self) -> Sequence[Template]:
        return (self.template,)


@dataclass(frozen=True, slots=True)
class Every(Wrapper):
    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        if not isinstance(value, list | dict) or not value:
            wanted = "a list or an object that is not empty"
            return (Check("differs", wanted, value, self.location, aspect="children"),)
        children = value.items() if isinstance(value, dict) else enumerate(value)
        found = [c.under((key,)) for key, child in children for c in self.template.compare(child, scope)]
        return [*self._holds(value, scope, whole=False, aspect="children"), *found]


@dataclass(frozen=True, slots=True)
class IfPresent(Wrapper):
    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        return () if value is MISSING or value == [] else self.template.compare(value, scope)
