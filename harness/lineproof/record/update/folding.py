"""Break the lines that an update has made too long."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

from lineproof.expected.nodes import Node
from lineproof.record.update.editing import Editor
from lineproof.record.yaml_writer import WIDTH

# A break this near the margin gains too little to be worth a line.
_LEAST = 30


def folded(text: str, before: str, path: Path) -> str:
    """Break new lines between the items of what is in brackets, at the outermost level that helps."""
    old, lines = set(before.split("\n")), text.split("\n")
    if all(len(line) <= WIDTH or line in old for line in lines):
        return text
    breaks: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def gather(node: Node, depth: int) -> None:
        for index, child in enumerate(node.children):
            first = child.key or child
            if index and not node.indented:
                breaks[first.line].append((first.start - text.rfind("\n", 0, first.start) - 1, depth))
            gather(child, depth + (not node.indented))

    gather(Editor(text, path).root, 0)
    return "\n".join(line if line in old else _fold(line, breaks[at]) for at, line in enumerate(lines, 1))


def _fold(line: str, breaks: list[tuple[int, int]]) -> str:
    margin = len(line) - len(line.lstrip("- "))
    # A line that goes on with an outer bracket's items is already indented for them.
    outer = next((depth for column, depth in breaks if column == margin), None)
    base = margin + (0 if outer is not None else 1 if line[margin:].startswith(("{", "[")) else 2)
    breaks = [
        (column, max(0, depth - (outer or 0))) for column, depth in breaks if line[:column].endswith(", ")
    ]
    pieces, start, indent = [], 0, 0
    while indent + len(line) - start > WIDTH:
        later = [(column, depth) for column, depth in breaks if column > max(start, margin) + _LEAST]
        if not later:
            break
        fitting = [(column, depth) for column, depth in later if indent + column - start <= WIDTH]
        column, depth = max(fitting or later[:1], key=lambda option: (-option[1], option[0]))
        pieces.append(" " * indent + line[start:column].rstrip())
        start, indent = column, base + 2 * depth
    return "\n".join([*pieces, " " * indent + line[start:]])
