"""Changing values in a file's text, and leaving every other character as it was."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from lineproof.record.update.source import Spot, read_source
from lineproof.record.yaml_writer import WIDTH, Block, Lines, block, flow, pair

#: In a new value, stands for the text of the value that it replaces.
OLD = "THE_OLD_VALUE_0c1f"
_NO_KEY = object()
_COMMA = re.compile(r"(?:\s|#.*)*(, *)")
_Edit = tuple[int, int, str]


class Editor:
    """Collects changes, and makes them all at once. Of two that overlap, the later is dropped."""

    def __init__(self, text: str, *, is_json: bool) -> None:
        self.text = text
        self.is_json = is_json
        self.root = read_source(text, is_json=is_json)
        self._replaced: dict[Spot, _Edit] = {}
        self._removed: dict[Spot, set[Spot]] = defaultdict(set)
        self._added: dict[Spot, list[tuple[Any, Any, Spot | None]]] = defaultdict(list)

    def replace(self, spot: Spot, value: Any) -> None:
        if spot not in self._replaced:
            self._replaced[spot] = self._replacement(spot, value)

    def set(self, mapping: Spot, key: str, value: Any, *, before: Spot | None = None) -> None:
        if child := mapping.own(key):
            self.replace(child, value)
        elif all(added != key for added, _, _ in self._added[mapping]):
            self._added[mapping].append((key, value, before))

    def insert(self, items: Spot, value: Any, *, before: Spot | None = None) -> None:
        self._added[items].append((_NO_KEY, value, before))

    def remove(self, spot: Spot) -> None:
        if spot.parent:
            self._removed[spot.parent].add(spot)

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

    def _flow(self, value: Any, key: Any = _NO_KEY) -> str:
        if self.is_json:
            return json.dumps(value) if key is _NO_KEY else f"{json.dumps(key)}: {json.dumps(value)}"
        return flow(value) if key is _NO_KEY else pair(key, value)

    def _replacement(self, spot: Spot, value: Any) -> _Edit:
        text, old = self._flow(value), self.text[spot.start : spot.end]
        wraps = OLD in text
        if spot.kind == "scalar" and (spot.indented or (spot.bare and re.search(r"[][{},:?\n]", old))):
            old = flow(spot.text)
        elif wraps and spot.indented:
            return spot.start, spot.end, self._around_block(spot, value)
        in_block = spot.key is not None and spot.parent is not None and spot.parent.indented
        if in_block and spot.key and "\n" not in old[: len(old) * wraps]:
            gap = self.text[spot.key.end : spot.start]
            too_long = self._column(spot.start) + len(text) + (len(old) - len(OLD)) * wraps > WIDTH
            if gap.strip() == ":" and (too_long or spot.indented or "\\n" in text):
                lines = "\n".join(
                    block({"k": _spread(value) if wraps else value}, self._column(spot.key.start))
                )
                return spot.key.end, spot.end, lines.lstrip(" ")[1:].replace(OLD, old)
            text = "  " * (spot.indented and spot.kind == "list") + text
        return spot.start, spot.end, text.replace(f'"{OLD}"' if self.is_json else OLD, old)

    def _around_block(self, spot: Spot, value: Any) -> str:
        """The new value with the old one indented into it, so that its comments stay."""
        column = self._column(spot.start)
        # A list may stand level with its key, which a mapping may not.
        shift = 2 * (spot.kind == "list")
        lines = []
        for line in block(_spread(value, opened=True), column + shift):
            if line.endswith(OLD):
                head = line.removesuffix(OLD).rstrip()
                indent = len(head) - len(head.lstrip("- ")) + 2
                old = (" " * column + self.text[spot.start : spot.end]).split("\n")
                lines += [head, *(" " * (indent - column) + inner if inner else "" for inner in old)]
            else:
                lines.append(line)
        return "\n".join(lines)[column:]

    def _begin(self, child: Spot) -> int:
        if child.key:
            return child.key.start
        opening = re.search(
            r"(- +)?([&!]\S*\s+)*(-\s+)?$", self.text[max(0, child.start - 200) : child.start]
        )
        return child.start - len(opening[0] if opening else "")

    def _comments(self, start: int, end: int, spot: Spot) -> list[str]:
        """The comments in a stretch of text that holds this value."""
        scalars = [s for inner in spot.walk() for s in (inner.key, inner) if s and s.kind == "scalar"]
        edges = [start, *(edge for scalar in scalars for edge in (scalar.start, scalar.end)), end]
        gaps = (self.text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        return [comment for gap in gaps for comment in re.findall(r"#.*", gap)]

    def _indented(self, holder: Spot) -> Iterator[_Edit]:
        column, removed = self._column(holder.start), self._removed.get(holder, set())
        margin = " " * column
        for index, child in enumerate(holder.children):
            if child not in removed:
                continue
            begin, end = self._begin(child), self._line_end(child.end)
            kept = "".join(f"{comment}\n{margin}" for comment in self._comments(begin, end, child))
            after_dash = self.text[begin - column : begin].strip()
            if after_dash and index + 1 < len(holder.children):
                yield begin, self.text.index(self.text[end:].lstrip()[0], end), kept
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

    def _bracketed(self, holder: Spot) -> Iterator[_Edit]:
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
                    end = len(self.text) - len(self.text[end:].lstrip())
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


def _spread(value: Any, *, opened: bool = False) -> Any:
    """A value with a line for each of its cases; if ``opened``, the old value ends a line."""
    if isinstance(value, list):
        return Lines(_spread(item, opened=True) if opened and OLD in flow(item) else item for item in value)
    if isinstance(value, dict):
        return Block({key: _spread(v, opened=opened) if OLD in flow(v) else v for key, v in value.items()})
    return value
