"""Pairing the runs of two captures by what they are. runIds say nothing across captures."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any, TypeVar

from lineproof.model.runs import Run
from lineproof.normalize import Normalizer, fingerprint
from lineproof.normalize.relations import NamedValues

T = TypeVar("T")


@dataclass(frozen=True)
class SteadyRun:
    """A run, and its events without what varies."""

    run: Run
    events: list[dict[str, Any]]
    values: NamedValues

    @cached_property
    def digest(self) -> bytes:
        return blake2b(fingerprint(self.events), digest_size=16).digest()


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


def pair_runs(
    old: Sequence[Run], new: Sequence[Run], *, ledgers: bool
) -> tuple[list[tuple[SteadyRun, SteadyRun]], list[SteadyRun], list[SteadyRun]]:
    """Return the pairs, the runs that are only in the old capture, and those only in the new."""

    def identity(steady: SteadyRun) -> Hashable:
        run = steady.run
        return run.scenario, run.label, run.clear_number or 0

    keys: list[Callable[[SteadyRun], Hashable]] = [
        lambda steady: (identity(steady), steady.digest),
        lambda steady: (identity(steady), steady.run.ends),
        identity,
    ]
    if not ledgers:
        # The coordinates then come from the events, and may be the very thing that changed.
        keys.append(lambda steady: steady.run.job)
    return pair_by(_steadied(old), _steadied(new), keys)


def _steadied(runs: Sequence[Run]) -> list[SteadyRun]:
    steadier = Normalizer(runs)
    return [
        SteadyRun(run, steadier.events(run), steadier.values(run))
        for run in sorted(runs, key=lambda run: run.began or 0)
    ]
