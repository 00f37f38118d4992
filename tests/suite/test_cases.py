from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.engine.messages import DagFacts
from lineproof.expected import loads
from lineproof.model.errors import LineproofError
from lineproof.settings import Settings
from lineproof.suite import Request, cases


def dags(*names, **triggers):
    return {n: DagFacts(n, Path(f"{n}.py"), Path(), triggers=tuple(triggers.get(n, ()))) for n in names}


def file(dag, more="runs: [{task: work}]"):
    return loads(f"dag: {dag}\n{more}", f"{dag}.yaml", airflow="3.4.1", provider="2.21.0")


def names(found):
    return [case.name for case in found]


def test_a_dag_that_another_file_speaks_of_is_no_scenario_of_its_own():
    files = [file("parent", "runs: [{task: work}, {dag: child}]")]
    found = cases.plan(dags("parent", "child", "other", "x__notrigger"), files, whole=True)
    assert names(found) == ["other", "parent"]


def test_a_file_whose_dag_is_missing_fails_with_a_suggestion_unless_only_some_dags_were_given():
    _, orphan = cases.plan(dags("orders"), [file("ordres")], whole=True)
    assert (orphan.runnable, orphan.fault.hint) == (False, "Did you mean 'orders'?")
    assert names(cases.plan(dags("orders"), [file("ordres")], whole=False)) == ["orders"]


SKIPPED = 'requires: {airflow: ">=9"}\nruns: [{task: work}]'


@pytest.mark.parametrize(
    ("source", "excused"),
    [
        ('DAG("new")', True),
        ('ID = "new"\nwith models.DAG(dag_id=ID): pass', True),
        ("@dag(schedule=None)\ndef new(): pass", True),
        ('DAG("new"); DAG("helper__notrigger")', True),
        ('DAG("newer")', False),
        ('TARGET = "new"\nDAG("nightly")', False),
        ('DAG("new"); DAG("nightly")', False),
        ('DAG("new"); DAG(f"{team}_etl")', False),
        ('DAG("new"', False),
    ],
)
def test_an_import_error_is_excused_only_if_each_of_the_files_dags_is_skipped(tmp_path, source, excused):
    (path := tmp_path / "broken.py").write_text(source)
    found = list(cases.plan({}, [file("new", SKIPPED)], whole=True, errors={path: "ImportError"}))
    assert [case.fault.rule for case in found if not case.skip] == ([] if excused else ["unusable-input"])
    assert [case.name for case in found if case.skip] == ["new"]


def test_a_broken_file_fails_its_own_scenarios_and_only_when_they_are_asked_for(tmp_path):
    (path := tmp_path / "broken.py").write_text('DAG("orders_eu")')
    planned = list(cases.plan(dags("a"), [file("orders_eu")], whole=True, errors={path: "ImportError"}))
    assert [(case.name, case.runnable) for case in planned] == [("a", True), ("orders_eu", False)]
    assert names(cases.named(planned, ["a"], {})) == ["a"]
    planned = list(cases.plan(dags("a"), [], whole=True, errors={path: "ImportError"}))
    assert [case.source for case in cases.named(planned, ["orders_*"], {})] == [path]
    with pytest.raises(
        LineproofError, match=r"(?s)no scenario 'b'.*broken\.py does not import:\n  ImportError"
    ):
        cases.named(planned, ["b"], {})


def test_a_dag_that_only_a_skipped_file_covers_is_skipped_with_it():
    files = [file("parent", 'requires: {airflow: ">=9"}\nruns: [{dag: child}]')]
    child, _ = cases.plan(dags("parent", "child"), files, whole=True)
    assert child.skip.startswith("part of parent, which needs Airflow >=9")


def test_each_named_scenario_is_a_case():
    files = [file("a"), *(file("a", f"scenario: {name}\nconf: {{n: {name}}}") for name in ("full", "empty"))]
    planned = list(cases.plan(dags("a"), files, whole=True))
    assert [(case.name, case.scenario.setup.conf, len(case.files)) for case in planned] == [
        ("a", {}, 1),
        ("a[full]", {"n": "full"}, 1),
        ("a[empty]", {"n": "empty"}, 1),
    ]
    assert names(cases.named(planned, ["a[full]"], {})) == ["a[full]"]
    assert cases.named(planned, ["a"], {}) == planned


def test_asking_for_a_dag_that_runs_inside_another_scenario_says_so():
    found = dags("parent", "child")
    planned = list(cases.plan(found, [file("parent", "runs: [{dag: child}]")], whole=True))
    with pytest.raises(LineproofError, match="the DAG 'child' runs inside the scenario 'parent'"):
        cases.named(planned, ["child"], found)


@given(st.sets(st.text("abc", min_size=1), max_size=12), st.integers(1, 5))
def test_shards_split_a_suite_evenly_with_nothing_lost_or_doubled(ids, count):
    planned = list(cases.plan(dags(*ids), [file("orphan")], whole=True))
    shards = [names(cases.select(planned, Request(shard=(n + 1, count)))) for n in range(count)]
    assert sorted(name for shard in shards for name in shard) == sorted(names(planned))
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


def test_a_triggered_dag_stays_in_the_shard_of_its_trigger():
    planned = list(cases.plan(dags("a", "b", "c", a=["b"]), [], whole=True))
    assert names(cases.select(planned, Request(shard=(1, 2)))) == ["a", "b"]


def test_a_name_that_selects_nothing_is_an_error():
    planned = list(cases.plan(dags("orders", "other"), [], whole=True))
    assert names(cases.named(planned, ["ord*"], {})) == ["orders"]
    with pytest.raises(LineproofError, match=r"there is no scenario 'order'\. Did you mean 'orders'\?"):
        cases.named(planned, ["other", "order"], {})


def test_loop_facts_enrich_every_scenario_once():
    files = [file("a", "loop_facts: both\nruns: [{task: work}]")]
    chosen = cases.select(list(cases.plan(dags("a", "b"), files, whole=True)), Request(loop_facts=True))
    assert [(case.name, case.scenario.setup.loop_facts) for case in chosen] == [
        ("a[loop-facts]", True),
        ("b", True),
    ]


@pytest.mark.parametrize(
    ("paths", "expected", "whole"),
    [
        ([], "expected_events", True),
        (["dags"], "expected_events", True),
        (["."], "expected_events", True),
        (["dags/sub"], "expected_events", False),
        (["dags/a.py"], "expected_events", False),
        (["dags/a.py"], "expected_events/a.yaml", True),
        (["dags/sub"], "elsewhere", True),
    ],
)
def test_when_every_expected_file_must_find_its_dag(tmp_path, paths, expected, whole):
    for folder in ("dags/sub", "expected_events", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "expected_events/a.yaml").touch()
    settings = replace(Settings(), dags=(tmp_path / "dags",), expected=tmp_path / "expected_events")
    assert Request(tuple(tmp_path / path for path in paths)).covers(tmp_path / expected, settings) is whole


def test_the_bare_command_lists_what_it_can_do(cli):
    status, _, err = cli()
    assert status == 2
    assert "write expected files from DAGs" in err
