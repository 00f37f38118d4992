import re
from datetime import datetime, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.model.globs import glob_match
from lineproof.model.times import instant, parse_time
from lineproof.model.values import dig, dig_dict, dig_list, dig_text


@given(st.text("ab[?\n", max_size=6), st.text("ab[?**", max_size=5))
def test_a_glob_agrees_with_its_regular_expression(name, pattern):
    expression = ".*".join(map(re.escape, pattern.split("*")))
    assert glob_match(name, pattern) == bool(re.fullmatch(expression, name, re.DOTALL))


def test_a_glob_does_not_backtrack_or_overlap():
    assert not glob_match("a" * 5000, "*a" * 50 + "*b*")
    assert not glob_match("aba", "ab*ba")
    assert glob_match("etl.load[0]", "*.lo*[0]")


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-31",
        "2026-03-31T00:00Z",
        "2026-03-31t00:00:00z",
        "2026-03-31 00:00:00.000000",
        "2026-03-31T02:00:00.000000000+0200",
        "2026-03-30T23:00:00-01",
    ],
)
def test_each_format_of_a_time(text):
    assert parse_time(text) == datetime(2026, 3, 31, tzinfo=timezone.utc)


@pytest.mark.parametrize("text", [None, 5, "", "soon", "2026-02-30T00:00:00Z"])
def test_what_is_no_time(text):
    assert instant(text) is None


def test_digging_never_raises():
    data = {"a": {"b": [1], "c": "text"}}
    assert (dig(data, "a", "b", "x"), dig(data, "a", "c", "x"), dig(data, "x")) == (None, None, None)
    assert (dig_dict(data, "a", "b"), dig_list(data, "a", "c"), dig_text(data, "a")) == ({}, [], None)
    assert (dig_list(data, "a", "b"), dig_text(data, "a", "c")) == ([1], "text")
