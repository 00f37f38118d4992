"""Holding a template, where it is written, against an event: which places hold, and what the others need."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from lineproof.expected.document import placed
from lineproof.expected.template.compiling import compile_template
from lineproof.expected.template.counts import ONE
from lineproof.expected.template.expressions import compile_expression
from lineproof.expected.template.pairing import Demand, pair
from lineproof.expected.template.paths import MISSING, FieldPath, parse_path
from lineproof.expected.template.templates import Scope, Template, passes
from lineproof.matching.context import Judge
from lineproof.model.findings import Finding
from lineproof.model.runs import Event, Run
from lineproof.model.values import path_text
from lineproof.normalize import Unordered, fingerprint
from lineproof.record.facts import FactReader
from lineproof.record.templates import Steps
from lineproof.record.update.source import Spot
from lineproof.record.update.versions import NOWHERE, Reach

_WHOLE = ("$literal", "$contains")


@dataclass(frozen=True, slots=True, eq=False)
class Occasion:
    """One event, and the variables that its templates see."""

    run: Run
    event: Event
    scope: Scope


@dataclass(frozen=True, slots=True)
class Here:
    """A place in an event: its value, and the same value steadied."""

    occasion: Occasion
    steps: Steps
    value: Any
    steadied: Any
    #: Whether only the versions at hand read the template for it.
    owned: bool

    def at(self, steps: Steps, value: Any) -> Here:
        steadied = self.steadied
        for step in steps if value is not MISSING else ():
            holder: Any = steadied.as_sent if isinstance(steadied, Unordered) else steadied
            steadied = holder[step]
        steadied = MISSING if value is MISSING else steadied
        return Here(self.occasion, self.steps + steps, value, steadied, self.owned)


@dataclass(frozen=True, slots=True)
class Visit:
    """One place of the file, met at one place of an event."""

    spot: Spot
    here: Here
    holds: bool
    #: What is judged: the whole ``value``, or an object's ``keys``, ``length`` or ``extra`` keys.
    aspect: Literal["value", "keys", "length", "extra", "items"] = "value"
    #: For ``items``: each item of the template that has an item of the event, and that item's index.
    paired: dict[Spot, int] = field(default_factory=dict)


class Walker:
    def __init__(self, reach: Reach, judge: Judge) -> None:
        self._reach = reach
        self._judge = judge
        self._templates: dict[tuple[Spot, str], Template] = {}
        self._members: dict[Spot, dict[str, Spot]] = {}
        self._holding: dict[Spot, bool] = {}

    def walk(self, spot: Spot, here: Here) -> Iterator[Visit]:
        if spot.resolved.kind == "mapping":
            yield from self._mapping(spot.resolved, here)
        elif spot.resolved.kind == "list":
            yield from self._list(spot.resolved, spot.resolved, here, ordered=True)
        else:
            yield Visit(spot.resolved, here, self._passes(spot.resolved, here))

    def fits(self, spot: Spot, here: Here) -> bool:
        return all(visit.holds for visit in self.walk(spot, here))

    def _passes(self, spot: Spot, here: Here, keyword: str = "$value") -> bool:
        if (spot, keyword) not in self._templates:
            data = self._reach.resolved(spot)
            none = None if spot.parent and spot.parent.kind == "list" else MISSING
            written = {"$all": []} if data is MISSING else {keyword: data}
            self._templates[spot, keyword] = compile_template(placed(written, NOWHERE), NOWHERE, none)
        checks = self._templates[spot, keyword].compare(here.value, here.occasion.scope)
        if checks and (emitted := self._judge.emitted):
            checks = emitted.excuse([check.under(here.steps) for check in checks], here.occasion.event.data)
        return passes(checks)

    def _mapping(self, spot: Spot, here: Here) -> Iterator[Visit]:
        members = self._members.get(spot) or self._members.setdefault(spot, spot.members())
        if cases := members.get("$cases"):
            if case := self._reach.case(cases):
                yield from self.walk(case, here)
            return
        if when := members.get("$when"):
            if when not in self._holding:
                self._holding[when] = self._reach.holds(when)
            if not self._holding[when]:
                return
            here = replace(here, owned=here.owned or self._reach.owns(when))
        if "$optional" in members and (here.value is MISSING or here.value == []):
            return
        if (condition := members.get("$if")) and not self._is_met(condition, here):
            otherwise = members.get("$else")
            yield from self.walk(otherwise, here) if otherwise else [Visit(spot, here, here.value is MISSING)]
        elif any(keyword in members for keyword in _WHOLE) or not self._has_the_shape(members, here.value):
            yield Visit(spot, here, self._passes(spot, here))
        else:
            yield from self._parts(spot, members, here)

    def _is_met(self, condition: Spot, here: Here) -> bool:
        variables = {**here.occasion.scope.variables, "result": None if here.value is MISSING else here.value}
        try:
            return bool(compile_expression(condition.resolved.text, NOWHERE).evaluate(variables))
        except Exception:  # the matcher reports it
            return True

    @staticmethod
    def _has_the_shape(members: dict[str, Spot], value: Any) -> bool:
        fields = [name for name in members if not name.startswith("$")]
        if "$unordered" in members or (
            fields and all(name[:1] + name[1:2].strip("0123456789") == "[" for name in fields)
        ):
            return isinstance(value, list)
        if fields or not members or members.keys() & {"$keys", "$exact"}:
            return isinstance(value, dict) and bool(value or "$every" not in members)
        if "$every" in members:
            return isinstance(value, list | dict) and bool(value)
        return "$length" not in members or isinstance(value, list | dict | str)

    def _parts(self, spot: Spot, members: dict[str, Spot], here: Here) -> Iterator[Visit]:
        exact = members.get("$exact")
        holder = exact.resolved if exact and exact.resolved.kind == "mapping" else spot
        fields = {name: v for name, v in holder.members().items() if not name.startswith("$")}
        paths = {name: FieldPath((name,)) if self._judge.file.flat else parse_path(name) for name in fields}
        if every := members.get("$every"):
            keys = list(here.value) if isinstance(here.value, dict) else range(len(here.value))
            visits = [visit for key in keys for visit in self.walk(every, here.at((key,), here.value[key]))]
            if _disagree(visits):
                yield Visit(spot, here, False)
                return
            yield from visits
        if inner := members.get("$value"):
            yield from self.walk(inner, here)
        for inner in members["$all"].resolved.children if "$all" in members else ():
            yield from self.walk(inner, here)
        if items := members.get("$unordered"):
            yield from self._list(items.resolved, spot, here, ordered=False)
        if "$keys" in members:
            yield Visit(spot, here, self._passes(members["$keys"], here, "$keys"), "keys")
        if "$length" in members:
            yield Visit(spot, here, self._passes(members["$length"], here, "$length"), "length")
        if exact:
            allowed = {
                key
                for name, path in paths.items()
                if self._reach.holds(fields[name].members().get("$when"))
                for key in path.first_keys()
            }
            yield Visit(holder, here, allowed >= here.value.keys(), "extra")
        for name, inner in fields.items():
            yield from self.walk(inner, here.at(*paths[name].find(here.value)))

    def _list(self, items: Spot, whole: Spot, here: Here, *, ordered: bool) -> Iterator[Visit]:
        children = [child for child in items.children if self._reach.holds(child.members().get("$when"))]
        if not isinstance(here.value, list) or items.kind != "list":
            yield Visit(whole, here, self._passes(whole, here))
            return
        places = [here.at((index,), item) for index, item in enumerate(here.value)]
        if ordered and len(children) == len(places):
            paired = dict(zip(children, range(len(places)), strict=True))
        else:
            paired = self.pair_up(children, places)
        complete = len(paired) == len(children) == len(places)
        yield Visit(whole, here, complete, "items", paired)
        if complete:
            for child, index in paired.items():
                yield from self.walk(child, places[index])

    def pair_up(self, spots: Sequence[Spot], places: Sequence[Here]) -> dict[Spot, int]:
        """Each with what it fits; then with what has their name; then, if as many remain, in order."""
        demands = [Demand(ONE, range(len(places)), NOWHERE) for _ in spots]
        owners = pair(demands, lambda spot, place: self.fits(spots[spot], places[place]))
        paired = {spots[spot]: place for place, spot in owners.items()}
        free = [index for index in range(len(places)) if index not in owners]
        for spot in spots:
            name = None if spot in paired else spot.members().get("name")
            named = (i for i in free if isinstance(places[i].value, dict) and "name" in places[i].value)
            for index in named if name else ():
                if name and self.fits(name, places[index].at(("name",), places[index].value["name"])):
                    paired[spot] = index
                    free.remove(index)
                    break
        left = [spot for spot in spots if spot not in paired]
        return paired | dict(zip(left, free, strict=True)) if len(left) == len(free) else paired


def _disagree(visits: list[Visit]) -> bool:
    """Whether the values that ``$every`` checks with one place would need different things of it."""
    failing = {visit.spot for visit in visits if not visit.holds}
    needs: dict[Spot, bytes] = {}
    for visit in visits:
        if visit.spot in failing:
            need = b"" if visit.here.steadied is MISSING else fingerprint(visit.here.steadied)
            if needs.setdefault(visit.spot, need) != need:
                return True
    return False


def events_of(run: Run, scope: Scope, reader: FactReader, reach: Reach) -> Iterator[Here]:
    for event, steadied in zip(run.events, reader.steadied(run), strict=True):
        own = Scope({**scope.variables, "event": event.data, "event_type": event.type})
        yield Here(Occasion(run, event, own), (), event.data, steadied, reach.condition is None)


class Accepted:
    """The differences that a file's waivers and known bugs accept. To mend one would hide the bug."""

    def __init__(self, waived: Iterable[Finding]) -> None:
        self._paths: dict[tuple[str | None, str | None], list[str]] = defaultdict(list)
        for finding in waived:
            if finding.rule == "field-mismatch":
                self._paths[finding.run_id, finding.event_type].append(finding.path or "")

    def covers(self, visit: Visit) -> bool:
        occasion, own = visit.here.occasion, path_text(visit.here.steps)
        paths = self._paths.get((occasion.run.run_id, occasion.event.type), ())
        return any(f"{path}.".startswith((f"{own}.", f"{own}[")) for path in paths)
