"""Change values in a file's text, and leave every other character as it was."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lineproof.expected.document import parse
from lineproof.expected.nodes import Node, node_at
from lineproof.record.yaml_writer import WIDTH, Block, Lines, Verbatim, block, flow, pair

_NO_KEY = object()
_COMMA = re.compile(r"(?:\s|#.*)*(, *)")
_NOT_SPACE = re.compile(r"\S")
_Edit = tuple[int, int, str]


class Editor:
    """Collects changes, and makes them all at once. Of two that overlap, the later is dropped.

    A `Node` in a new value is written as it stands in the text, with its comments.
    """

    def __init__(self, text: str, path: Path) -> None:
        self.text, self.path = text, path
        self.is_json = path.suffix.lower() == ".json"
        self.document = parse(text, str(path), nodes=True)
        root = node_at(self.document.place)
        assert root is not None
        self.root = root
        self.discard()

    def discard(self) -> None:
        """Forget the changes that were collected."""
        self._replaced: dict[Node, _Edit] = {}
        self._removed: dict[Node, set[Node]] = defaultdict(set)
        self._added: dict[Node, list[tuple[Any, Any, Node | None]]] = defaultdict(list)

    def replace(self, node: Node, value: Any) -> None:
        if node not in self._replaced:
            self._replaced[node] = self._replacement(node, value)

    def set(self, mapping: Node, key: str, value: Any, *, before: Node | None = None) -> None:
        if child := mapping.own(key):
            self.replace(child, value)
        elif all(added != key for added, _, _ in self._added[mapping]):
            self._added[mapping].append((key, value, before))

    def insert(self, items: Node, value: Any, *, before: Node | None = None) -> None:
        self._added[items].append((_NO_KEY, value, before))

    def remove(self, node: Node) -> None:
        if node.parent:
            self._removed[node.parent].add(node)

    def result(self) -> str:
        self._remove_emptied()
        edits = list(self._replaced.values())
        # Inner ones first: what is added to a last item goes before what is added after it.
        for holder in sorted({*self._removed, *self._added}, key=lambda holder: -holder.start):
            if holder not in self._replaced:
                edits += self._indented(holder) if holder.indented else self._bracketed(holder)
        pieces, done = [], 0
        for start, end, text in sorted(edits, key=lambda edit: (edit[0], edit[1] > edit[0], -edit[1])):
            if start >= done:
                pieces += [self.text[done:start], text]
                done = end
        return "".join([*pieces, self.text[done:]])

    def _remove_emptied(self) -> None:
        waiting = list(self._removed)
        while waiting:
            holder = waiting.pop()
            if len(self._removed[holder]) < len(holder.children) or self._added.get(holder):
                continue
            if holder.kind == "mapping" and holder.key and holder.parent:
                del self._removed[holder]
                self.remove(holder)
                waiting.append(holder.parent)
            else:
                self.replace(holder, {} if holder.kind == "mapping" else [])

    def _column(self, offset: int) -> int:
        return offset - self.text.rfind("\n", 0, offset) - 1

    def _line_end(self, offset: int) -> int:
        end = self.text.find("\n", offset)
        return len(self.text) if end < 0 else end

    def _skip_space(self, offset: int) -> int:
        found = _NOT_SPACE.search(self.text, offset)
        return found.start() if found else len(self.text)

    def _flow(self, value: Any, key: Any = _NO_KEY) -> str:
        if self.is_json:
            return _json(value) if key is _NO_KEY else f"{json.dumps(key)}: {_json(value)}"
        return flow(value) if key is _NO_KEY else pair(key, value)

    def _replacement(self, node: Node, value: Any) -> _Edit:
        wraps = holds_node(value)
        if wraps and node.indented and node.kind != "scalar":
            column = self._column(node.start)
            # A list may stand level with its key, which a mapping may not.
            lines = block(self._written(value, spread=True), column + 2 * (node.kind == "list"))
            return node.start, node.end, "\n".join(lines)[column:]
        value = self._written(value)
        text = self._flow(value)
        if node.key and node.parent and node.parent.indented and "\n" not in text:
            too_long = self._column(node.start) + len(text) > WIDTH
            if self.text[node.key.end : node.start].strip() == ":" and (
                too_long or node.indented or "\\n" in text
            ):
                lines = block({"k": value}, self._column(node.key.start))
                return node.key.end, node.end, "\n".join(lines).lstrip(" ")[1:]
            text = "  " * (node.indented and node.kind == "list") + text
        return node.start, node.end, text

    def _written(self, value: Any, *, spread: bool = False) -> Any:
        """A value with each node as its text. With ``spread``, what holds a node has a line for each part."""
        if isinstance(value, Node):
            text = self.text[value.start : value.end]
            if value.kind == "scalar":
                unsafe = value.indented or (value.bare and re.search(r"[][{},:?\n]", text))
                return Verbatim(flow(value.text) if unsafe else text)
            if value.indented:
                text = (
                    re.sub(rf"\n {{1,{self._column(value.start)}}}", "\n", text)
                    if self._column(value.start)
                    else text
                )
            return Verbatim(text, value.indented)
        if not holds_node(value):
            return value
        if isinstance(value, list):
            return (Lines if spread else list)(self._written(item, spread=spread) for item in value)
        return (Block if spread else dict)({k: self._written(v, spread=spread) for k, v in value.items()})

    def _begin(self, child: Node) -> int:
        if child.key:
            return child.key.start
        opening = re.search(
            r"(- +)?([&!]\S*\s+)*(-\s+)?$", self.text[max(0, child.start - 200) : child.start]
        )
        return child.start - len(opening[0] if opening else "")

    def _comments(self, start: int, end: int, node: Node) -> list[str]:
        """The comments in a stretch of text that holds this value."""
        scalars = [s for inner in node.walk() for s in (inner.key, inner) if s and s.kind == "scalar"]
        edges = [start, *(edge for scalar in scalars for edge in (scalar.start, scalar.end)), end]
        gaps = (self.text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        return [comment for gap in gaps for comment in re.findall(r"#.*", gap)]

    def _indented(self, holder: Node) -> Iterator[_Edit]:
        column, removed = self._column(holder.start), self._removed.get(holder, set())
        margin = " " * column
        for index, child in enumerate(holder.children):
            if child not in removed:
                continue
            begin, end = self._begin(child), self._line_end(child.end)
            kept = "".join(f"{comment}\n{margin}" for comment in self._comments(begin, end, child))
            after_dash = self.text[begin - column : begin].strip()
            if after_dash and index + 1 < len(holder.children):
                yield begin, self._skip_space(end), kept
            else:
                yield begin - column, min(end + 1, len(self.text)), (margin + kept).rstrip(" ")
        for key, value, before in self._added.get(holder, ()):
            lines = "\n".join(block([value] if key is _NO_KEY else {key: value}, column))
            if before and before not in removed:
                yield self._begin(before), self._begin(before), f"{lines[column:]}\n{margin}"
            else:
                end = self._line_end(holder.end)
                yield (
                    min(end + 1, len(self.text)),
                    min(end + 1, len(self.text)),
                    "\n" * (end == len(self.text)) + lines + "\n",
                )

    def _bracketed(self, holder: Node) -> Iterator[_Edit]:
        removed = self._removed.get(holder, set())
        kept = [child for child in holder.children if child not in removed]
        tail = holder.children[holder.children.index(kept[-1]) + 1 :] if kept else holder.children
        for child in holder.children:
            if child in removed and child not in tail:
                begin, comma = (
                    child.key.start if child.key else child.start,
                    _COMMA.match(self.text, child.end),
                )
                end = comma.end() if comma else child.end
                if self.text[end] == "\n":
                    end = self._skip_space(end)
                comments = self._comments(begin, end, child)
                yield begin, end, "".join(f"{comment}\n{' ' * self._column(begin)}" for comment in comments)
        last = kept[-1].end if kept else holder.start + 1
        first = holder.children[0] if holder.children else None
        begin = (first.key or first).start if first else last
        # Where each item has a line of its own, so does a new one.
        spread = first is not None and "\n" in self.text[holder.start : begin]
        separator = f",\n{self.text[begin - self._column(begin) : begin]}" if spread else ", "
        added = []
        for key, value, before in self._added.get(holder, ()):
            if before in kept and before:
                yield (
                    (before.key or before).start,
                    (before.key or before).start,
                    self._flow(value, key) + separator,
                )
            else:
                added.append(self._flow(value, key))
        if added or tail:
            yield last, tail[-1].end if tail else last, separator.join([""] * bool(kept) + added)


def holds_node(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(holds_node, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Node)


def _json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)}: {_json(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_json, value))}]"
    return value.text if isinstance(value, Verbatim) else json.dumps(value)
