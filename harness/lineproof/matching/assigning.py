"""Match runs or events to expectations through an index, and find the nearest for those left over."""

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
    #: Equal for expectations that the same items fit.
    identity: Hashable


@dataclass(frozen=True, slots=True)
class Assignment:
    #: For each expectation, the items that it was given.
    given: list[list[int]]
    #: For each expectation, the items that have its pinned values.
    candidates: list[Sequence[int]]
    #: The items that are left, in order. A dict, for quick removal.
    free: dict[int, None]


def follow(value: Any, chain: Iterable[FieldPath]) -> Any:
    for path in chain:
        value = path.find(value)[1]
    return value


def assign(
    expectations: Sequence[Want],
    items: int,
    read: Callable[[int, Any], Any],
    fits: Callable[[int, int], bool],
) -> Assignment:
    """``read(item, where)`` gives the value at a pin's place, and ``fits(expectation, item)`` decides."""
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for number, expectation in enumerate(expectations):
        alike[expectation.identity].append(number)
    groups = list(alike.values())
    shortlists = list(_shortlists([expectations[group[0]].pins for group in groups], items, read))
    demands = [
        Demand(
            _total([expectations[number].count for number in group]),
            shortlist,
            expectations[group[0]].location,
        )
        for group, shortlist in zip(groups, shortlists, strict=True)
    ]
    owners = pair(demands, lambda demand, item: fits(groups[demand][0], item))
    held: dict[int, list[int]] = defaultdict(list)
    for item in sorted(owners):
        held[owners[item]].append(item)
    given: list[list[int]] = [[] for _ in expectations]
    candidates: list[Sequence[int]] = [() for _ in expectations]
    for demand, group in enumerate(groups):
        rest = iter(held[demand])
        for number in group:
            given[number] += islice(rest, expectations[number].count.least)
            candidates[number] = shortlists[demand]
        for number in group:
            most = expectations[number].count.most
            given[number] += islice(rest, None if most is None else most - len(given[number]))
    return Assignment(given, candidates, {item: None for item in range(items) if item not in owners})


def _total(counts: Sequence[Count]) -> Count:
    bounds = [count.most for count in counts if count.most is not None]
    return Count(sum(count.least for count in counts), sum(bounds) if len(bounds) == len(counts) else None)


def _key(value: Any) -> Hashable:
    return None if isinstance(value, dict | list) else value


def _shortlists(
    pinned: Sequence[Mapping[Hashable, Any]], items: int, read: Callable[[int, Any], Any]
) -> Iterator[Sequence[int]]:
    """For each expectation, the items that have its rarest pinned values."""
    numbers: dict[Hashable, int] = {}
    numbered = [
        [(numbers.setdefault(at, len(numbers)), _key(v)) for at, v in pins.items()] for pins in pinned
    ]
    places = list(numbers)
    shared = Counter(pin for pins in numbered for pin in pins)
    indexes: dict[tuple[int, ...], dict[Hashable, list[int]]] = {}
    for pins in numbered:
        selective = [pin for pin in pins if len(pinned) <= FEW or shared[pin] < len(pinned)]
        chosen = dict(sorted(selective, key=shared.__getitem__)[:_PINS_USED])
        signature = tuple(sorted(chosen))
        if signature not in indexes:
            indexes[signature] = defaultdict(list)
            for item in range(items):
                indexes[signature][tuple(_key(read(item, places[place])) for place in signature)].append(item)
        yield indexes[signature][tuple(chosen[place] for place in signature)]


def nearest(
    assignment: Assignment, short: Sequence[int], distance: Callable[[int, int], tuple[int, ...]]
) -> Iterator[tuple[int, int | None]]:
    """Give each expectation in ``short`` the nearest free item. One that lacks two is listed twice."""
    free = assignment.free
    tries = max(3, _COMPARISONS_FOR_NEAREST // max(len(short), 1))
    pools: dict[int, dict[int, None]] = {}
    waiting = list(short)
    # First among the items with its pinned values, so that one misfit does not displace all others.
    for narrow in (True, False):
        left = []
        for expectation in waiting:
            pool = free
            if narrow:
                candidates = assignment.candidates[expectation]
                if id(candidates) not in pools:
                    pools[id(candidates)] = dict.fromkeys(candidates)
                pool = pools[id(candidates)]
            if options := _first_free(pool, free, tries):
                item = min(options, key=lambda option: distance(expectation, option))
                del free[item]
                yield expectation, item
            else:
                left.append(expectation)
        waiting = left
    for expectation in waiting:
        yield expectation, None


def _first_free(pool: dict[int, None], free: dict[int, None], number: int) -> list[int]:
    found: list[int] = []
    taken: list[int] = []
    for item in pool:
        (found if item in free else taken).append(item)
        if len(found) == number:
            break
    for item in taken:
        del pool[item]
    return found
