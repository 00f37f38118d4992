"""Whether an event can have a path, judged by the fields in ``event_fields.yaml``."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from lineproof.expected.document import parse, suggestion
from lineproof.model.values import KeyPath, path_text

#: A step that stands for every item of a list, or every key of an object.
EVERY = "*"
_OPEN = "..."
_FACETS = ("facets", "inputFacets", "outputFacets")
_BASE_FACET = dict.fromkeys(("_producer", "_schemaURL", "_deleted"), "scalar")
_CLASS_SUFFIX = re.compile(r"(run|job|dataset)?(facet)?$")
_SIMILAR = 0.76


class Mistake(NamedTuple):
    """The first step of a path that no known event has."""

    #: ``impossible`` breaks the structure of an event. ``misspelt`` and ``misplaced`` are close to a known
    #: field. ``unknown`` is any other field of a facet whose fields are known, which a later release may add.
    kind: Literal["impossible", "misspelt", "misplaced", "unknown"]
    path: KeyPath
    advice: str


@lru_cache(maxsize=4096)
def find_mistake(path: KeyPath) -> Mistake | None:
    return _mistake(_fields(), path, 0)


def similar(name: str, known: Collection[str]) -> str | None:
    """The known name that this one seems to be a misspelling of."""
    plain = _plain(name)
    spellings = {_plain(other): other for other in known if other not in (_OPEN, EVERY, name)}
    if exact := spellings.get(plain) or spellings.get(_CLASS_SUFFIX.sub("", plain, count=1)):
        return exact
    # A name that adds a word or a number to another one was chosen on purpose.
    candidates = [
        other
        for other in spellings
        if not (other in plain and len(plain) > len(other) + 1)
        and re.findall(r"\d+", other) == re.findall(r"\d+", plain)
    ]
    swapped = [other for other in candidates if sorted(other) == sorted(plain) and other[0] == plain[0]]
    close = swapped or get_close_matches(plain, candidates, n=1, cutoff=_SIMILAR)
    return spellings[close[0]] if close else None


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


@cache
def _fields() -> Any:
    file = Path(__file__).with_suffix(".yaml")
    return _expanded(parse(file.read_text(encoding="utf-8"), str(file)))


def _expanded(node: Any, *, facets: bool = False, facet: bool = False) -> Any:
    if isinstance(node, list):
        return [_expanded(node[0])]
    if not isinstance(node, dict):
        return node
    return (_BASE_FACET if facet else {}) | {
        name: _expanded(child, facets=name in _FACETS, facet=facets)
        for names, child in node.items()
        for name in names.split()
    }


def _mistake(node: Any, path: KeyPath, at: int) -> Mistake | None:
    if node == "any" or at == len(path):
        return None
    step, here, parent = path[at], path[: at + 1], path_text(path[:at]) or "An event"
    if node == "scalar":
        return Mistake("impossible", here, f"{parent} is a single value.")
    if isinstance(node, list):
        if isinstance(step, int) or step == EVERY:
            return _mistake(node[0], path, at + 1)
        return Mistake("impossible", here, f"{parent} is a list. Write {parent}[0], or use $every.")
    if isinstance(step, int):
        return Mistake("impossible", here, f"{parent} is not a list.")
    if EVERY in node:
        # The user's name may hold dots, and so take several steps.
        ends = range(at + 1, len(path))
        known_from = [end for end in ends if path[end] in node[EVERY]] or ends[-1:]
        return _mistake(node[EVERY], path, known_from[-1]) if known_from else None
    if step == EVERY:
        return None
    if step in node:
        return _mistake(node[step], path, at + 1)
    known = node.keys() - {_OPEN}
    if not any(earlier in _FACETS for earlier in path[:at]):
        return Mistake("impossible", here, suggestion(step, known))
    if close := similar(step, known):
        return Mistake("misspelt", here, f"Did you mean {close!r}?")
    if path[at - 1] in _FACETS and (places := [place for place, name in _facets() if name == step]):
        return Mistake("misplaced", here, f"That facet is at {path_text((*places[0], step))}.")
    return None if _OPEN in node else Mistake("unknown", here, suggestion(step, known - _BASE_FACET.keys()))


def _facets() -> Iterator[tuple[KeyPath, str]]:
    """Each known facet: the path of the object that holds it, and its name."""
    for owner in ("run", "job", "outputs", "inputs"):
        node = _fields()[owner]
        path, node = ((owner, 0), node[0]) if isinstance(node, list) else ((owner,), node)
        yield from (((*path, key), name) for key in _FACETS for name in node.get(key, ()))


def is_known_facet(path: KeyPath) -> bool:
    return any(name == path[-1] for _, name in _facets())
