"""Change one node of a file so that it holds again."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from lineproof.expected.document import plain
from lineproof.expected.nodes import Node
from lineproof.expected.template.expressions import is_expression
from lineproof.expected.template.paths import MISSING
from lineproof.normalize import UnorderedItems, fingerprint
from lineproof.normalize.facets import STANDARD_FACETS, unusual_urls
from lineproof.normalize.text import quoted
from lineproof.record.templates import Writer, is_recorded, key_text
from lineproof.record.update.editing import Editor
from lineproof.record.update.outcomes import NodeOutcome
from lineproof.record.update.versions import Target

# What a condition may go by, the most useful first.
_TRAITS = ("task", "job", "event_type", "iteration", "map_index", "try", "ends", "trajectory", "clear_number")
_GUARDS = ("$if", "$when", "$optional")
_CHOSEN = ("$contains", "$optional")


def is_handwritten(node: Node) -> bool:
    """Whether there is a matcher here that ``record`` does not write, and so must not take away."""
    return any(
        (inner.name in _CHOSEN and inner.key and inner is not node)
        or (inner.name == "$length" and isinstance(inner.value, str))
        or (
            inner.name != "$if"
            and is_expression(text := inner.resolved.text)
            and not is_recorded(text)
            and not re.fullmatch(r"\{\{ \w+ \}\}", text)
        )
        for inner in node.walk()
    )


@dataclass(frozen=True, slots=True)
class ValueFixer:
    editor: Editor
    target: Target
    writer: Writer
    #: Whether an absent field is written as null, since removing its check would bring back an inherited one.
    inherits: bool = False
    #: What a new condition may depend on.
    traits: tuple[str, ...] = _TRAITS

    def agree(self, outcomes: Sequence[NodeOutcome]) -> bool:
        """Whether a node needs the same in all events of a type, whichever run they are of."""
        needs: dict[str | None, set[bytes | None]] = defaultdict(set)
        for outcome in outcomes:
            needs[outcome.occasion.event.type].add(
                None if outcome.holds else fingerprint(self._wanted(outcome))
            )
        return all(len(of_type) == 1 for of_type in needs.values()) and not all(o.holds for o in outcomes)

    def fix(self, outcomes: Sequence[NodeOutcome]) -> None:
        """``outcomes`` are all those of one place and one aspect of it; some do not hold."""
        failing = [outcome for outcome in outcomes if not outcome.holds]
        node, aspect = failing[0].node, failing[0].aspect
        owned = self.target.owns_node(node)
        # Each new key is named as absent. The next pass then finds what it should hold, and for whom.
        new_keys = self._new_keys(node, failing) if aspect in ("keys", "extra") else {}
        for name in new_keys:
            self.target.put(self.editor, node, name, None, owned=owned)
        if aspect == "extra":
            return
        checked = node.own(f"${aspect}") if aspect in ("keys", "length", "facet_urls") else node
        wanted: dict[bytes, tuple[Any, list[NodeOutcome]]] = {}
        for outcome in failing:
            template = self._wanted(outcome)
            wanted.setdefault(fingerprint(template), (template, []))[1].append(outcome)
        groups = list(wanted.values())
        unanimous = len(groups) == 1 and len(failing) == len(outcomes)
        if checked is None:
            return
        if aspect == "facet_urls":
            self._except_new_facets(checked, failing, owned)
            return
        if unanimous and owned and aspect == "items" and self._relist(failing[0]):
            return
        if owned and is_handwritten(checked):
            return
        if unanimous:
            self._change(checked, groups[0][0], owned)
            return
        holding = [outcome for outcome in outcomes if outcome.holds]
        if checked is node:
            if (chain := _chain(groups, holding, node, self.traits)) is not None:
                self.target.assign(self.editor, node, chain, owned=owned)
            return
        # A keyword takes no condition, but an object that holds only the keyword does.
        old = {checked.name: plain(checked.value)}
        beside = new_keys if len(node.children) == 1 else {}
        chain = _chain(
            [({checked.name: value, **beside}, who) for value, who in groups], holding, old, self.traits
        )
        if chain is not None and len(node.children) == 1:
            self.target.assign(self.editor, node, chain, owned=owned)
        elif chain is not None and not node.own("$all"):
            self.editor.remove(checked)
            self.editor.set(node, "$all", [self.target.instead_of(chain, old, owned=owned)])

    def _wanted(self, outcome: NodeOutcome) -> Any:
        if outcome.aspect in ("keys", "extra"):
            return sorted(outcome.value)
        if outcome.aspect == "length":
            return len(outcome.value)
        if outcome.aspect == "facet_urls":
            return sorted({path[-2] for path in unusual_urls(outcome.value)})
        return None if outcome.value is MISSING else self.writer.template(outcome.normalized, outcome.steps)

    def _except_new_facets(self, node: Node, failing: Sequence[NodeOutcome], owned: bool) -> None:
        """A standard facet must have the usual URLs, so one that loses them is left to a person."""
        known = self.target.resolved(node)
        names = {name for outcome in failing for name in self._wanted(outcome)}
        listed = set(known["except"] if isinstance(known, dict) else ())
        if self.target.condition or STANDARD_FACETS.isdisjoint(names - listed):
            self.target.assign(self.editor, node, {"except": sorted(names | listed)}, owned=owned)

    def _change(self, node: Node, template: Any, owned: bool) -> None:
        holder = node.parent
        removable = holder and node.key and node.name[:1] != "$" and not any(map(holder.own, _GUARDS))
        if template is None and owned and removable and not self.inherits:
            self.editor.remove(node)
        else:
            self.target.assign(self.editor, node, template, owned=owned)

    def _new_keys(self, node: Node, failing: Sequence[NodeOutcome]) -> dict[str, None]:
        listed = self.target.resolved(keys) if (keys := node.own("$keys")) else ()
        named = [name for name, inner in node.members().items() if self.target.resolved(inner) is not MISSING]
        return {
            key_text([key]): None
            for outcome in failing
            for key in outcome.value
            if key not in listed and not self.writer.is_secret(key)
            if not any(re.match(rf"{re.escape(key_text([key]))}($|[.\[])", name) for name in named)
        }

    def _relist(self, outcome: NodeOutcome) -> bool:
        """Add and remove a list's items, keeping those that have an item of the event."""
        items, normalized = outcome.node.own("$unordered") or outcome.node, outcome.normalized
        gone = [item for item in items.children if item not in outcome.paired]
        if items.kind != "list" or not outcome.paired or any(map(is_handwritten, gone)):
            return False
        if any(item.own("$when") for item in gone):
            return False
        if items is outcome.node and isinstance(normalized, UnorderedItems) and not self.writer.flat:
            self.editor.replace(items, {"$unordered": items})
            return True
        for item in gone:
            self.editor.remove(item)
        by_index = {index: item for item, index in outcome.paired.items()}
        before = None
        added = []
        for index, value in reversed(list(enumerate(getattr(normalized, "as_sent", normalized)))):
            if index in by_index:
                before = by_index[index] if items is outcome.node else None
            else:
                added.append((self.writer.template(value, (*outcome.steps, index)), before))
        for template, before in reversed(added):
            self.editor.insert(items, template, before=before)
        return True


def _chain(
    groups: list[tuple[Any, list[NodeOutcome]]], holding: list[NodeOutcome], old: Any, traits: tuple[str, ...]
) -> Any:
    """Conditions that give each group its value and the rest the old one, if any can."""
    groups = sorted(groups, key=lambda group: len(group[1]))
    chain, rest = (old, holding) if holding else groups.pop()
    for value, outcomes in reversed(groups):
        if (condition := _condition(outcomes, rest, traits)) is None:
            return None
        chain, rest = {"$if": f"{{{{ {condition} }}}}", "$value": value, "$else": chain}, rest + outcomes
    return chain


def _values(outcome: NodeOutcome, traits: tuple[str, ...]) -> tuple[Any, ...]:
    event, variables = outcome.occasion.event, outcome.occasion.scope.variables
    return tuple(event.type if name == "event_type" else variables.get(name) for name in traits)


def _condition(these: list[NodeOutcome], others: list[NodeOutcome], traits: tuple[str, ...]) -> str | None:
    """The simplest expression that is true of these events and of none of the others."""
    inside, outside = ({_values(outcome, traits) for outcome in outcomes} for outcomes in (these, others))
    if inside & outside:
        return None
    for size in range(1, len(traits) + 1):
        for chosen in combinations(range(len(traits)), size):
            ours, theirs = ({tuple(row[i] for i in chosen) for row in rows} for rows in (inside, outside))
            if not ours & theirs:
                return _expression([traits[i] for i in chosen], ours)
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
