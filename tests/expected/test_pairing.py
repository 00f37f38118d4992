from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lineproof.expected.template import pairing
from lineproof.expected.template.counts import ONE, Count
from lineproof.expected.template.pairing import Demand, pair
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location

PLACE = Location("etl.yaml", 3)
COUNTS = st.sampled_from([ONE, ONE, Count(2, 2), Count(0, 1), Count(1, None), Count(1, 2)])


@settings(max_examples=150)
@given(st.lists(st.tuples(COUNTS, st.sets(st.integers(0, 4))), min_size=1, max_size=4))
def test_it_serves_as_many_as_any_assignment_could(wants):
    things = range(5)
    owners = pair([Demand(count, things, PLACE) for count, _ in wants], lambda d, thing: thing in wants[d][1])

    def score(given):
        held = [given.count(number) for number in range(len(wants))]
        if any(count.most is not None and n > count.most for n, (count, _) in zip(held, wants, strict=True)):
            return (-1, -1)
        return sum(min(n, count.least) for n, (count, _) in zip(held, wants, strict=True)), sum(held)

    choices = [[None, *(d for d, (_, fitting) in enumerate(wants) if thing in fitting)] for thing in things]
    assert all(thing in wants[demand][1] for thing, demand in owners.items())
    assert score(list(owners.values())) == max(map(score, product(*choices)))


def test_it_gives_up_past_the_limit(monkeypatch):
    monkeypatch.setattr(pairing, "MAX_MISFITS", 10)
    with pytest.raises(LineproofError, match=r"etl\.yaml:3: gave up pairing after 10 comparisons"):
        pair([Demand(ONE, range(20), PLACE)], lambda *_: False)
