"""Pair the runs of two captures by job and coordinates. runIds mean nothing across captures."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from hashlib import blake2b
from typing import Any, TypeVar

from lineproof.model.runs import Run
from lineproof.normalize import Normalizer, fingerprint

T = TypeVar("T")


class CapturedRun:
    """A run, with the named values that its capture gives it."""

    def __init__(self, run: Run, normalizer: Normalizer) -> None:
        self.run, self._normalizer = run, normalizer
        self.values = normalizer.values(run)

    def normalize(self, some: dict[str, Any], event: dict[str, Any]) -> dict[str, Any]:
        """Normalize some parts of one of its events."""
        # Whether a facet's _producer is the usual one depends on the event's.
        normalized = self._normalizer.event({"producer": event.get("producer"), **some}, self.values)
        return {key: normalized[key] for key in some}

    def digest(self) -> bytes:
        return blake2b(fingerprint(self._normalizer.events(self.run)), digest_size=16).digest()


Pair = tuple[CapturedRun, CapturedRun]


def pair_by(
    old: Sequence[T], new: Sequence[T], keys: Iterable[Callable[[T], Hashable]]
) -> tuple[list[tuple[T, T]], list[T], list[T]]:
    """Pair in order what has the same key, trying each key on what is left. Also return the rest."""
    pairs, old, new = [], list(old), list(new)
    for key in keys:
        waiting: dict[Hashable, deque[T]] = defaultdict(deque)
        for item in new:
            waiting[key(item)].append(item)
        left = []
        for item in old:
            if like := waiting.get(key(item)):
                pairs.append((item, like.popleft()))
            else:
                left.append(item)
        old, new = left, [item for like in waiting.values() for item in like]
    return pairs, old, new


def by_identity(
    old: Iterable[Sequence[Run]], new: Iterable[Sequence[Run]]
) -> Iterable[tuple[list[CapturedRun], list[CapturedRun]]]:
    """For each job and coordinates, the old and the new runs in time order. Each capture comes in parts."""
    groups: dict[Hashable, tuple[list[CapturedRun], list[CapturedRun]]] = defaultdict(lambda: ([], []))
    for side, parts in enumerate((old, new)):
        for runs in parts:
            normalizer = Normalizer(runs)
            for run in sorted(runs, key=lambda run: run.began or 0):
                identity = run.scenario, run.label, run.clear_number or 0
                groups[identity][side].append(CapturedRun(run, normalizer))
    return groups.values()


def pair_closest(
    old: Sequence[CapturedRun], new: Sequence[CapturedRun], differences: Callable[[Pair], Collection[T]]
) -> tuple[list[tuple[Pair, Collection[T]]], list[CapturedRun], list[CapturedRun]]:
    """Pair runs of one identity: equal ones first, then those that end alike, then in time order.

    Return each pair with its differences, and the runs that are left on each side.
    """
    in_order: list[Callable[[CapturedRun], Hashable]] = [lambda one: one.run.ends, lambda _: None]
    pairs, gone, came = pair_by(old, new, in_order)
    compared = [(pair, differences(pair)) for pair in pairs]
    changed = [(pair, found) for pair, found in compared if found]
    # Digests are costly, and no two runs are equal if all pairs have a difference in common.
    if not changed or (not gone and not came and set.intersection(*(set(found) for _, found in changed))):
        return compared, gone, came
    unsettled = {one for pair, _ in changed for one in pair}.union(gone, came)
    old, new = ([one for one in side if one in unsettled] for side in (old, new))
    pairs, gone, came = pair_by(old, new, [CapturedRun.digest, *in_order])
    return [one for one in compared if not one[1]] + [(pair, differences(pair)) for pair in pairs], gone, came
