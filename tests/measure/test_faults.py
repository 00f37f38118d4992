from hypothesis import given
from hypothesis import strategies as st

import faults

SOURCE = '''
def describe(name, tags, retries=0):
    """A docstring gets no fault."""
    log.info("nor does %s", "a log record")
    facets = dict(name=name.strip())
    if tags and retries > 1:
        facets["tags"] = sorted(tags)
    return [f"{name}!", {"job": facets, "batch": True}]
'''
ALL = list(faults.faults_in("module.py", SOURCE))


class log:
    info = staticmethod(lambda *_: None)


def results(text, on=()):
    names = {"log": log, "__fault__": lambda key: key in on}
    exec(text, names)
    try:
        return [names["describe"](" a ", ["y", "x"], *retries) for retries in ([], [1], [2])]
    except TypeError:
        return "crashed"


def test_each_fault_changes_the_result_but_one():
    switched = faults.with_switches(SOURCE, ALL)
    harmless = [fault.change for fault in ALL if results(switched, [fault.key]) == results(SOURCE)]
    assert (len(ALL), harmless) == (19, ["`0` becomes `1`"])


def test_docstrings_log_records_and_unreachable_lines_get_none():
    assert {fault.line for fault in ALL} == {2, 5, 6, 7, 8}
    assert {fault.line for fault in faults.faults_in("module.py", SOURCE, dead={6, 7})} == {2, 5, 8}


@given(st.lists(st.sampled_from(ALL), min_size=1, unique=True))
def test_faults_that_are_off_change_nothing(chosen):
    switched = faults.with_switches(SOURCE, chosen)
    first = chosen[0]
    assert results(switched) == results(SOURCE)
    assert results(switched, [first.key]) == results(faults.with_switches(SOURCE, [first]), [first.key])


def test_a_seed_fixes_the_sample():
    assert faults.sample(ALL, 7, 5) == faults.sample(ALL, 7, 9)[:5] != faults.sample(ALL, 8, 5)
