"""Where a failing template is a variable, change the variable's value."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any

from lineproof.expected.checks import BUILT_IN, words_in_expressions
from lineproof.expected.model import RunExpectation
from lineproof.expected.nodes import Node
from lineproof.expected.schema import ROW_KEYS
from lineproof.expected.template.paths import MISSING
from lineproof.normalize import fingerprint
from lineproof.record.facts import PLAIN, SET
from lineproof.record.templates import set_items
from lineproof.record.update.editing import Editor
from lineproof.record.update.entries import Entries
from lineproof.record.update.outcomes import ByNode, NodeOutcome

_FORMS = {form: re.compile(re.escape(form).replace("%s", r"(\w+)")) for form in (PLAIN, SET)}


def variable_nodes(root: Node) -> dict[Node, tuple[str, str]]:
    """Each template that is one variable which no other expression uses: its name and form."""
    found, entangled = {}, set(BUILT_IN)
    for node in root.walk():
        if "{{" in node.text:
            matches = [
                (m[1], form) for form, pattern in _FORMS.items() if (m := pattern.fullmatch(node.text))
            ]
            if matches:
                found[node] = matches[0]
            else:
                entangled |= words_in_expressions(node.text)
    return {node: variable for node, variable in found.items() if variable[0] not in entangled}


def fix_variables(entries: Entries, by_node: ByNode, variables: dict[Node, tuple[str, str]]) -> set[Node]:
    """Return the nodes that this fixes."""
    uses: dict[tuple[str, int], list[NodeOutcome]] = defaultdict(list)
    for (node, _), outcomes in by_node.items():
        for outcome in outcomes if node in variables else ():
            if (row := outcome.occasion.row) and variables[node][0] in row.variables:
                uses[variables[node][0], id(row)].append(outcome)
    fixed: set[Node] = set()
    wanted: dict[str, dict[int, Any]] = defaultdict(dict)
    for (name, row_id), outcomes in uses.items():
        if not all(outcome.holds for outcome in outcomes):
            values = [_value_for(outcome, variables[outcome.node][1]) for outcome in outcomes]
            if MISSING not in values and len(set(map(fingerprint, values))) == 1:
                wanted[name][row_id] = values[0]
                fixed.update(outcome.node for outcome in outcomes)
    for name, by_row in wanted.items():
        _set_variable(entries, name, by_row)
    entries.finish()
    return fixed


def _value_for(outcome: NodeOutcome, form: str) -> Any:
    """What a variable must be for the check to hold, or ``MISSING`` if no plain value would do."""
    if outcome.value is MISSING:
        return None if form == PLAIN else MISSING
    value = outcome.normalized if form == PLAIN else set_items(outcome.normalized)
    return value if outcome.reader.writer.is_plain(value, outcome.steps[-1]) else MISSING


def _set_variable(entries: Entries, name: str, values: dict[int, Any]) -> None:
    by_source: dict[Node | None, list[RunExpectation]] = defaultdict(list)
    for expectation in entries.file.runs:
        by_source[entries.source_of(expectation, name)].append(expectation)
    for source, users in by_source.items():
        changed = [user for user in users if id(user) in values]
        if source and len(changed) == len(users) and len({fingerprint(values[id(u)]) for u in users}) == 1:
            lines = map(entries.line_of, users)
            owned = all(line and line.owned and line.entry in source.ancestors() for line in lines)
            entries.target.assign(entries.editor, source, values[id(users[0])], owned=owned)
        else:
            for user in changed:
                entries.change(user, **{name: values[id(user)]})


def remove_unused(editor: Editor, shared_words: frozenset[str]) -> None:
    """A variable that no template uses any more would stop the file loading."""
    top, words = editor.root.members(), words_in_expressions(editor.document) | shared_words | ROW_KEYS
    sections = [top[name] for name in ("all_runs", "all_tasks", "all_dags") if name in top]
    sections += [inner for name in ("templates", "runs") if name in top for inner in top[name].children]
    for section in sections:
        table, each = section.own("vars"), section.own("each")
        columns = [column for row in (each.children if each else ()) for column in row.children]
        for node in [*(table.children if table else ()), *columns]:
            if node.key and node.name.isidentifier() and node.name not in words:
                editor.remove(node)
