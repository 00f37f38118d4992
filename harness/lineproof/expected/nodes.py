"""Where a value of a document is written, for changing it in place."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from lineproof.model.findings import Location


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """One value. ``start`` and ``end`` are offsets in the text, and leave out an anchor."""

    kind: Literal["scalar", "mapping", "list", "alias"]
    start: int
    end: int
    #: Whether it is laid out by indentation, and not between brackets or on a line.
    indented: bool = False
    #: A scalar's text, and whether it had no quotes.
    text: str = ""
    bare: bool = False
    #: The value in the document: a `Table`, an `Items` or a scalar.
    value: Any = None
    line: int = 0
    children: list[Node] = field(default_factory=list)
    parent: Node | None = None
    key: Node | None = None
    target: Node | None = None

    @property
    def resolved(self) -> Node:
        return self.target or self

    @property
    def name(self) -> str:
        return self.key.text if self.key else ""

    def get(self, name: str) -> Node | None:
        """A mapping's value under this key, also if ``<<`` brings it in."""
        found = isinstance(self.value, dict) and name in self.value
        return node_at(self.value.at(name)) if found else None

    def own(self, name: str) -> Node | None:
        """The value that is written under this key, here."""
        child = self.get(name)
        return child if child and child.parent is self else None

    def members(self) -> dict[str, Node]:
        names = self.value if isinstance(self.value, dict) else ()
        return {name: child for name in names if (child := self.get(name))}

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()

    def ancestors(self) -> Iterator[Node]:
        """This node, and then each that it lies in."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent


@dataclass(frozen=True, slots=True)
class NodeLocation(Location):
    """A place in a document that was read with its nodes. Templates pass it on to their checks."""

    node: Node | None = None


def node_at(location: Location) -> Node | None:
    return location.node if isinstance(location, NodeLocation) else None
