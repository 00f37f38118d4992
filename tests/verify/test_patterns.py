import re

from hypothesis import given, settings
from hypothesis import strategies as st

from lineproof.model.patterns import matches


@settings(max_examples=500)
@given(st.text("ab*[.", max_size=6), st.text("ab[.", max_size=6))
def test_a_pattern_matches_what_its_regular_expression_does(pattern, name):
    expression = ".*".join(map(re.escape, pattern.split("*")))
    assert matches(pattern, name) == bool(re.fullmatch(expression, name))


def test_many_stars_do_not_backtrack():
    assert not matches("*a" * 200 + "*b*", "a" * 5000)
