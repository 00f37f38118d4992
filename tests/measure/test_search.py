"""The search, against a made-up suite whose kills are known."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from search import Results, Search
from trials import Trial

FAULTS = frozenset("abcdefgh")


class MadeUp:
    def __init__(self, kills, hidden_by=None):
        self.cases = kills
        self.hidden_by = hidden_by or {}
        self.versions = dict.fromkeys(kills, "1")
        self.runs = []

    def at_start(self):
        return frozenset("h")

    def fingerprint(self, name):
        return self.versions[name]

    def run(self, name, faults=frozenset()):
        self.runs.append((name, faults))
        reached = frozenset(f for f in FAULTS if self.hidden_by.get(f) not in faults)
        broken = ("field-mismatch",) if faults & reached & set(self.cases[name]) else ()
        return Trial(broken, False, reached, 1)


def searched(suite, folder, group=8):
    search = Search(suite, Results(Path(folder, "results.jsonl")), FAULTS, group)
    search.run()
    return search


@given(st.lists(st.sets(st.sampled_from(sorted(FAULTS))), min_size=1, max_size=3), st.integers(1, 8))
def test_groups_find_the_same_kills_as_single_runs(kills, group):
    with tempfile.TemporaryDirectory() as folder:
        suite = MadeUp({f"s{number}": one for number, one in enumerate(kills)})
        killed = searched(suite, folder, group).killed()
    assert killed.keys() == set().union(*kills)
    assert all((row["scenario"], {fault}) in suite.runs for fault, row in killed.items())


def test_a_fault_that_another_hides_is_run_alone(tmp_path):
    assert searched(MadeUp({"s": "b"}, hidden_by={"b": "a"}), tmp_path).killed().keys() == {"b"}


def test_a_second_start_repeats_only_the_scenarios_that_changed(tmp_path):
    searched(MadeUp({"same": "a", "edited": "b"}), tmp_path)
    suite = MadeUp({"same": "a", "edited": "c"})
    suite.versions["edited"] = "2"
    assert searched(suite, tmp_path).killed().keys() == {"a", "c"}
    assert [name for name, faults in suite.runs if not faults or "a" in faults] == ["edited"]


def test_a_survivor_is_tried_again_without_a_fault_that_masked_it(tmp_path):
    suite = MadeUp({"first": "b", "second": "a"})
    run = suite.run

    def masking(name, faults=frozenset()):
        masked = name == "first" and "a" in faults
        return Trial((), False, FAULTS, 1) if masked else run(name, faults)

    suite.run = masking
    assert searched(suite, tmp_path).killed().keys() == {"a", "b"}


@pytest.mark.parametrize(
    "under_load",
    [Trial(("scenario-aborted",), True, FAULTS, 300), Trial(("missing-end",), False, FAULTS, 40)],
)
def test_a_run_that_load_has_spoiled_is_no_kill_and_is_tried_again(tmp_path, under_load):
    suite = MadeUp({"s": "a"})
    run = suite.run
    suite.run = lambda *arguments: under_load if suite.runs else run(*arguments)
    search = searched(suite, tmp_path)
    assert (search.killed(), search.timed_out()) == ({}, FAULTS)
    search = searched(MadeUp({"s": "a"}), tmp_path)
    assert (search.killed().keys(), search.timed_out()) == ({"a"}, set())


def test_a_scenario_that_fails_with_no_fault_stops_the_search(tmp_path):
    suite = MadeUp({"s": ""})
    suite.run = lambda *_: Trial(("field-mismatch",), False, FAULTS, 1)
    with pytest.raises(SystemExit, match="s does not pass with no fault"):
        searched(suite, tmp_path)
