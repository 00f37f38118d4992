"""YAML and JSON, read into plain values that remember their lines."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from lineproof.expected.nodes import Node, NodeLocation, node_at
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location

MAX_BYTES = 64 << 20
MAX_DEPTH = 100
MAX_VALUES = 5_000_000
#: What all aliases of a file may repeat.
MAX_ALIASED_VALUES = 300_000
MAX_ALIASED_CHARACTERS = 20_000_000

_WORDS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "~")),
}
_NUMBER = re.compile(r"-?\d{1,100}(\.\d+)?(e[+-]\d+)?")
_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[][{}\n]|[^][{}\s,:"]+')
_PROPERTIES = re.compile(r"(?:[&!]\S*(?:\s+#.*)*\s+)*")
_MERGE = "<<"


class Table(dict[str, Any]):
    """A mapping, with the place of each key."""

    __slots__ = ("place", "places")

    def __init__(self, place: Location) -> None:
        self.place = place
        self.places: dict[str, Location] = {}

    def put(self, key: str, value: Any, place: Location | None = None) -> None:
        self[key] = value
        self.places[key] = place or self.place

    def at(self, key: str) -> Location:
        return self.places.get(key, self.place)

    def without(self, *keys: str) -> Table:
        rest = Table(self.place)
        rest.update((key, value) for key, value in self.items() if key not in keys)
        rest.places = dict(self.places)
        return rest


class Items(list[Any]):
    """A list, with the place of each item."""

    __slots__ = ("place", "places")

    def __init__(self, place: Location) -> None:
        self.place = place
        self.places: list[Location] = []

    def add(self, value: Any, place: Location | None = None) -> None:
        self.append(value)
        self.places.append(place or self.place)

    def at(self, index: int) -> Location:
        return self.places[index]


def placed(value: Any, place: Location) -> Any:
    """Plain JSON data as a document that lies wholly at one place."""
    if isinstance(value, dict):
        table = Table(place)
        table.update((key, placed(child, place)) for key, child in value.items())
        return table
    if isinstance(value, list):
        items = Items(place)
        for child in value:
            items.add(placed(child, place))
        return items
    return value


def plain(value: Any) -> Any:
    """A document's value as ordinary dicts and lists."""
    if isinstance(value, dict):
        return {key: plain(child) for key, child in value.items()}
    return [plain(child) for child in value] if isinstance(value, list) else value


def listed(value: Any) -> list[Any]:
    """One value, or a list of them, as a list."""
    return value if isinstance(value, list) else [value]


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    """A question that offers the closest of the known words, if one is close."""
    spellings = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), spellings, n=1)
    return f"Did you mean {spellings[close[0]]!r}?" if close else None


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest of the known words, or else all of them."""
    names = list(dict.fromkeys(known))
    choices = f"Choose from: {', '.join(sorted(names))}." if names else "There are none."
    return did_you_mean(word, names) or choices


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise LineproofError(f"an expected file may hold at most {MAX_BYTES >> 20} MB", Location(str(path)))
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise LineproofError(f"cannot be read: {error.strerror}", Location(str(path))) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise LineproofError("is not UTF-8 text. Save it as UTF-8", Location(str(path), line)) from None


def parse(text: str, name: str, *, nodes: bool = False) -> Any:
    """Read JSON where the name ends in ``.json``, and YAML otherwise. ``nodes`` gives each place a node."""
    text = text.removeprefix("\ufeff")
    builder = _Builder(name, nodes)
    if text.strip():
        (_read_json if name.lower().endswith(".json") else _read_yaml)(text, builder)
    if not builder.root:
        raise LineproofError("is empty, so it would check nothing", Location(name, 1))
    return builder.root[0]


def yaml_scalar(text: str) -> Any:
    """The value of an unquoted word. A number that would not print back the same, like 3.10, stays text."""
    if text in _WORDS:
        return _WORDS[text]
    if found := _NUMBER.fullmatch(text):
        number = float(text) if found.lastindex else int(text)
        if repr(number) == text:
            return number
    return text


class _Builder:
    """Builds a document from a parser's events, without recursion, and holds it to the limits."""

    def __init__(self, name: str, nodes: bool) -> None:
        self.name = name
        self.nodes = nodes
        self.place = Location(name, 1)
        self.root = Items(self.place)
        self.open: list[Table | Items] = [self.root]
        self.key: str | None = None
        self.values = self.characters = 0
        self.aliased_values = self.aliased_characters = 0

    def move_to(self, line: int) -> None:
        if line != self.place.line:
            self.place = Location(self.name, line)

    def mark(self, node: Node) -> None:
        """Say where the next key or value is written."""
        node.line = self.place.line or 0
        self.place = NodeLocation(self.name, node.line, node)

    def _link(self, node: Node, value: Any, parent: Table | Items) -> None:
        node.value, node.parent = value, node_at(parent.place)
        if isinstance(parent, Table):
            if self.key is None:
                return
            node.key = node_at(parent.at(self.key))
            parent.places[self.key] = NodeLocation(self.name, parent.at(self.key).line, node)
        if node.parent:
            node.parent.children.append(node)

    def end(self, offset: int) -> Table | Items:
        done = self.open.pop()
        if node := node_at(done.place):
            node.end = node.children[-1].end if node.indented else offset
        return done

    @property
    def wants_key(self) -> bool:
        return self.key is None and type(self.open[-1]) is Table

    def repeat(self, value: Any, size: int, characters: int, depth: int) -> None:
        """Add what an alias stands for."""
        self.aliased_values += size
        self.aliased_characters += characters
        if self.aliased_values > MAX_ALIASED_VALUES or self.aliased_characters > MAX_ALIASED_CHARACTERS:
            limits = f"{MAX_ALIASED_VALUES:,} values or {MAX_ALIASED_CHARACTERS:,} characters"
            raise LineproofError(f"its aliases repeat more than {limits}. Use `templates`", self.place)
        self.characters += characters
        self.add(value, size, depth)

    def add(self, value: Any, size: int = 1, depth: int = 0) -> None:
        self.values += size
        if self.values > MAX_VALUES:
            raise LineproofError(f"holds more than {MAX_VALUES:,} values", self.place)
        if len(self.open) - 1 + depth > MAX_DEPTH:
            raise LineproofError(f"is nested more than {MAX_DEPTH} levels deep", self.place)
        parent = self.open[-1]
        if self.nodes and (node := node_at(self.place)):
            self._link(node, value, parent)
        if isinstance(parent, Items):
            parent.add(value, self.place)
        elif self.key is not None:
            parent[self.key] = value
            self.key = None
        elif not isinstance(value, str):
            raise LineproofError(
                'a key must be text. Quote a value that begins with {{: "{{ ... }}"', self.place
            )
        elif value in parent:
            first = parent.at(value).line
            raise LineproofError(f"duplicate key {value!r}, first on line {first}. Keep one", self.place)
        else:
            self.key = value
            parent.places[value] = self.place

    def begin(self, kind: type[Table | Items]) -> None:
        container = kind(self.place)
        self.add(container, depth=1)
        self.open.append(container)


def _read_json(text: str, builder: _Builder) -> None:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        raise LineproofError(
            f"is not valid JSON: {error.msg}", Location(builder.name, error.lineno)
        ) from None
    except RecursionError:
        pass  # The pass below names the line at which it gets too deep.
    except ValueError as error:
        raise LineproofError(f"is not valid JSON: {error}", Location(builder.name)) from None
    # The standard parser has judged the syntax, but tells no lines and hides duplicate keys.
    line = 1
    for found in _JSON_TOKEN.finditer(text):
        if (token := found[0]) == "\n":
            line += 1
            continue
        builder.move_to(line)
        if builder.nodes and token in ("{", "["):
            builder.mark(Node("mapping" if token == "{" else "list", *found.span()))
        elif builder.nodes and token not in ("}", "]"):
            builder.mark(Node("scalar", *found.span(), text=str(json.loads(token))))
        if token in ("{", "["):
            builder.begin(Table if token == "{" else Items)
        elif token in ("}", "]"):
            builder.end(found.end())
        elif token[0] == '"' and "\\" not in token:
            builder.add(token[1:-1])
        elif token in ("NaN", "Infinity", "-Infinity"):
            raise LineproofError(f"is not valid JSON: {token} is not a number", builder.place)
        else:
            builder.add(json.loads(token))


def _read_yaml(text: str, builder: _Builder) -> None:
    import yaml

    anchors: dict[str, tuple[Any, int, int, int]] = {}
    anchored: dict[str, Node] = {}
    begun: list[tuple[str | None, int, int]] = []
    for event in _yaml_events(text, builder.name):
        builder.move_to(event.start_mark.line + 1)
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise LineproofError("YAML tags are not read. Quote a value that begins with !", builder.place)
        if builder.nodes and isinstance(event, yaml.NodeEvent):
            builder.mark(node := _yaml_node(event, text))
            if node.kind == "alias":
                node.target = anchored.get(str(event.anchor))
            elif event.anchor:
                anchored[event.anchor] = node
        if isinstance(event, yaml.ScalarEvent):
            value = event.value
            if not event.style and not event.tag and not builder.wants_key:
                if not value and len(builder.open) == 1:
                    continue
                if not value:
                    what = f"{builder.key!r}" if builder.key else "this item"
                    raise LineproofError(f"{what} has no value. Write null if it means absent", builder.place)
                value = yaml_scalar(value)
            builder.add(value)
            builder.characters += len(event.value)
            if event.anchor:
                anchors[event.anchor] = value, 1, len(event.value), 0
        elif isinstance(event, yaml.CollectionStartEvent):
            begun.append((event.anchor, builder.values, builder.characters))
            builder.begin(Table if isinstance(event, yaml.MappingStartEvent) else Items)
        elif isinstance(event, yaml.CollectionEndEvent):
            done, (anchor, values, characters) = builder.end(getattr(event.end_mark, "index", 0)), begun.pop()
            if isinstance(done, Table) and _MERGE in done:
                _merge(done)
            if anchor:
                anchors[anchor] = done, builder.values - values, builder.characters - characters, _depth(done)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                message = f"no anchor &{event.anchor} is complete before this line"
                raise LineproofError(message, builder.place)
            builder.repeat(*anchors[event.anchor])
        elif isinstance(event, yaml.DocumentStartEvent) and builder.root:
            raise LineproofError("holds a second YAML document. Give each a file of its own", builder.place)


def _yaml_node(event: Any, text: str) -> Node:
    import yaml

    start, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, yaml.AliasEvent):
        return Node("alias", start, end)
    if (event.anchor or event.tag) and (properties := _PROPERTIES.match(text, start)):
        start = properties.end()
    if isinstance(event, yaml.ScalarEvent):
        end = start + len(text[start:end].rstrip())
        return Node("scalar", start, end, event.style in ("|", ">"), event.value, not event.style)
    if isinstance(event, yaml.MappingStartEvent):
        return Node("mapping", start, end, not event.flow_style)
    if not event.flow_style and text[start] != "-":
        start = text.rindex("-", 0, start + 1)
    return Node("list", start, end, not event.flow_style)


def _yaml_events(text: str, name: str) -> Iterator[Any]:
    import yaml

    try:
        yield from yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        source = "".join(text.split("\n")[line - 1 : line])
        advice = ""
        if "\t" in source:
            advice = ". Indent with spaces, not tabs"
        elif "\xa0" in "".join(text.split("\n")[max(line - 2, 0) : line]):
            advice = ". Replace the no-break space on this line or the one before with a space"
        elif source.startswith("```"):
            advice = ". Remove the Markdown fence"
        elif re.search(r"[:-] +\{\{", source):
            advice = '. Quote a value that begins with {{: "{{ ... }}"'
        elif "escape" in (error.problem or ""):
            advice = ". Put text with backslashes in single quotes"
        elif re.search(r"\{.*\w\[", source):
            advice = ". Between { and }, quote a path that has brackets"
        raise LineproofError(f"is not valid YAML: {error.problem}{advice}", Location(name, line)) from None
    except yaml.YAMLError as error:
        raise LineproofError(f"is not valid YAML: {str(error).splitlines()[0]}", Location(name)) from None


def _merge(table: Table) -> None:
    for source in listed(table.pop(_MERGE)):
        if not isinstance(source, Table):
            raise LineproofError("<< takes a mapping, or a list of them", table.at(_MERGE))
        for key, value in source.items():
            if key not in table:
                table.put(key, value, source.at(key))


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)
