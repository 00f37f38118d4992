"""Stand-ins for values that vary. Two are equal when they stand for the same thing."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

import orjson

KindName = Literal["uuid", "datetime", "number", "url", "version", "text"]


@dataclass(frozen=True, slots=True)
class Kind:
    """A value that varies as a whole, and keeps only its kind."""

    name: KindName
    sample: Any = field(compare=False)


@dataclass(frozen=True, slots=True)
class Pattern:
    """A value that follows from the run's named values, or text of which only parts vary."""

    #: The template for it: ``{{ project_folder }}/orders.csv``.
    shown: str
    #: What is left to check without named values: ``kind`` if there is one, or else this, from the start.
    regex: str = field(compare=False)
    sample: Any = field(compare=False)
    kind: KindName | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class TextSet:
    """A set that was printed as text, in no fixed order: ``b, a`` or ``['b', 'a']``."""

    #: Sorted, and written as in the text, with any quotes.
    items: tuple[str, ...]
    bracketed: bool
    sample: str = field(compare=False)

    @property
    def shown(self) -> str:
        return ("[{}]" if self.bracketed else "{}").format(", ".join(self.items))


@dataclass(frozen=True, slots=True)
class UnorderedItems:
    """A list of two or more items whose order means nothing."""

    #: In the order of their fingerprints.
    items: list[Any]
    as_sent: list[Any] = field(compare=False)

    @property
    def sample(self) -> Any:
        return sample(self.as_sent)


Varying = Kind | Pattern | TextSet | UnorderedItems


def _token(value: Any) -> Any:
    match value:
        case Kind():
            return {"\0kind": value.name}
        case Pattern():
            return {"\0pattern": value.shown}
        case TextSet():
            return {"\0set": value.shown}
        case UnorderedItems():
            return {"\0unordered": value.items}
    raise TypeError(type(value).__name__)


def fingerprint(value: Any) -> bytes:
    """Equal for normalized values that are the same. Unlike ``==``, it tells ``1`` from ``true``."""
    try:
        return orjson.dumps(value, _token, orjson.OPT_SORT_KEYS | orjson.OPT_PASSTHROUGH_DATACLASS)
    except TypeError:
        # orjson refuses what JSON allows: whole numbers past 64 bits, and half a surrogate pair.
        import json

        return json.dumps(value, default=_token, sort_keys=True).encode()


def sample(value: Any) -> Any:
    """The JSON value that a normalized one was made from."""
    if isinstance(value, dict):
        return {key: sample(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [sample(inner) for inner in value]
    return value.sample if isinstance(value, Varying) else value
