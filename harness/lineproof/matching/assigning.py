"""Giving things to expectations without comparing each with each, and finding the nearest for the rest."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from lineproof.expected.template.counts import Count
from lineproof.expected.template.pairing import Demand, pair
from lineproof.expected.template.paths import FieldPath
from lineproof.model.findings import Location

#: Up to this many expectations are simply compared with everything.
FEW = 4
_PINS_USED = 5
_COMPARISONS_FOR_NEAREST = 2000


@dataclass(frozen=True, slots=True)
class Want:
    count: Count
    location: Location
    #: Values that whatever fits has, by where they lie.
    pins: Mapping[Hashable, Any]
    #: Equal for wants that the same things fit.
    identity: Hashable


@dataclass(frozen=True, slots=True)
class Assignment:
    #: For each want, the things that it was given.
    given: list[list[int]]
    #: For each want, the things that have its pinned values.
    candidates: list[Sequence[int]]
    #: The things that are left, in order. A dict, for quick removal.
    free: dict[int, None]


def follow(value: Any, chain: Iterable[FieldPath]) -> Any:
    for path in chain:
        value = path.find(value)[1]
    return value


def assign(
    wants: Sequence[Want], things: int, read: Callable[[int, Any], Any], fits: Callable[[int, int], bool]
) -> Assignment:
    """``read(thing, where)`` gives the value at a pin's place, and ``fits(want, thing)`` decides."""
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for number, want in enumerate(wants):
        alike[want.identity].append(number)
    groups = list(alike.values())
    shortlists = list(_shortlists([wants[group[0]].pins for group in groups], things, read))
    demands = [
        Demand(_total([wants[number].count for number in group]), shortlist, wants[group[0]].location)
        for group, shortlist in zip(groups, shortlists, strict=True)
    ]
    owners = pair(demands, lambda demand, thing: fits(groups[demand][0], thing))
    held: dict[int, list[int]] = defaultdict(list)
    for thing in sorted(owners):
        held[owners[thing]].append(thing)
    given: list[list[int]] = [[] for _ in wants]
    candidates: list[Sequence[int]] = [() for _ in wants]
    for demand, group in enumerate(groups):
        rest = iter(held[demand])
        for number in group:
            given[number] += islice(rest, wants[number].count.least)
            candidates[number] = shortlists[demand]
        for number in group:
            most = wants[number].count.most
            given[number] += islice(rest, None if most is None else most - len(given[number]))
    return Assignment(given, candidates, {thing: None for thing in range(things) if thing not in owners})


def _total(counts: Sequence[Count]) -> Count:
    bounds = [count.most for count in counts if count.most is not None]
    return Count(sum(count.least for count in counts), sum(bounds) if len(bounds) == len(counts) else None)


def _key(value: Any) -> Hashable:
    return None if isinstance(value, dict | list) else value


def _shortlists(
    pinned: Sequence[Mapping[Hashable, Any]], things: int, read: Callable[[int, Any], Any]
) -> Iterator[Sequence[int]]:
    """For each want, the things that have those of its pinned values which fewest other wants share."""
    numbers: dict[Hashable, int] = {}
    numbered = [
        [(numbers.setdefault(at, len(numbers)), _key(v)) for at, v in pins.items()] for pins in pinned
    ]
    places = list(numbers)
    shared = Counter(pin for pins in numbered for pin in pins)
    indexes: dict[tuple[int, ...], dict[Hashable, list[int]]] = {}
    for pins in numbered:
        telling = [pin for pin in pins if len(pinned) <= FEW or shared[pin] < len(pinned)]
        chosen = dict(sorted(telling, key=shared.__getitem__)[:_PINS_USED])
        signature = tuple(sorted(chosen))
        if signature not in indexes:
            indexes[signature] = defaultdict(list)
            for thing in range(things):
                indexes[signature][tuple(_key(read(thing, places[place])) for place in signature)].append(
                    thing
                )
        yield indexes[signature][tuple(chosen[place] for place in signature)]


def nearest(
    assignment: Assignment, short: Sequence[int], distance: Callable[[int, int], tuple[int, ...]]
) -> Iterator[tuple[int, int | None]]:
    """Give each want that is short the nearest free thing, if any is left. A want is listed once a thing."""
    free = assignment.free
    tries = max(3, _COMPARISONS_FOR_NEAREST // max(len(short), 1))
    pools: dict[int, dict[int, None]] = {}
    waiting = list(short)
    # First among the things with its pinned values, so that one misfit does not displace all others.
    for narrow in (True, False):
        left = []
        for want in waiting:
            pool = free
            if narrow:
                candidates = assignment.candidates[want]
                if id(candidates) not in pools:
                    pools[id(candidates)] = dict.fromkeys(candidates)
                pool = pools[id(candidates)]
            if options := _first_free(pool, free, tries):
                thing = min(options, key=lambda option: distance(want, option))
                del free[thing]
                yield want, thing
            else:
                left.append(want)
        waiting = left
    for want in waiting:
        yield want, None


def _first_free(pool: dict[int, None], free: dict[int, None], number: int) -> list[int]:
    found: list[int] = []
    taken: list[int] = []
    for thing in pool:
        (found if thing in free else taken).append(thing)
        if len(found) == number:
            break
    for thing in taken:
        del pool[thing]
    return found
