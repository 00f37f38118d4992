"""Lists in any order, and what a finding says of their items."""

import json
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.expected.document import placed
from lineproof.expected.template import templates
from lineproof.expected.template.compiling import compile_template
from lineproof.model.findings import Location
from support.airflow_events import task_run
from support.expecting import matched


def table(name, namespace="db", **facets):
    return {"namespace": namespace, "name": name, **({"facets": facets} if facets else {})}


def columns(*names, kind="int"):
    return {"fields": [{"name": name, "type": kind} for name in names]}


def sources(*names):
    return {"fields": {"total": {"inputFields": [{**table("orders"), "field": name} for name in names]}}}


def differences(template, value):
    place = Location("a.yaml", 1)
    return compile_template(placed(template, place), place).compare(value, templates.Scope({}))


A, B, C = map(table, "abc")


@pytest.mark.parametrize(
    ("expected", "actual", "message"),
    [
        ([A, B], [A], 'outputs differs in the START event: missing "b"'),
        ({"$unordered": [A]}, [C, A], 'outputs differs in the START event: extra "c"'),
        ({"$unordered": [A, B]}, [A, B, A], 'outputs differs in the START event: duplicated "a"'),
        ([A], [A, table("a", "other")], 'outputs differs in the START event: extra "a" in "other"'),
        (
            {"$unordered": [A, B]},
            [C, A],
            'output "c": name differs in the START event: missing "b"; extra "c"; this is the nearest item',
        ),
        ({"$unordered": [A, B]}, [table("b", "x"), A], 'output "b": namespace differs in the START event'),
        (
            [table("a", schema=columns("id", "sum"))],
            [table("a", schema=columns("id"))],
            'output "a": fields differs in the START event: missing "sum"',
        ),
        (
            [table("a", schema=columns("id"))],
            [table("a", schema=columns("id", kind="text"))],
            'output "a", column "id": type differs in the START event',
        ),
        (
            [table("a", columnLineage=sources("price", "tax"))],
            [table("a", columnLineage=sources("price"))],
            'output "a", column "total": inputFields differs in the START event: missing "orders"."tax"',
        ),
    ],
)
def test_a_finding_names_what_differs(expected, actual, message):
    source = f"dag: etl\nclosed: false\nruns: [{{task: load, start: {json.dumps({'outputs': expected})}}}]"
    assert [f.message for f in matched(source, [{**e, "outputs": actual} for e in task_run()])] == [message]


@pytest.mark.parametrize("namespace", ["db", "moved"])
def test_named_items_are_each_compared_once(monkeypatch, namespace):
    calls, compare = [], templates.Fields.compare
    monkeypatch.setattr(templates.Fields, "compare", lambda *args: calls.append(1) or compare(*args))
    names = [f"t{number}" for number in range(5000)]
    found = differences({"$unordered": list(map(table, names))}, [table(n, namespace) for n in names[::-1]])
    assert (len(found), len(calls)) == (5000 * (namespace != "db"), 5000)


ITEMS = st.lists(
    st.fixed_dictionaries({}, optional={"name": st.sampled_from("ab"), "n": st.integers(0, 1)}), max_size=5
)


@given(ITEMS, ITEMS, st.sampled_from(["$unordered", "$contains"]), st.randoms())
def test_the_verdict_is_that_of_trying_every_order(wanted, actual, keyword, chance):
    fits = (keyword == "$contains" or len(wanted) == len(actual)) and any(
        all(one.items() <= other.items() for one, other in zip(wanted, chosen, strict=True))
        for chosen in permutations(actual, len(wanted))
    )
    assert (not differences({keyword: wanted}, chance.sample(actual, len(actual)))) == fits
