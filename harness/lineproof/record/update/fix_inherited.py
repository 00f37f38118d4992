"""Give an entry its own copy of an inherited check that fails for it. ``_shared.yaml`` stays as it is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from lineproof.expected.document import plain
from lineproof.expected.model import BLOCKS, EventTemplate
from lineproof.expected.nodes import Node, node_at
from lineproof.expected.template.expressions import is_expression
from lineproof.expected.template.helpers import same
from lineproof.expected.template.overriding import leaves
from lineproof.expected.template.paths import FieldPath
from lineproof.expected.template.templates import Template
from lineproof.matching import RunPair
from lineproof.record.inheriting import absent_part
from lineproof.record.templates import Steps, key_text
from lineproof.record.update.editing import Editor
from lineproof.record.update.entries import Entries
from lineproof.record.update.outcomes import NodeOutcome
from lineproof.record.yaml_writer import Block


def add_check(editor: Editor, block: Node, key: str, template: Any) -> None:
    """Add a check to a block, beside any that it has under the same key."""
    if (known := block.own(key)) is None:
        editor.set(block, key, template)
    elif known.kind == "mapping" and isinstance(template, dict):
        if template.keys().isdisjoint({"$when", "$cases", *known.value}) and "$cases" not in known.value:
            for name, inner in template.items():
                editor.set(known, name, inner)
        elif (parts := known.own("$all")) and parts.kind == "list":
            if template not in plain(parts.value):
                editor.insert(parts, template)
        elif plain(known.value) != template:
            editor.replace(known, {"$all": [known, template]})


def copy_failing(entries: Entries, pairs: Iterable[RunPair], failing: Iterable[NodeOutcome]) -> None:
    """The next pass then changes the copy, for only those runs that need it."""
    events: dict[Node, list[Any]] = defaultdict(list)
    for pair in pairs:
        if pair.run and pair.expectation and (line := entries.line_of(pair.expectation)):
            events[line.entry] += pair.run.events
    # For each block's name and each check: the entries that need it.
    needed: dict[tuple[str, Steps, Node | None], dict[Node, None]] = defaultdict(dict)
    direct: dict[Node | None, dict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
    known: dict[tuple[int, Steps, str], list[tuple[Steps, Node]]] = {}
    for outcome in failing:
        block, row = outcome.block, outcome.occasion.row
        if not (block and block.inherited and row and (line := entries.line_of(row))):
            continue
        types = BLOCKS[block.key]
        compared = [event.data for event in events[line.entry] if types is None or event.type in types]
        if (absent := absent_part(outcome.steps, compared)) is not None:
            needed[block.key, absent, None][line.entry] = None
            continue
        if (template := _new_value(outcome, compared)) is not None:
            direct[line.entry][block.key][key_text(outcome.steps)] = template
        if (key := (id(block), outcome.steps, outcome.aspect)) not in known:
            known[key] = _checks_at(block, outcome)
        for path, node in known[key]:
            needed[block.key, path, node][line.entry] = None

    tasks = {line.entry for line in entries.lines if any(row.subject.task for row in line.expectations)}
    added: dict[Node | None, dict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(Block))
    for (name, path, source), users in needed.items():
        for holder in [entries.top.get("all_tasks")] if len(tasks) > 1 and users.keys() == tasks else users:
            checks = added[holder][name]
            if source is None:
                checks[key_text(path)] = None
            elif source.name.startswith("$") and source.name not in ("$value", "$else"):
                keyword = {source.name: plain(source.value)}
                checks.update(
                    {key_text(path): {**checks.get(key_text(path), {}), **keyword}} if path else keyword
                )
            else:
                copy = plain(source.value)
                is_literal = not is_expression(copy) and not isinstance(copy, dict | list)
                checks[key_text(path)] = (
                    direct[holder][name].get(key_text(path), copy) if is_literal else copy
                )
    for holder, blocks in added.items():
        for checks in blocks.values():
            checks.update({text: entries.target.only_here(template) for text, template in checks.items()})
        if holder is None:
            entries.editor.set(entries.editor.root, "all_tasks", Block(blocks))
        for name, checks in blocks.items() if holder else ():
            assert holder is not None
            if (own := holder.own(name)) is None:
                entries.editor.set(holder, name, checks)
            elif own.kind == "mapping":
                for text, template in checks.items():
                    add_check(entries.editor, own, text, template)


def _new_value(outcome: NodeOutcome, events: list[dict[str, Any]]) -> Any:
    """A plain value that all these events have in place of the inherited one. It spares a pass."""
    value, path = outcome.value, FieldPath(outcome.steps)
    if not isinstance(value, str | int | float) or not all(same(path.find(e)[1], value) for e in events):
        return None
    return outcome.reader.writer.template(outcome.normalized, outcome.steps)


def _checks_at(block: EventTemplate, outcome: NodeOutcome) -> list[tuple[Steps, Node]]:
    """The smallest checks of a block that an outcome is of, or that lie in the object it found missing."""
    failing = set(outcome.node.ancestors())
    aspects = ("value", "keys" if outcome.aspect == "extra" else outcome.aspect)

    def involved(template: Template, aspect: str) -> Node | None:
        node = node_at(template.location)
        inside = node and outcome.aspect == "value" and outcome.node in node.ancestors()
        keyword = node and node.parent is outcome.node and node.name[:1] == "$" and aspect in aspects
        return node if inside or keyword or node in failing else None

    return [
        (path, node) for (path, aspect), leaf in leaves(block.template) if (node := involved(leaf, aspect))
    ]
