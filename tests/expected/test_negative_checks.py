"""A check that passes when its field is absent must name a field that can exist."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.expected import loads, loads_shared
from lineproof.expected.event_fields import find_mistake
from lineproof.model.errors import LineproofError
from support.expecting import file_of


def with_start(template, more=""):
    return f"dag: etl\nruns:\n  - task: load\n    start: {template}\n{more}"


def refusal(source):
    with pytest.raises(LineproofError) as raised:
        file_of(source)
    return raised.value


@pytest.mark.parametrize(
    ("path", "bad", "advice"),
    [
        ("Job.facets.sql", "Job", "Did you mean 'job'?"),
        ("job.facet.sql", "job.facet", "Did you mean 'facets'?"),
        ("outputs.facets", "outputs.facets", "outputs is a list. Write outputs[0], or use $every."),
        ("inputs[0].outputFacets", "inputs[0].outputFacets", "Did you mean 'inputFacets'?"),
        ("job.name.first", "job.name.first", "job.name is a single value."),
        ("run[0]", "run[0]", "run is not a list."),
        ("job.facets.sourcecode", "job.facets.sourcecode", "Did you mean 'sourceCode'?"),
        ("job.facets.source_code", "job.facets.source_code", "Did you mean 'sourceCode'?"),
        ("run.facets.parnet.root", "run.facets.parnet", "Did you mean 'parent'?"),
        ("run.facets.errorMessageRunFacet", None, "Did you mean 'errorMessage'?"),
        ("run.facets.airflow.task.retrys", None, "Did you mean 'retries'?"),
        ("run.facets.airflow.taskinstance", None, "Did you mean 'taskInstance'?"),
        ("run.facets.airflow.taskInstance.mapIndex", None, "Did you mean 'map_index'?"),
        ("job.facets.airflow.tasks.group.load.task_grup", "job.facets.airflow.tasks", "Did you mean"),
        ("outputs[1].facets.columnLinage", None, "Did you mean 'columnLineage'?"),
        ("run.facets.sourceCode", None, "That facet is at job.facets.sourceCode."),
        ("job.facets.sql.text", None, "Choose from: dialect, query."),
    ],
)
def test_a_path_that_cannot_exist(path, bad, advice):
    error = refusal(with_start(json.dumps({path: None})))
    assert error.message.startswith(f"no event has {bad or path}")
    assert f", so this check cannot fail. {advice}" in error.message
    assert error.location.line == 4


@pytest.mark.parametrize(
    "source",
    [
        with_start("{job: {facets: {Sql: null}}}"),
        with_start("{job.facets.Sql: {$optional: why, query: x}}"),
        with_start("{job.facets.Sql: {$value: null}}"),
        with_start("{job.facets.Sql: {$all: [null]}}"),
        with_start("{job.facets.Sql: {$when: {airflow: '3'}, $value: null}}"),
        with_start("{job.facets.Sql: {$if: '{{ try == 2 }}', query: x}}"),
        with_start("{job.facets.Sql: '{{ sql }}'}", "    each: [{try: 1, sql: null}, {try: 2, sql: null}]"),
        with_start("{inputs: {$every: {facets.Schema: null}}}"),
        with_start("{inputs: {$contains: [{name: a, facets.Schema: null}]}}"),
        with_start("{inputs: [{facets.schema.fields: [{Description: null}]}]}"),
        with_start("{run.facets.row_counts: null}", "    end: {run.facets.row_count.rows: 3}"),
        "dag: etl\nruns: [{task: load}]\nall_tasks: {fail: {job.facets.Sql: null}}",
        "dag: etl\nevents: [{task: load, type: START, match: {job.facets.Sql: null}}]",
        [{"eventType": "START", "job": {"name": "etl.load", "facets": {"Sql": None}}}],
    ],
)
def test_every_way_to_allow_absence(source):
    assert "so this check cannot fail" in refusal(source).message


def test_the_shared_file():
    with pytest.raises(LineproofError, match=r"no event has run\.facet,"):
        loads_shared("templates: {quiet: {start: {run.facet.x: null}}}", "_shared.yaml")
    shared = loads_shared("all_tasks: {end: {job.facets.sqls: {n: 1}}}", "_shared.yaml")
    assert loads(with_start("{job.facets.sqls: null}"), "etl.yaml", shared=shared).runs


def test_not_emitted():
    source = "dag: etl\nnot_emitted: [{fields: %s}]"
    assert (
        refusal(source % "run.facet.x").message == "no provider will emit run.facet. Did you mean 'facets'?"
    )
    assert file_of(source % "run.facets.airflow.somethingNew").not_emitted


@pytest.mark.parametrize(
    "source",
    [
        with_start("{run.facets.my_own: null, run.facets.my_airflow: null, job.facets.sql2: null}"),
        with_start("{run.facets.airflow.task.anything: null, run.facets.airflow.dagRun.conf.Retries: null}"),
        with_start("{job.facets.airflow.tasks.operators.load.task_group: null}"),
        with_start("{job.facets.sql.newer: {$optional: only in a later release, $value: 1}}"),
        with_start("{job.facets.sqls: null}", "    end: {job: {facets: {sqls.n: 1}}}"),
        with_start("{job.facets.sqls: '{{ n }}'}", "    each: [{try: 1, n: null}, {try: 2, n: 1}]"),
        with_start("{run.facets.in_rows: null}", "    end: {run.facets.un_rows: 1}"),
        with_start("""{job.facets: "{{ 'sourcecode' not in result }}"}"""),
    ],
)
def test_names_that_may_be_right(source):
    assert file_of(source).runs


def paths(value, at=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield (*at, key)
        yield from paths(child, (*at, key))


def test_no_field_of_a_real_event_is_a_mistake(pytestconfig):
    files = sorted(pytestconfig.rootpath.glob("tests/regressions/captures/*/*.jsonl"))
    found = {
        path for file in files for line in file.read_text().splitlines() for path in paths(json.loads(line))
    }
    assert len(found) > 200
    assert {mistake for path in found if (mistake := find_mistake(path))} == set()


KNOWN = [
    "job.facets.sourceCode",
    "run.facets.nominalTime.nominalEndTime",
    "run.facets.airflow.task.trigger_rule",
]


@given(st.sampled_from(KNOWN), st.data())
def test_any_one_slip_is_found(path, data):
    at = data.draw(st.sampled_from([at for at, letter in enumerate(path) if letter.isalpha()]))
    slip = data.draw(st.sampled_from(["", path[at] * 2, path[at].swapcase(), "q"]))
    assert "cannot fail" in refusal(with_start(json.dumps({path[:at] + slip + path[at + 1 :]: None}))).message
