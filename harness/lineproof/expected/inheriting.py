"""Combine the blocks that an entry inherits with ``extends`` and its own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence

from lineproof.expected.model import EVENT_TYPES, CheckSet, EventTemplate
from lineproof.expected.template.overriding import Overrides, Target, leaves


class Inheritance:
    """Most entries of a file replace the same fields, so each result is kept."""

    def __init__(self) -> None:
        self._targets: dict[int, tuple[EventTemplate, frozenset[Target]]] = {}
        self._pruned: dict[Hashable, list[EventTemplate]] = {}

    def blocks(self, checks: CheckSet) -> tuple[EventTemplate, ...]:
        blocks, later = list(checks.blocks), list(checks.blocks)
        for layer in reversed(checks.inherited):
            own = tuple((block.types, self._targets_of(block)) for block in later)
            for block in reversed(layer):
                if (id(block), own) not in self._pruned:
                    self._pruned[id(block), own] = _pruned(block, own)
                blocks[:0] = self._pruned[id(block), own]
            later += layer
        return tuple(blocks)

    def _targets_of(self, block: EventTemplate) -> frozenset[Target]:
        if id(block) not in self._targets:
            self._targets[id(block)] = block, frozenset(target for target, _ in leaves(block.template))
        return self._targets[id(block)][1]


def _pruned(
    block: EventTemplate, own: Sequence[tuple[frozenset[str] | None, frozenset[Target]]]
) -> list[EventTemplate]:
    """One block for each set of event types in which the same fields are replaced."""
    by_targets: dict[frozenset[Target], set[str]] = defaultdict(set)
    for kind in sorted(block.types or EVENT_TYPES):
        applying = (targets for types, targets in own if types is None or kind in types)
        by_targets[frozenset[Target]().union(*applying)].add(kind)
    return [
        EventTemplate(frozenset(types) if len(by_targets) > 1 else block.types, template, block.key, True)
        for targets, types in by_targets.items()
        if (template := Overrides(targets).pruned(block.template))
    ]
