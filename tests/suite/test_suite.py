"""One small project with a mistake of each kind, run once."""

import json

import pytest

from lineproof.engine.messages import DagFacts
from lineproof.model.scenario import Scenario, Setup, Stub
from lineproof.suite import stubs
from support.projects import lineproof, write, write_dag, write_expected

CALL = "import socket; closed = socket.socket(); closed.bind(('127.0.0.1', 0)); "
CALL += "socket.create_connection(closed.getsockname())"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    write_dag(root, "api", CALL)
    write_dag(root, "no_file", "assert os.environ['REGION'] == 'eu'")
    write(root / "dags/broken.py", "from airflow import DAG\nimport no_such_module")
    write(root / "expected_events/_shared.yaml", "env: {REGION: '${REGION:-eu}'}")
    write_expected(root, "api")
    for name, setup in {
        "stubbed": "stubs: [{task: work}]",
        "typo": "stubs: [{task: wrok}]",
        "unset": "env: {PORT: '${NO_SUCH_PORT}'}",
    }.items():
        write(
            root / f"expected_events/{name}.yaml",
            f"dag: api\nscenario: {name}\n{setup}\nruns: [{{task: work}}]",
        )
    (root / ".lineproof").touch()
    return root


@pytest.fixture(scope="module")
def verdict(project):
    status, output = lineproof(project, "run", "--format", "json")
    assert status == 2, output
    return json.loads(output[output.index("\n{") :])


def findings(verdict, scenario):
    return {finding["rule"]: finding for finding in verdict["findings"] if finding["scenario"] == scenario}


@pytest.mark.airflow
class TestOneRun:
    def test_each_scenario_has_its_own_verdict(self, verdict):
        assert {one["name"]: one["status"] for one in verdict["scenarios"]} == {
            "api": "failed",
            "api[stubbed]": "passed",
            "api[typo]": "failed",
            "api[unset]": "failed",
            "dags/broken.py": "failed",
            "no_file": "failed",
        }
        assert "no_such_module" in findings(verdict, "dags/broken.py")["unusable-input"]["detail"]
        assert "NO_SUCH_PORT is not set" in findings(verdict, "api[unset]")["unusable-input"]["message"]

    def test_the_shared_setup_reaches_a_dag_with_no_file(self, verdict):
        [finding] = findings(verdict, "no_file").values()
        assert (
            finding["hint"] == "Write one with: lineproof record dags/no_file.py --expected expected_events"
        )

    def test_stubs_are_suggested_listed_and_checked(self, verdict):
        assert findings(verdict, "api")["dag-state"]["hint"].endswith("stubs: [{task: work}]")
        assert [job for one in verdict["scenarios"] for job in one["stubbed"]] == ["api.work"]
        [typo] = findings(verdict, "api[typo]").values()
        assert (typo["message"], typo["hint"]) == (
            "the stub for task 'wrok' matches no task",
            "Did you mean 'work'?",
        )

    def test_a_capture_that_cannot_be_kept_is_a_note(self, verdict):
        assert any("could not be kept in .lineproof" in note for note in verdict["notes"])


@pytest.mark.airflow
def test_an_empty_shard_says_so_and_an_unrelated_broken_file_is_a_note(project):
    status, output = lineproof(project, "run", "--dag", "api[stubbed]", "--shard", "2/2")
    assert (status, output.splitlines()[-3:]) == (
        0,
        [
            "note: Shard 2/2 is empty: it has no scenario to run.",
            "note: Not asked for, and not importable: dags/broken.py.",
            "EMPTY: no findings in 0 events of 0 runs",
        ],
    )


def unused(*given, before=()):
    def facts(dag, task, classes, **more):
        return DagFacts(dag, None, None, tasks={task: frozenset(classes)}, **more)

    dags = {
        "etl": facts("etl", "call", ["HttpOperator", "BaseOperator"], triggers=("child",)),
        "child": facts("child", "load", []),
        "other": facts("other", "wait", []),
    }
    tasks = stubs.tasks_of(stubs.reachable(Scenario("etl", "etl", Setup(before=before)), dags))
    return [(finding.message, finding.hint) for finding in stubs.unused(given, tasks)]


def test_a_stub_may_match_any_dag_that_runs_in_the_scenario():
    assert unused(Stub(operator="BaseOperator"), Stub("lo*"), Stub("other.wait"), before=("other",)) == []
    assert unused(Stub("wait")) == [("the stub for task 'wait' matches no task", "Correct it, or remove it.")]


def test_a_mistyped_operator_and_a_hidden_stub_are_named():
    assert unused(Stub(operator="HTTPOperator"), Stub("*"), Stub("call")) == [
        ("the stub for operator 'HTTPOperator' matches no task", "Did you mean 'HttpOperator'?"),
        ("the stub for task 'call' matches only tasks that an earlier stub replaces", None),
    ]
