"""A YAML or JSON file as a tree that knows where each value is written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import yaml

from lineproof.expected.document import yaml_scalar

_PROPERTIES = re.compile(r"(?:[&!]\S*(?:\s+#.*)*\s+)*")


@dataclass(slots=True, eq=False)
class Spot:
    """One value. ``start`` and ``end`` are offsets in the text, and leave out an anchor."""

    kind: Literal["scalar", "mapping", "list", "alias"]
    start: int
    end: int
    line: int
    #: Whether it is laid out by indentation, and not between brackets or on a line.
    indented: bool = False
    #: A scalar's text, and whether it had no quotes.
    text: str = ""
    bare: bool = False
    children: list[Spot] = field(default_factory=list)
    parent: Spot | None = None
    key: Spot | None = None
    target: Spot | None = None

    @property
    def resolved(self) -> Spot:
        return self.target or self

    @property
    def name(self) -> str:
        return self.key.text if self.key else ""

    def own(self, name: str) -> Spot | None:
        """The value that is written under this key, here."""
        return next((child for child in self.children if child.key and child.key.text == name), None)

    def members(self) -> dict[str, Spot]:
        """A mapping's values, with those that ``<<`` brings in."""
        spot, merged = self.resolved, {}
        if source := spot.own("<<"):
            for other in reversed(source.children if source.kind == "list" else [source]):
                merged.update(other.members())
        return merged | {child.name: child for child in spot.children if child.key and child.name != "<<"}

    def walk(self) -> Iterator[Spot]:
        yield self
        for child in self.children:
            yield from child.walk()

    def data(self) -> Any:
        spot = self.resolved
        if spot.kind == "mapping":
            return {name: child.data() for name, child in spot.members().items()}
        if spot.kind == "list":
            return [child.data() for child in spot.children]
        return yaml_scalar(spot.text) if spot.bare else spot.text


def read_source(text: str, *, is_json: bool) -> Spot:
    """The tree of a file that is known to load."""
    # JSON may be indented with tabs, which YAML forbids. It has them nowhere else.
    events = yaml.parse(text.replace("\t", " ") if is_json else text, Loader=yaml.SafeLoader)
    closing: Any = yaml.CollectionEndEvent
    anchors: dict[str, Spot] = {}

    def read(event: Any) -> Spot:
        start, end, line = event.start_mark.index, event.end_mark.index, event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return Spot("alias", start, end, line, target=anchors[str(event.anchor)])
        if (event.anchor or event.tag) and (properties := _PROPERTIES.match(text, start)):
            start = properties.end()
        if isinstance(event, yaml.ScalarEvent):
            end = start + len(text[start:end].rstrip())
            spot = Spot("scalar", start, end, line, event.style in ("|", ">"), event.value, not event.style)
        else:
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            spot = Spot("mapping" if is_mapping else "list", start, end, line, not event.flow_style)
            if spot.indented and not is_mapping and text[start] != "-":
                spot.start = text.rindex("-", 0, start + 1)
            while not isinstance(inner := next(events), closing):
                key, child = (read(inner), read(next(events))) if is_mapping else (None, read(inner))
                child.key, child.parent = key, spot
                spot.children.append(child)
            spot.end = spot.children[-1].end if spot.indented else inner.end_mark.index
        if event.anchor:
            anchors[event.anchor] = spot
        return spot

    return read(next(event for event in events if isinstance(event, yaml.NodeEvent)))
