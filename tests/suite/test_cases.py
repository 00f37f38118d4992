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


def test_an_import_error_is_excused_only_by_its_own_skipped_scenario(tmp_path):
    (new := tmp_path / "a.py").write_text('DAG("new")')
    (broken := tmp_path / "b.py").write_text('DAG("newer")')
    files = [file("new", 'requires: {airflow: ">=9"}\nruns: [{task: work}]'), file("newer")]
    assert list(cases.excused({new: "", broken: ""}, files)) == [new]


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
    assert names(cases.select(planned, Request(only=("ord*",)))) == ["orders"]
    with pytest.raises(LineproofError, match=r"there is no scenario 'order'\. Did you mean 'orders'\?"):
        cases.select(planned, Request(only=("other", "order")))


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
