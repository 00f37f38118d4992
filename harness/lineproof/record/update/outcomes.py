"""The outcomes of a file's checks, by the node that each check is written at."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any

from lineproof.expected.model import EventTemplate, RunExpectation, Subject
from lineproof.expected.nodes import Node, node_at
from lineproof.expected.template.paths import MISSING, FieldPath
from lineproof.expected.template.templates import Check, Scope
from lineproof.matching import RunPair, events
from lineproof.matching.context import MatchContext
from lineproof.model.findings import Finding, Location
from lineproof.model.runs import Event, Run
from lineproof.model.values import path_text
from lineproof.normalize import UnorderedItems, fingerprint
from lineproof.record.facts import FactReader
from lineproof.record.templates import Steps
from lineproof.record.update.versions import Target

# A check that is written under one of these is about the mapping that holds the keyword.
_KEYWORDS = frozenset({"$literal", "$keys", "$exact", "$length", "$unordered", "$facet_urls"})


@dataclass(frozen=True, eq=False)
class Occasion:
    """One event, and the variables that its templates see."""

    run: Run
    event: Event
    scope: Scope
    row: RunExpectation | None = None


@dataclass(frozen=True)
class NodeOutcome:
    """One node of the file, compared with one value of an event."""

    node: Node
    #: An aspect of a `Check`, or ``extra`` for the keys that ``$exact`` does not allow.
    aspect: str
    holds: bool
    occasion: Occasion
    steps: Steps
    reader: FactReader
    #: For ``items``: each item of the template that has an item of the event, and that item's index.
    paired: dict[Node, int] = field(default_factory=dict)
    block: EventTemplate | None = None

    @property
    def value(self) -> Any:
        return FieldPath(self.steps).find(self.occasion.event.data)[1]

    @cached_property
    def normalized(self) -> Any:
        if self.value is MISSING:
            return MISSING
        value: Any = self.reader.normalized_event(self.occasion.run, self.occasion.event)
        for step in self.steps:
            holder: Any = value.as_sent if isinstance(value, UnorderedItems) else value
            value = holder[step]
        return value


#: The outcomes of each node and aspect.
ByNode = dict[tuple[Node, str], list[NodeOutcome]]


def traced(
    context: MatchContext, row: RunExpectation, run: Run, only: Collection[Location] | None = None
) -> Iterator[tuple[Occasion, EventTemplate, Sequence[Check]]]:
    """All checks of a run, also those that hold. ``only`` are the places of the blocks that are wanted."""
    scope = context.scope(row.subject, run, row.variables)
    scope.tracing = True
    for event in run.events:
        occasion = Occasion(run, event, scope, row)
        for block in row.blocks:
            if event.type in (block.types or [event.type]) and (
                only is None or block.template.location in only
            ):
                yield occasion, block, context.compare(block.template, event, scope).checks


#: A file's context, its runs with their rows, and the reader of their facts.
Matched = tuple[MatchContext, Sequence[RunPair], FactReader]


def failing_nodes(
    files: Sequence[Matched], target: Target, waived: Iterable[Finding], also: Collection[Node] = ()
) -> ByNode:
    """All outcomes of each node that fails somewhere. For runs that fail, those of ``also`` too."""
    # To fix what a waiver or a known bug accepts would hide the bug.
    accepted = {(f.run_id, f.event_type, f.path) for f in waived if f.rule == "field-mismatch"}
    written = cache(partial(_written_at, target))
    failing = {
        found[0]
        for context, pairs, _ in files
        for _, checks in (
            *(compared for pair in pairs for compared in pair.compared),
            *events.compared(context),
        )
        for check in checks
        if check.outcome == "differs" and (found := written(check.location, check.aspect))
    }
    around = {outer for node in failing for outer in node.ancestors()}
    wanted = failing | {node for node in around if node.get("$every")}
    by_node: ByNode = defaultdict(list)
    for context, pairs, reader in files if failing else ():
        for occasion, block, checks, fails in _all_checks(context, pairs, around, bool(also)):
            for check in checks:
                found = written(check.location, check.aspect)
                if not found or not (found[0] in wanted or (fails and found[0] in also)):
                    continue
                holds = check.outcome != "differs"
                if holds or (occasion.run.run_id, occasion.event.type, path_text(check.path)) not in accepted:
                    steps = (
                        ()
                        if check.aspect == "facet_urls"
                        else check.path[: -1 if check.aspect == "key" else None]
                    )
                    paired = {node: index for place, index in check.paired if (node := node_at(place))}
                    by_node[found].append(NodeOutcome(*found, holds, occasion, steps, reader, paired, block))
    _lift_disagreements(by_node)
    # A mapping that one run lacks must stay for the runs that have it, in whichever aspect they match it.
    for (node, aspect), outcomes in list(by_node.items()):
        if aspect != "value" and (node, "value") in by_node:
            known = {(outcome.occasion, outcome.steps) for outcome in by_node[node, "value"]}
            others = (outcome for outcome in outcomes if (outcome.occasion, outcome.steps) not in known)
            by_node[node, "value"] += [replace(outcome, aspect="value", holds=True) for outcome in others]
    for outcomes in by_node.values():
        wrong = {(outcome.occasion, outcome.steps) for outcome in outcomes if not outcome.holds}
        outcomes[:] = [o for o in outcomes if not o.holds or (o.occasion, o.steps) not in wrong]
    return by_node


def _all_checks(
    context: MatchContext, pairs: Sequence[RunPair], around: Collection[Node], every_block: bool
) -> Iterator[tuple[Occasion, EventTemplate | None, Sequence[Check], bool]]:
    """Only blocks that fail for some run are compared again, or with ``every_block`` all of such a run."""
    places = {block.template.location for row in context.file.runs for block in row.blocks}
    needed = {place for place in places if (node := node_at(place)) and _block(node).resolved in around}
    # A block can also reach a node through an alias.
    aliases = any(node.kind == "alias" for place in places for node in _walk(place))
    for pair in pairs:
        if pair.expectation and pair.run:
            fails = pair.distance > len(pair.faults)
            for found in traced(
                context, pair.expectation, pair.run, None if aliases or (fails and every_block) else needed
            ):
                yield *found, fails
    if context.file.events:
        tracing = MatchContext(context.file, context.runs, context.ledger, context.scenario, tracing=True)
        runs = {id(event): run for run in tracing.runs for event in run.events}
        for event, checks in events.compared(tracing):
            run = runs[id(event)]
            yield Occasion(run, event, tracing.scope(Subject(run.job), run, {})), None, checks, False


def _block(node: Node) -> Node:
    """A block that holds only a keyword has that keyword's place."""
    return node.parent if node.parent and node.name.startswith("$") else node


def _walk(place: Location) -> Iterator[Node]:
    return node.walk() if (node := node_at(place)) else iter(())


def _written_at(target: Target, place: Location, aspect: str) -> tuple[Node, str] | None:
    """The node to change if a check fails, and what about it. None for what only a person writes."""
    node = node_at(place)
    if node is None or node.name == "$if" or any(outer.name == "$contains" for outer in node.ancestors()):
        return None
    if node.name == "$exact" and aspect != "value" and node.parent:
        return node.resolved if node.resolved.kind == "mapping" else node.parent, "extra"
    aspect = "keys" if aspect == "key" else aspect
    if node.parent and (node.name in _KEYWORDS or aspect == "children"):
        return node.parent, "value" if aspect == "children" else aspect
    return target.chosen(node), aspect


def _lift_disagreements(by_node: ByNode) -> None:
    """Where the values under one ``$every`` need different things of a node, the whole mapping fails."""
    for key, outcomes in list(by_node.items()):
        holder = next((outer.parent for outer in key[0].ancestors() if outer.name == "$every"), None)
        if holder is None or all(outcome.holds for outcome in outcomes):
            continue
        needs: dict[Occasion, set[bytes]] = defaultdict(set)
        for outcome in outcomes:
            needs[outcome.occasion].add(b"" if outcome.value is MISSING else fingerprint(outcome.normalized))
        split = {o.occasion for o in outcomes if not o.holds and len(needs[o.occasion]) > 1}
        by_node[key] = [outcome for outcome in outcomes if outcome.occasion not in split]
        whole = by_node[holder, "value"]
        whole[:] = [replace(o, holds=False) if o.occasion in split else o for o in whole]
