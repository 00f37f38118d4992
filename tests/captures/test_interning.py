import json

from hypothesis import given
from hypothesis import strategies as st

from lineproof.captures.interning import Interner
from support import airflow_events as made

VALUES = st.recursive(
    st.sampled_from([None, True, 1, 1.0, "1", "a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["run", "facets"]), inner),
)


@given(st.lists(st.fixed_dictionaries({"run": VALUES, "job": VALUES})))
def test_no_event_changes(events):
    text = json.dumps(events)
    assert json.dumps(list(map(Interner(), json.loads(text)))) == text


def test_equal_parts_are_one_object():
    tries = [made.task_event("START", 1, instance={"try_number": number}) for number in (1, 2)]
    first, second = (event["run"]["facets"]["airflow"] for event in map(Interner(), tries))
    assert first["task"] is second["task"]
    assert first["taskInstance"] != second["taskInstance"]
