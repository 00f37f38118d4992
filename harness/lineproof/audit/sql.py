"""Read table names from SQL text, for the statements whose tables a database does not report."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

#: The parts of a dotted name. A keyword or a punctuation mark is a name of one part.
Name = tuple[str, ...]

_PART = r'"(?:[^"]|"")*"|`[^`]*`|[^\W\d][\w$]*'
_TOKEN = re.compile(
    rf"""(?P<skipped> --[^\n]* | /\*.*?\*/ | [eE]'(?:[^'\\]|\\.|'')*' | '[^']*' | \$(\w*)\$.*?\$\2\$ )
    | (?P<name> (?:{_PART}) (?:\s*\.\s*(?:{_PART}))* ) | \w+ | \S""",
    re.VERBOSE | re.DOTALL,
)
_BEFORE_TARGET = frozenset(
    {"or", "replace", "global", "local", "temp", "temporary", "unlogged", "materialized", "recursive"}
    | {"virtual", "foreign", "table", "view", "if", "not", "exists", "only", "concurrently", "unique"}
)
LONGEST_STATEMENT = 4000


class Statement(NamedTuple):
    """One statement, without its comments and string literals. Unquoted names are in lower case."""

    names: tuple[Name, ...]

    @property
    def verb(self) -> str:
        return self.names[0][0]

    def has(self, *words: str) -> bool:
        """Whether these words stand in it, one after another."""
        wanted = tuple((word,) for word in words)
        return any(self.names[at : at + len(wanted)] == wanted for at in range(len(self.names)))

    def after(self, word: str) -> Name:
        """The name after a keyword, past modifiers such as IF NOT EXISTS. Empty if there is none."""
        rest = self.names[self.names.index((word,)) + 1 :] if (word,) in self.names else ()
        return next((name for name in rest if len(name) > 1 or name[0] not in _BEFORE_TARGET), ())

    @property
    def target(self) -> Name:
        """What a CREATE, ALTER, REFRESH or SELECT INTO statement is about."""
        return self.after("into" if self.verb in ("select", "with") else self.verb)

    @property
    def targets(self) -> list[Name]:
        """What a DROP or TRUNCATE statement lists."""
        commas = [at for at, name in enumerate(self.names) if name == (",",)]
        return [self.target, *(Statement(self.names[at:]).after(",") for at in commas)]

    @property
    def is_temporary(self) -> bool:
        before = self.names[: self.names.index(self.target)] if self.target else ()
        return ("temp",) in before[-5:] or ("temporary",) in before[-5:]

    @property
    def fills_table(self) -> bool:
        """Whether it stores a query's rows in a table that it creates or refreshes."""
        if self.verb in ("select", "with"):
            return self.has("into") and not (self.has("insert", "into") or self.has("merge", "into"))
        if self.verb != "create" or not self.target:
            return self.verb == "refresh"
        at, depth = self.names.index(self.target), 0
        if ("table",) in self.names[:at] or ("materialized",) in self.names[:at]:
            for name in self.names[at:]:
                depth += (name == ("(",)) - (name == (")",))
                if name == ("as",) and not depth:
                    return True
        return False


def statements(text: str) -> Iterator[Statement]:
    names: list[Name] = []
    for token in _TOKEN.finditer(text):
        if token[0] == ";":
            if names:
                yield Statement(tuple(names))
            names = []
        elif not token["skipped"]:
            names.append(parse_name(token[0]) if token["name"] else (token[0],))
    if names:
        yield Statement(tuple(names))


def parse_name(text: str) -> Name:
    parts = re.findall(_PART, text)
    return tuple(part[1:-1].replace('""', '"') if part[0] in '"`' else part.lower() for part in parts)


def names_table(text: str, table: str) -> bool:
    """Whether the text names this table after FROM, JOIN, USING, INTO or UPDATE."""
    keyword = r"\b(?:from|join|using|into|update)\s+(?:only\s+)?"
    pattern = rf"{keyword}(?:(?:{_PART})\.)*[\"`]?{re.escape(table)}(?![\w$.])"
    return re.search(pattern, text, re.IGNORECASE) is not None


def shortened(text: str) -> str:
    """Cut a long statement between two tokens, since half a secret could not be masked."""
    text = text.strip()
    if len(text) <= LONGEST_STATEMENT:
        return text
    cut = next(token.start() for token in _TOKEN.finditer(text) if token.end() > LONGEST_STATEMENT)
    return f"{text[:cut]}..."
