"""Compiled templates. Each compares itself with a value, and gives every difference as data."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from lineproof.expected.template.counts import ONE, Count
from lineproof.expected.template.evaluating import FROM_LEDGER, FROM_RUN, Expression
from lineproof.expected.template.helpers import same
from lineproof.expected.template.pairing import Demand, pair
from lineproof.expected.template.paths import MISSING, FieldPath
from lineproof.model.findings import Location
from lineproof.model.values import KeyPath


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

    def under(self, prefix: KeyPath) -> Check:
        outcome, expected, actual, location, path, note, inside = self
        return Check(outcome, expected, actual, location, prefix + path, note, inside)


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

    def _holds(self, value: Any, scope: Scope, *, whole: bool = True) -> Sequence[Check]:
        return (Check("holds" if whole else "shape", "", value, self.location),) if scope.tracing else ()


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
        return self._holds(value, scope) if same(value, wanted) else self._differs(as_json(wanted), value)

    def pins(self, variables: Mapping[str, Any]) -> Iterator[Pin]:
        if self.expression.names <= variables.keys() - FROM_RUN:
            try:
                wanted = self.expression.evaluate(variables)
            except _EVALUATION_ERRORS:
                return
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
        return self._compare(value, scope) if self.fields else self._holds(value, scope, whole=not value)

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
            Check("differs", "absent", v, place, (k,), note)
            for k, v in value.items()
            if k not in self.allowed
        ]
        lacking = [Check("differs", "present", MISSING, place, (k,)) for k in self.required if k not in value]
        return extra + lacking or self._holds(value, scope, whole=not value)


@dataclass(frozen=True, slots=True)
class Length(Template):
    count: Count

    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        sized = isinstance(value, list | dict | str)
        if sized and len(value) in self.count:
            return self._holds(value, scope, whole=not value)
        return self._differs(
            f"a length of {self.count}", value, f"its length is {len(value)}" if sized else None
        )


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

    def _wrong_size(self, value: Any, least: str = "") -> Sequence[Check]:
        wanted = f"a list of {least}{len(self.items)} item{'' if len(self.items) == 1 else 's'}"
        return self._differs(wanted, value, f"it has {len(value)}" if type(value) is list else None)


@dataclass(frozen=True, slots=True)
class All(Several):
    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        return [check for item in self.items for check in item.compare(value, scope)]

    def pins(self, variables: Mapping[str, Any]) -> Iterator[Pin]:
        for item in self.items:
            yield from item.pins(variables)


@dataclass(frozen=True, slots=True)
class Ordered(Several):
    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        if type(value) is not list or len(value) != len(self.items):
            return self._wrong_size(value)
        if not value:
            return self._holds(value, scope)
        return [
            check.under((index,))
            for index, item in enumerate(self.items)
            for check in item.compare(value[index], scope)
        ]

    def pins(self, variables: Mapping[str, Any]) -> Iterator[Pin]:
        for index, item in enumerate(self.items):
            for chain, value in item.pins(variables):
                yield (FieldPath((index,)), *chain), value


@dataclass(frozen=True, slots=True)
class Unordered(Several):
    #: Whether the list may hold other items too.
    open: bool = False

    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        if type(value) is not list or (
            len(value) < len(self.items) if self.open else len(value) != len(self.items)
        ):
            return self._wrong_size(value, "at least " if self.open else "")
        indexes = range(len(value))

        def checks(item: int, index: int) -> list[Check]:
            return [check.under((index,)) for check in self.items[item].compare(value[index], scope)]

        demands = [Demand(ONE, indexes, item.location) for item in self.items]
        owners = pair(demands, lambda item, index: passes(checks(item, index)))
        found = [check for index, item in owners.items() for check in checks(item, index)]
        free = [index for index in indexes if index not in owners]
        for item in sorted(set(range(len(self.items))) - set(owners.values())):
            distances = {index: sum(c.outcome == "differs" for c in checks(item, index)) for index in free}
            free.remove(nearest := min(free, key=distances.__getitem__))
            note = "no item of the list matches; this is the nearest"
            found += [check._replace(note=check.note or note) for check in checks(item, nearest)]
        return found if value else self._holds(value, scope)


@dataclass(frozen=True, slots=True)
class Wrapper(Template):
    template: Template

    def parts(self) -> Sequence[Template]:
        return (self.template,)


@dataclass(frozen=True, slots=True)
class Every(Wrapper):
    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        if not isinstance(value, list | dict) or not value:
            return self._differs("a list or an object that is not empty", value)
        children = value.items() if isinstance(value, dict) else enumerate(value)
        return [
            check.under((key,)) for key, child in children for check in self.template.compare(child, scope)
        ]


@dataclass(frozen=True, slots=True)
class IfPresent(Wrapper):
    def compare(self, value: Any, scope: Scope) -> Sequence[Check]:
        return () if value is MISSING or value == [] else self.template.compare(value, scope)
