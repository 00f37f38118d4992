"""Real provider bugs, live: each fails on the release that had it, and passes on the one that fixed it."""

import re
from pathlib import Path

import pytest

from support.regressions import REGRESSIONS

pytestmark = pytest.mark.slow

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

# The folder in captures/, Airflow, the provider with the bug and without, the rules that fail.
BUGS = [
    ("mapped-shared-runid", "2.10", "1.14.0", "2.0.0", "runid-reused"),
    ("reschedule-start-af2", "2.10", "1.14.0", "2.0.0", "repeated-start"),
    ("dag-timeout-no-fail", "2.10", "2.7.2", "2.7.3", "missing-end provider-warning"),
    ("dag-start-missing", "2.10", "1.12.0", "1.12.1", "missing-start provider-warning"),
    ("task-owners", "2.10", "2.3.0", "2.4.0", "field-mismatch"),
    ("tags-wrong-type", "2.10", "1.11.0", "1.12.1", "field-mismatch"),
    ("root-mismatch", "2.11", "2.8.0", "2.9.0", "root-mismatch"),
    ("loop-shared-runid", "3.4", "2.20.3", "2.21.0rc1", "runid-reused"),
]
each_bug = pytest.mark.parametrize(
    ("bug", "airflow", "buggy", "fixed", "rules"), BUGS, ids=[bug for bug, *_ in BUGS]
)


def run(bug):
    expected = HERE / "expected" / f"{bug}.yaml"
    return "run", REGRESSIONS / bug / "dag.py", *("--expected", expected) * expected.exists()


@each_bug
def test_the_release_with_the_bug_fails(lineproof_on, bug, airflow, buggy, fixed, rules):
    status, errors = lineproof_on(airflow, buggy, *run(bug))
    assert (status, set(errors)) == (1, set(rules.split()))


@each_bug
def test_the_release_with_the_fix_passes(lineproof_on, bug, airflow, buggy, fixed, rules):
    assert lineproof_on(airflow, fixed, *run(bug)) == (0, {})


def test_every_bug_is_reproduced():
    assert {file.parent.name for file in REGRESSIONS.glob("*/buggy.jsonl")} == {bug for bug, *_ in BUGS}


def test_a_deferred_task_may_start_twice(lineproof_on):
    assert lineproof_on("3.3", "2.20.2", *run("deferred-repeats-start")) == (0, {})


def test_the_loop_example_says_that_iterations_share_runids(lineproof_on, tmp_path):
    declared = (ROOT / "expected_events/loops/task_loop.yaml").read_text()
    undeclared = tmp_path / "task_loop.yaml"
    undeclared.write_text(re.sub(r"known_bugs:\n.*\n", "", declared))
    example = (ROOT / "dags/loops/task_loop.py", "--expected", undeclared)
    status, errors = lineproof_on("3.4", "2.20.3", "run", *example)
    assert status == 1
    assert any("iterations share" in finding["message"] for finding in errors["runid-reused"])
