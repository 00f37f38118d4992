import ast
import json
import logging
import os
import re
import uuid
from dataclasses import replace
from urllib.parse import urlparse

import jinja2
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from lineproof.captures import Capture, save
from lineproof.expected.document import parse, plain
from lineproof.model.ledger import ScenarioRecord, Secret
from lineproof.record import record
from lineproof.record.yaml_writer import block
from support import airflow_events as made
from support.provider_source import provider_suite  # noqa: F401
from support.recordings import PAIRS, anywhere, edited, errors, of_task, read, write
from support.regressions import REGRESSIONS

TEXT = st.lists(
    st.sampled_from([*"\"'\\\n\t #:,{}[]$%-.é\x85\u2028\x00", "{{ x }}", "{%", "no", "3.10", "/tmp/a/", "a"]),
    max_size=6,
).map("".join)
SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(-1e20, 1e20) | TEXT
VALUES = st.recursive(
    SCALARS, lambda v: st.lists(v, max_size=3) | st.dictionaries(TEXT, v, max_size=3), max_leaves=8
)


def recorded(capture, folder, **options):
    result = record(
        capture if isinstance(capture, Capture) else Capture.of(capture),
        folder,
        allow_failure=True,
        **options,
    )
    assert result.ok, result.findings
    return result.files[0]


@pytest.mark.parametrize(("case", "flat"), [*((case, False) for case in PAIRS), ("task-owners", True)])
def test_a_file_from_the_fixed_events_passes_them_and_fails_the_buggy_ones(tmp_path, case, flat):
    recorded(read(case), tmp_path, flat=flat)
    assert errors(read(case), tmp_path) == []
    assert errors(read(case, "buggy"), tmp_path) != []


def test_the_loop_file_is_short_and_passes_lint_and_another_run(cli, shared, tmp_path):
    source = REGRESSIONS / "loop-shared-runid/fixed.jsonl"
    status, out, _ = cli("record", source, "--expected", tmp_path)
    text = (tmp_path / "loops.yaml").read_text()
    common = (tmp_path / "_shared.yaml").read_text()
    assert (status, out.splitlines()) == (
        0,
        [
            f"created   {tmp_path}/loops.yaml (32 runs, {len(text.splitlines())} lines)",
            f"created   {tmp_path}/_shared.yaml ({len(common.splitlines())} lines)",
        ],
    )
    assert len(text.splitlines()) < 180
    assert "      - {map_index: 1, try: 1..2, ends: FAIL, count: 2}\n" in text
    assert (text.count("processingType"), common.count("processingType")) == (0, 1)
    assert cli("lint", tmp_path)[0] == 0
    later = source.read_text().replace("2027-01-02", "2028-05-06").replace("01a2d5c0", "01b00000")
    later = later.replace("/opt/airflow", "/home/ci").replace("localhost:8080", "airflow.example.com")
    assert errors(list(map(json.loads, later.splitlines())), tmp_path) == []


@pytest.mark.parametrize(
    ("case", "most"), [("tags-wrong-type", None), ("task-owners", 120), ("loop-shared-runid", 20)]
)
def test_every_mutant_of_a_stable_value_is_killed(tmp_path, survivors, case, most):
    capture = Capture.of(read(case))
    assert survivors(recorded(capture, tmp_path).file, capture, most) == []


@pytest.mark.parametrize(
    "change",
    [
        {"run__facets__extra": made.facet()},
        {"run__facets__airflow__taskUuid": "7"},
        {"run__facets__airflow__dagRun__start_date": "may"},
        {"run__facets__airflow__dag__fileloc": "/opt/airflow/dags/other.py"},
        {"run__facets__airflow__dag__owner": "team_a"},
        {"run__facets__processing_engine__openlineageAdapterVersion": "new"},
        {"outputs": [{"namespace": "a", "name": "b"}]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_what_varies_is_still_checked_for_its_kind_and_nothing_may_be_added(tmp_path, change):
    events = read("task-owners")
    recorded(events, tmp_path)
    assert "field-mismatch" in {f.rule for f in errors(edited(events, of_task("load"), **change), tmp_path)}


def test_the_order_of_events_does_not_change_the_file(shared, tmp_path):
    events = read("loop-shared-runid")
    one, other = recorded(events, tmp_path / "a"), recorded(events[::-1], tmp_path / "b")
    assert one.path.read_text() == other.path.read_text()


@pytest.fixture(scope="module")
def provider_match(provider_suite):  # noqa: F811
    """The provider's own ``match``, without the operator beside it, which would import Airflow."""
    parser = pytest.importorskip("dateutil.parser")
    module = ast.parse((provider_suite / "operator.py").read_text())
    module.body = [node for node in module.body if isinstance(node, ast.FunctionDef)]
    names = {"os": os, "re": re, "uuid": uuid, "urlparse": urlparse, "parse": parser.parse, "Any": object}
    names |= {
        "log": logging.getLogger(),
        "Environment": jinja2.Environment,
        "TemplateError": jinja2.TemplateError,
    }
    exec(compile(module, "operator.py", "exec"), names)
    return lambda template, event: names["match"](template, event, names["setup_jinja"]())


@pytest.mark.parametrize(
    "case", ["task-owners", "tags-wrong-type", "mapped-shared-runid", "dag-timeout-no-fail"]
)
def test_the_providers_checker_accepts_a_flat_file(tmp_path, provider_match, case):
    odd = made.facet(text="it's {{ ds }}\n\\", none=None, empty={})
    events = edited(read(case), anywhere, run__facets__odd=odd)
    templates = json.loads(recorded(events, tmp_path, flat=True).path.read_text())
    events.sort(key=lambda event: event["job"]["name"])
    assert len(templates) == len(events)
    assert all(map(provider_match, templates, events))
    assert not provider_match(templates[0], {**events[0], "eventTime": "never"})


def test_events_that_break_a_rule_are_refused_unless_waived(cli, tmp_path):
    source = REGRESSIONS / "reschedule-start-af2/buggy.jsonl"
    status, out, _ = cli("record", source, "--expected", tmp_path)
    assert (status, list(tmp_path.iterdir())) == (1, [])
    assert out.startswith("error [repeated-start] reschedule_start.wait, try 1: START was sent 3 times")
    assert out.endswith(
        f"refused   {tmp_path}/reschedule_start.yaml (2 runs)\n\n"
        "Events that break a rule are not recorded. Fix the cause, or give --waive RULE JOB REASON.\n"
    )
    waive = ("--waive", "repeated-start", "*.wait", "pokes on Airflow 2")
    assert cli("record", source, "--expected", tmp_path, *waive)[0] == 0
    assert cli("verify", source, "--expected", tmp_path)[0] == 0
    status, out, _ = cli("record", source, "--expected", tmp_path, "--waive", "time-order", "x", "why")
    assert (status, out.splitlines()[0]) == (
        1,
        "error [unused-waiver] x: the waiver of time-order for x waives nothing",
    )


@pytest.mark.parametrize("flat", [[], ["--flat"]])
def test_no_secret_is_written_even_where_its_leak_is_waived(cli, tmp_path, flat):
    leaks = {"sql": "IDENTIFIED BY 'hunter.22' /tmp/a/b", "uri": "db://u:pw12345@h", "api_key": "k-998877"}
    leaks |= {"hunter.22": 1, "env": [{"name": "DB_PASSWORD", "value": "k-998877"}]}
    events = made.dag_run(*made.task_run(operator=leaks))
    events = edited(
        events, lambda e: e["job"]["name"] == "etl", run__facets__airflowDagRun__dagRun__conf=leaks
    )
    ledger = made.ledger(made.execution(), secrets=(Secret("a password", "hunter.22"),))
    save([Capture.of(events, ledger)], tmp_path / "events.jsonl")
    waivers = ["--waive", "secret-leak", "*", "a test", "--waive", "uri-credentials", "*", "a test"]
    status, out, _ = cli("record", tmp_path / "events.jsonl", "--expected", tmp_path / "e", *waivers, *flat)
    written = "".join(file.read_text() for file in (tmp_path / "e").iterdir())
    assert status == 0
    assert not re.search("hunter|pw12345|998877", written + out)


def test_a_ledger_adds_iterations_silent_tasks_and_the_state(tmp_path):
    events = made.dag_run(*made.task_run(run="1"), *made.task_run(at=5, run="2", ends="FAIL"), ends="FAIL")
    executions = [
        made.execution(iteration=1),
        made.execution(state="failed", at=5, iteration=2),
        made.execution("after", "upstream_failed", executed=False),
        made.execution("quiet", silenced="its emission policy says so"),
    ]
    done = recorded(
        Capture.of(events, made.ledger(*executions, state="failed")), tmp_path, config={"a.b": "1"}
    )
    file = yaml.safe_load(done.path.read_text())
    assert (file["state"], file["config"]) == ("failed", {"a.b": "1"})
    assert done.notes == ("The DAG run failed.", "  etl.load, iteration 2, try 1: failed")
    assert file["runs"][0]["each"] == [{"iteration": 1, "try": 1}, {"iteration": 2, "try": 1, "ends": "FAIL"}]
    assert file["runs"][2:] == [
        {"task": "after", "never_runs": "Airflow sets it to upstream_failed without running it"},
        {"task": "quiet", "absent": "its emission policy says so"},
    ]


def test_repeated_runs_become_rows_with_a_column_for_what_differs(tmp_path):
    runs = [made.task_run(run=str(n), instance={"map_index": n}) for n in range(4)]
    outputs = [[{"namespace": "s3://b", "name": name}] for name in "aaab"]
    runs = [edited(run, anywhere, outputs=own) for run, own in zip(runs, outputs, strict=True)]
    file = yaml.safe_load(
        recorded(made.dag_run(*(e for run in runs for e in run)), tmp_path).path.read_text()
    )
    assert file["runs"][0]["each"] == [
        {"map_index": "0..2", "try": 1, "name": "a"},
        {"map_index": 3, "try": 1, "name": "b"},
    ]


def test_each_dag_and_other_producers_get_a_file_whose_name_is_no_path(tmp_path):
    other = [made.event(kind, at, "../spark/app") for kind, at in (("START", 0), ("COMPLETE", 1))]
    events = [*made.dag_run(*made.task_run()), *made.dag_run(dag="second"), *other]
    assert record(Capture.of(events), tmp_path / "e").ok
    assert sorted(path.name for path in tmp_path.rglob("*.yaml")) == [
        "_shared.yaml",
        "_spark_app.yaml",
        "etl.yaml",
        "second.yaml",
    ]
    assert errors(events, tmp_path / "e") == []
    assert [f.rule for f in errors(events[:-2], tmp_path / "e")] == ["missing-run"]


def test_what_cannot_be_recorded_is_exit_2(cli, tmp_path):
    def message(*argv):
        status, _, err = cli("record", *argv)
        assert status == 2
        return err.removeprefix("lineproof: error: ").replace(f"{tmp_path}/", "").strip()

    empty, events = write(tmp_path / "empty.jsonl", []), write(tmp_path / "a.jsonl", made.dag_run())
    assert (
        message(empty, "--expected", tmp_path / "e")
        == "empty.jsonl: holds no runs, so there is nothing to record"
    )
    assert message(tmp_path / "nope.jsonl") == "nope.jsonl: no such file or folder"
    (tmp_path / "etl.yaml").write_text("dag: another\n")
    assert message(events, "--expected", tmp_path, "--update").startswith("etl.yaml: is not the file of etl")
    assert (tmp_path / "etl.yaml").read_text() == "dag: another\n"


@given(st.dictionaries(TEXT.filter(lambda key: key != "<<"), VALUES, min_size=1, max_size=4))
def test_yaml_reads_back_as_it_was_meant(data):
    assert plain(parse("\n".join(block(data)) + "\n", "a.yaml")) == data


@given(VALUES, VALUES, st.booleans())
def test_any_value_can_be_recorded(tmp_path_factory, one, other, flat):
    tasks = [made.task_run(task=name, run=name, operator={"x": v}) for name, v in (("a", one), ("b", other))]
    assert (
        recorded(made.dag_run(*tasks[0], *tasks[1]), tmp_path_factory.mktemp("e"), flat=flat).status
        == "created"
    )


def test_a_dag_that_completes_and_then_fails_can_be_recorded(tmp_path):
    second = [made.dag_event(kind, at, dag_run="b", run="b") for kind, at in (("START", 30), ("FAIL", 31))]
    file = yaml.safe_load(recorded(made.dag_run() + second, tmp_path).path.read_text())
    assert file["state"] == "failed"
    assert sorted(row["ends"] for row in file["runs"][0]["each"]) == ["COMPLETE", "FAIL"]


def test_a_capture_with_an_enriched_twin_is_recorded_from_the_stock_events(tmp_path):
    twin = made.dag_run(dag_run="b", run="b", extra=made.facet())
    stock = made.ledger(made.execution(executed=False))
    ledger = replace(
        stock,
        scenarios=(ScenarioRecord("etl[loop-facts]", "etl", "b", enriched=True), *stock.scenarios),
        dag_runs=(replace(stock.dag_runs[0], scenario="etl[loop-facts]", dag_run_id="b"), *stock.dag_runs),
    )
    text = recorded(Capture.of(twin + made.dag_run(), ledger), tmp_path).path.read_text()
    assert not re.search("extra|loop_facts", text)
