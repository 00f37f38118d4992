"""Maximum matching: give each demand things that fit it, so that a loose one never starves a strict one."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lineproof.expected.template.counts import Count
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location

MAX_MISFITS = 1_000_000


@dataclass(frozen=True, slots=True)
class Demand:
    count: Count
    #: The things that may fit, by number. Demands with the same candidates should share one list.
    candidates: Sequence[int]
    location: Location


def pair(demands: Sequence[Demand], fits: Callable[[int, int], bool]) -> dict[int, int]:
    """Map each thing that can be given away to its demand. ``fits(demand, thing)`` is asked at most once."""
    pairing = _Pairing(demands, fits)
    # Every lower bound is served before any demand takes more; later moves keep each demand's number.
    pairing.fill([demand.count.least for demand in demands])
    pairing.fill([len(d.candidates) if d.count.most is None else d.count.most for d in demands])
    return pairing.owners


class _Pairing:
    def __init__(self, demands: Sequence[Demand], fits: Callable[[int, int], bool]) -> None:
        self.demands = demands
        self.test = fits
        self.known: dict[tuple[int, int], bool] = {}
        self.misfits = 0
        self.owners: dict[int, int] = {}
        self.held = [0] * len(demands)
        #: For each list of candidates, how many at its front are taken. A thing once taken stays so.
        self.taken: dict[int, int] = {}
        #: Demands from which no chain of exchanges reaches a free thing, now or later.
        self.stuck: set[int] = set()

    def fits(self, demand: int, thing: int) -> bool:
        if (verdict := self.known.get((demand, thing))) is None:
            verdict = self.known[demand, thing] = self.test(demand, thing)
            self.misfits += not verdict
            if self.misfits > MAX_MISFITS:
                message = f"gave up pairing after {MAX_MISFITS:,} comparisons. Tell these entries apart"
                raise LineproofError(
                    f"{message} by a coordinate or a plain value", self.demands[demand].location
                )
        return verdict

    def fill(self, wanted: Sequence[int]) -> None:
        for demand, number in enumerate(wanted):
            self.take_free(demand, number)
        for demand, number in enumerate(wanted):
            while self.held[demand] < number and self.exchange(demand):
                self.held[demand] += 1

    def free(self, demand: int) -> range:
        """The positions in a demand's candidates that may hold a free thing."""
        candidates = self.demands[demand].candidates
        first = self.taken.get(id(candidates), 0)
        while first < len(candidates) and candidates[first] in self.owners:
            first += 1
        self.taken[id(candidates)] = first
        return range(first, len(candidates))

    def take_free(self, demand: int, number: int) -> None:
        candidates = self.demands[demand].candidates
        for position in self.free(demand):
            if self.held[demand] >= number:
                return
            if (thing := candidates[position]) not in self.owners and self.fits(demand, thing):
                self.owners[thing] = demand
                self.held[demand] += 1

    def exchange(self, start: int) -> bool:
        """Get one more thing for a demand, by a chain in which each holder takes another in its place."""
        if start in self.stuck:
            return False
        reached: dict[int, tuple[int, int] | None] = {start: None}
        queue = deque([start])
        while queue:
            demand = queue.popleft()
            candidates = self.demands[demand].candidates
            for position in self.free(demand):
                if (thing := candidates[position]) not in self.owners and self.fits(demand, thing):
                    move: tuple[int, int] | None = demand, thing
                    while move:
                        self.owners[move[1]] = move[0]
                        move = reached[move[0]]
                    return True
            for thing in candidates:
                holder = self.owners.get(thing, demand)
                if holder not in reached and holder not in self.stuck and self.fits(demand, thing):
                    reached[holder] = demand, thing
                    queue.append(holder)
        self.stuck.update(reached)
        return False
