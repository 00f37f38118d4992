"""Changing one place of a file so that it holds again."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from lineproof.expected.template.expressions import is_expression
from lineproof.expected.template.paths import MISSING
from lineproof.normalize import Unordered, fingerprint
from lineproof.record.templates import Writer, is_recorded, quoted, spell
from lineproof.record.update.editing import OLD, Editor
from lineproof.record.update.source import Spot
from lineproof.record.update.versions import Reach
from lineproof.record.update.walking import Visit

# What a condition may go by, the most telling first.
_TRAITS = ("task", "job", "event_type", "iteration", "map_index", "try", "ends", "trajectory", "clear_number")
_GUARDS = ("$if", "$when", "$optional")
_CHOSEN = ("$contains", "$optional")


def is_handwritten(spot: Spot) -> bool:
    """Whether there is a matcher here that ``record`` does not write, and so must not take away."""
    return any(
        (inner.name in _CHOSEN and inner.key and inner is not spot)
        or (inner.name == "$length" and isinstance(inner.data(), str))
        or (
            inner.name != "$if"
            and is_expression(text := inner.resolved.text)
            and not is_recorded(text)
            and not re.fullmatch(r"\{\{ \w+ \}\}", text)
        )
        for inner in spot.walk()
    )


@dataclass(frozen=True, slots=True)
class Mender:
    editor: Editor
    reach: Reach
    writer: Writer

    def mend(self, visits: Sequence[Visit]) -> None:
        """``visits`` are all those of one place and one aspect of it; some do not hold."""
        failing = [visit for visit in visits if not visit.holds]
        spot, aspect = failing[0].spot, failing[0].aspect
        owned = all(visit.here.owned for visit in visits)
        # Each new key is named as absent. The next pass then finds what it should hold, and for whom.
        new_keys = self._new_keys(spot, failing) if aspect in ("keys", "extra") else {}
        for name in new_keys:
            self.reach.put(self.editor, spot, name, None, owned=owned)
        if aspect == "extra":
            return
        judged = spot.own(f"${aspect}") if aspect in ("keys", "length") else spot
        wanted: dict[bytes, tuple[Any, list[Visit]]] = {}
        for visit in failing:
            template = self._wanted(visit)
            wanted.setdefault(fingerprint(template), (template, []))[1].append(visit)
        groups = list(wanted.values())
        unanimous = len(groups) == 1 and len(failing) == len(visits)
        if judged is None:
            return
        if unanimous and owned and aspect == "items" and self._relist(failing[0]):
            return
        if owned and is_handwritten(judged):
            return
        if unanimous:
            self._change(judged, groups[0][0], owned)
            return
        holding = [visit for visit in visits if visit.holds]
        if judged is spot:
            if (chain := _chain(groups, holding, OLD)) is not None:
                self.reach.assign(self.editor, spot, chain, owned=owned)
            return
        # A keyword takes no condition, but an object that holds only the keyword does.
        old = {judged.name: judged.data()}
        beside = new_keys if len(spot.children) == 1 else {}
        chain = _chain([({judged.name: value, **beside}, who) for value, who in groups], holding, old)
        if chain is not None and len(spot.children) == 1:
            self.reach.assign(self.editor, spot, chain, owned=owned)
        elif chain is not None and not spot.own("$all"):
            self.editor.remove(judged)
            self.editor.set(spot, "$all", [self.reach.instead_of(chain, old, owned=owned)])

    def _wanted(self, visit: Visit) -> Any:
        here = visit.here
        if visit.aspect == "keys":
            return sorted(here.value)
        if visit.aspect == "length":
            return len(here.value)
        return None if here.value is MISSING else self.writer.template(here.steadied, here.steps)

    def _change(self, spot: Spot, template: Any, owned: bool) -> None:
        holder = spot.parent
        removable = holder and spot.key and spot.name[:1] != "$" and not any(map(holder.own, _GUARDS))
        if template is None and owned and removable:
            self.editor.remove(spot)
        else:
            self.reach.assign(self.editor, spot, template, owned=owned)

    def _new_keys(self, spot: Spot, failing: Sequence[Visit]) -> dict[str, None]:
        listed = self.reach.resolved(keys) if (keys := spot.own("$keys")) else ()
        named = [name for name, inner in spot.members().items() if self.reach.resolved(inner) is not MISSING]
        return {
            spell([key]): None
            for visit in failing
            for key in visit.here.value
            if key not in listed and not self.writer.is_secret(key)
            if not any(re.match(rf"{re.escape(spell([key]))}($|[.\[])", name) for name in named)
        }

    def _relist(self, visit: Visit) -> bool:
        """Add and remove a list's items, keeping those that have an item of the event."""
        items, here = visit.spot.own("$unordered") or visit.spot, visit.here
        gone = [item for item in items.children if item not in visit.paired]
        if items.kind != "list" or not visit.paired or any(map(is_handwritten, gone)):
            return False
        if any(item.own("$when") for item in gone):
            return False
        if items is visit.spot and isinstance(here.steadied, Unordered) and not self.writer.flat:
            self.editor.replace(items, {"$unordered": OLD})
            return True
        for item in gone:
            self.editor.remove(item)
        by_index = {index: item for item, index in visit.paired.items()}
        for index, value in enumerate(here.value):
            if index not in by_index:
                place = here.at((index,), value)
                later = min((i for i in by_index if i > index), default=None) if items is visit.spot else None
                before = None if later is None else by_index[later]
                self.editor.insert(items, self.writer.template(place.steadied, place.steps), before=before)
        return True


def _chain(groups: list[tuple[Any, list[Visit]]], holding: list[Visit], old: Any) -> Any:
    """Conditions that give each group its value and the rest the old one, if any can."""
    groups = sorted(groups, key=lambda group: len(group[1]))
    chain, rest = (old, holding) if holding else groups.pop()
    for value, visits in reversed(groups):
        if (condition := _telling(visits, rest)) is None:
            return None
        chain, rest = {"$if": f"{{{{ {condition} }}}}", "$value": value, "$else": chain}, rest + visits
    return chain


def _traits(visit: Visit) -> dict[str, Any]:
    occasion = visit.here.occasion
    return {
        **{name: occasion.scope.variables.get(name) for name in _TRAITS},
        "event_type": occasion.event.type,
    }


def _telling(these: list[Visit], others: list[Visit]) -> str | None:
    """The simplest expression that is true of these events and of none of the others."""
    inside, outside = ({tuple(_traits(visit).values()) for visit in visits} for visits in (these, others))
    if inside & outside:
        return None
    for size in range(1, len(_TRAITS) + 1):
        for chosen in combinations(range(len(_TRAITS)), size):
            ours, theirs = ({tuple(row[i] for i in chosen) for row in rows} for rows in (inside, outside))
            if not ours & theirs:
                return _expression([_TRAITS[i] for i in chosen], ours)
    return None


def _expression(names: list[str], rows: set[tuple[Any, ...]]) -> str:
    def literal(value: Any) -> str:
        return quoted(value) if isinstance(value, str) else str(value).lower()

    by_rest: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for first, *rest in sorted(tuple(map(literal, row)) for row in rows):
        by_rest[tuple(rest)].append(first)
    terms = []
    for others, firsts in by_rest.items():
        head = f"{names[0]} == {firsts[0]}" if len(firsts) == 1 else f"{names[0]} in [{', '.join(firsts)}]"
        terms.append(" and ".join([head, *map("{} == {}".format, names[1:], others)]))
    return " or ".join(terms)
