"""The checks across scenarios, through ``verify``, ``run`` and pytest."""

import json

import pytest

from lineproof.captures import Capture
from lineproof.verify import Options, verify_all
from support import airflow_events as made
from support import shop
from support.shop import table

SHARED = """\
lineage:
  - {from: {dataset: a}, feeds: {dataset: %s}}
  - has_lineage: two.load
"""


def one_dag(dag, reads, writes):
    events = made.dag_run(*made.task_run(dag=dag), dag=dag)
    events[2] |= {"inputs": [reads], "outputs": [writes]}
    return events


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Two DAGs, each in a capture of its own: a -> one -> b -> two -> c."""
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "expected_events"
    for dag, reads, writes in (("one", "a", "b"), ("two", "b", "c")):
        shop.write(tmp_path / f"{dag}.jsonl", one_dag(dag, table(reads), table(writes)))
        (folder / dag).mkdir(parents=True)
        (folder / dag / f"{dag}.yaml").write_text(f"dag: {dag}\nruns: [{{task: load}}]\n")
    (folder / "_shared.yaml").write_text(SHARED % "c")
    return folder


def outcomes(dags, expected, **options):
    verdict = verify_all([Capture.open(f"{dag}.jsonl") for dag in dags], expected, Options(**options))
    return verdict.ok, [check.status for check in verdict.checks if check.name.startswith("lineage:")]


def test_each_assertion_has_one_outcome_across_captures(project):
    assert outcomes(["one", "two"], project) == (True, ["passed", "passed"])
    (project / "_shared.yaml").write_text(SHARED % "a")
    assert outcomes(["one", "two"], project) == (False, ["failed", "passed"])


def test_with_some_scenarios_nothing_passes_or_fails(project):
    unchecked = ["unchecked", "unchecked"]
    assert outcomes(["two"], project, partial=True) == (True, unchecked)
    assert outcomes(["two"], project / "two") == (True, unchecked)
    assert outcomes(["two"], project / "two/two.yaml") == (True, unchecked)
    assert outcomes(["two"], project / "two", strict=True) == (False, unchecked)


def test_a_failure_gives_its_line_and_can_be_waived(project, cli):
    (project / "_shared.yaml").write_text(SHARED % "cc")
    (project / "old.yaml").write_text("dag: old\nrequires: {airflow: '<2'}\nruns: [{task: a}]\n")
    argv = "verify", "one.jsonl", "two.jsonl", "--expected", "expected_events"
    status, out, _ = cli(*argv)
    assert status == 1
    assert (
        "[lineage-not-connected] dataset 'a' does not feed dataset 'cc': no event names dataset 'cc'" in out
    )
    assert "expected_events/_shared.yaml:2" in out
    assert "Did you mean 'c'? If it needs a scenario that was skipped (old), give it a `when`." in out
    assert cli(*argv, "--waive", "lineage-not-connected", "*", "not built yet")[0] == 0


def test_a_split_between_captures_is_a_warning_with_no_expected_file(cli, tmp_path):
    local, loopback = (
        table("a.b.t", namespace=f"postgres://{host}:5432") for host in ("localhost", "127.0.0.1")
    )
    one = shop.write(tmp_path / "one.jsonl", one_dag("one", table("a"), local))
    two = shop.write(tmp_path / "two.jsonl", one_dag("two", loopback, table("c")))
    status, out, _ = cli("verify", one, two, "--format", "json")
    (finding,) = json.loads(out)["findings"]
    assert (status, finding["rule"]) == (0, "dataset-identity-split")
    assert "(one.load)" in finding["message"]
    assert "(two.load)" in finding["message"]
    assert not verify_all([Capture.open(one), Capture.open(two)], None, Options(strict=True)).ok
