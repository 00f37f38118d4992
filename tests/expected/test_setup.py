"""Scenario names, stubs, the DAG run, steps, and ${NAME}."""

import json
from dataclasses import replace
from datetime import datetime, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.expected import expand, expand_setup, load, loads, scenario_label
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.scenario import DagRunSetup, Step, Stub


def read(text):
    return loads(f"dag: etl\n{text}", "etl.yaml", airflow="3.4.1", provider="2.21.0")


def test_a_dag_has_one_file_for_each_scenario(tmp_path):
    (tmp_path / "etl.yaml").write_text("dag: etl")
    (tmp_path / "full.yaml").write_text("dag: etl\nscenario: full\nloop_facts: both")
    plain, full = load(tmp_path)
    names = [scenario.name for file in (plain, full) for scenario in file.scenarios]
    assert names == ["etl", "etl[full]", "etl[full,loop-facts]"]
    assert list(map(scenario_label, [*names, "etl[loop-facts]"])) == [None, "full", "full", None]
    assert [name for name in [*names, "other[full]"] if full.applies_to(name)] == names[1:]
    assert [name for name in [*names, "etl[loop-facts]"] if plain.applies_to(name)] == [
        "etl",
        "etl[loop-facts]",
    ]

    (tmp_path / "same.yaml").write_text("dag: etl\nscenario: full")
    with pytest.raises(
        LineproofError, match=r"same.yaml:1: .*full.yaml is also for the scenario 'etl\[full\]'"
    ):
        load(tmp_path)


def test_stubs():
    stubs = read("""stubs:
  - {task: [a, "b*"], returns: {rows: [1]}}
  - {operator: S3KeySensor}
  - {task: c, raises: down}
  - {task: d, skips: true}
  - {task: e, when: {airflow: "<3"}}
""").setup.stubs
    assert [stub.location.line for stub in stubs] == [3, 3, 4, 5, 6]
    assert [replace(stub, location=None) for stub in stubs] == [
        Stub("a", value={"rows": [1]}),
        Stub("b*", value={"rows": [1]}),
        Stub(operator="S3KeySensor"),
        Stub("c", action="raises", value="down"),
        Stub("d", action="skips", value="stubbed by lineproof"),
    ]


@pytest.mark.parametrize(
    "date", ["2026-03-31", "2026-03-31T00:00:00Z", "2026-03-31 00:00", "2026-03-31t02:00:00+02:00"]
)
def test_a_logical_date_in_any_iso_form(date):
    setup = read(f"dag_run: {{type: backfill, logical_date: '{date}'}}").setup
    assert setup.dag_run == DagRunSetup("backfill", datetime(2026, 3, 31, tzinfo=timezone.utc))


def test_no_logical_date_differs_from_the_default_one():
    assert read("dag_run: {logical_date: null}").setup.dag_run == DagRunSetup(has_logical_date=False)
    assert read("dag_run: {type: scheduled}").setup.dag_run == DagRunSetup("scheduled")


def test_before_and_audit_take_one_name_or_several():
    setup = read("before: [a, b]\naudit: warehouse").setup
    assert (setup.before, setup.audit) == (("a", "b"), ("warehouse",))


@pytest.mark.parametrize(
    "step", ["{kill: {task: a, map_index: 1, worker: true}}", "{kill: a, map_index: 1, worker: true}"]
)
def test_a_kill_step_still_expects_one_dag_run(step):
    file = read(f"steps: [{step}]")
    assert file.setup.steps == (Step("kill", "a", map_index=1, worker=True),)
    assert (file.runs[0].ends, file.runs[0].count.most) == ("COMPLETE", 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scenario: a/b", "`scenario` must be a name of letters"),
        ("scenario: loop-facts", "other than loop-facts"),
        ("stubs: [{returns: 1}]", "a stub needs a `task` or an `operator`"),
        ("stubs: [{task: a, returns: 1, raises: x}]", "exactly one of: returns, raises, skips"),
        ("stubs: [{task: a, return: 1}]", "Did you mean 'returns'?"),
        ("stubs: [{task: a, skips: false}]", "`skips` must be a message, or true"),
        ("dag_run: {type: schedule}", "Did you mean 'scheduled'?"),
        ("dag_run: {type: scheduled, logical_date: null}", "a scheduled run always has a logical date"),
        ("dag_run: {logical_date: 31/03/2026}", "must be an ISO date"),
        ("dag_run: {logical_date: 2026-02-30}", "must be an ISO date"),
        ("steps: [{kill: {map_index: 1}}]", "`kill` needs `task`"),
        ("steps: [{kill: {task: a}, worker: true}]", "move `worker` inside `kill`"),
        ("steps: [{kill: a, state: failed}]", "`state` has no meaning for `kill`"),
        ("steps: [{clear: a, worker: true}]", "`worker` has no meaning for `clear`"),
        ("audit: true", "`audit` must be a connection id"),
        ("env: {A=B: c}", "needs a name without ="),
        ("lineage: [{has_lineage: a}]", "`lineage` belongs in _shared.yaml"),
    ],
)
def test_mistakes_name_their_line(text, message):
    with pytest.raises(LineproofError) as raised:
        read(text)
    assert raised.value.location == Location("etl.yaml", 2)
    assert message in raised.value.message


def test_setup_needs_a_dag():
    with pytest.raises(LineproofError, match=r"spark.yaml:2: `stubs` needs the file to name its `dag`"):
        loads("runs: [{job: a}]\nstubs: [{task: a}]", "spark.yaml")


@pytest.mark.parametrize(
    ("written", "expanded"),
    [
        ("${SET}:${SET}", "5433:5433"),
        ("${SET:-1}", "5433"),
        ("${UNSET:-a b}", "a b"),
        ("${UNSET:-}", ""),
        ("${EMPTY}", ""),
        ("${EMPTY:-1}", "1"),
        ("${UNSET:-${SET}/x}", "5433/x"),
        ("${SET:-${UNSET}}", "5433"),
        ("$${UNSET} $${UNSET:?}", "${UNSET} ${UNSET:?}"),
        ("${AIRFLOW_HOME}/a ${UNSET:-${AIRFLOW_HOME}}", "${AIRFLOW_HOME}/a ${AIRFLOW_HOME}"),
        ("$SET $$ ${1} ${spark.app.name}", "$SET $$ ${1} ${spark.app.name}"),
        ("${TRICKY}", "${SET}"),
    ],
)
def test_references(monkeypatch, written, expanded):
    file = read(f"env: {{A: '{written}'}}")
    for name, value in {"SET": "5433", "EMPTY": "", "TRICKY": "${SET}", "AIRFLOW_HOME": "/mine"}.items():
        monkeypatch.setenv(name, value)
    assert file.setup.env == {"A": written}
    assert expand_setup(file).env == {"A": expanded}


def test_every_part_of_the_setup_is_expanded_when_the_scenario_runs(monkeypatch):
    file = read("""loop_facts: both
config: {openlineage: {namespace: "${X}"}}
conf: {a: ["${X}"]}
connections: {db: {password: "${X}"}}
variables: {v: "${X}"}
stubs: [{task: a, returns: "${X}"}]
dag_run: {logical_date: "${DAY}"}
""")
    monkeypatch.setenv("X", text := 'a"b\\c')
    monkeypatch.setenv("DAY", "2026-03-31")
    scenario = expand(file.scenarios[1], file)
    setup = scenario.setup
    assert (scenario.name, setup.loop_facts, setup.dag_run.logical_date.day) == ("etl[loop-facts]", True, 31)
    assert {
        setup.config["openlineage.namespace"],
        setup.conf["a"][0],
        json.loads(setup.connections["db"])["password"],
        setup.variables["v"],
        setup.stubs[0].value,
    } == {text}


def test_an_unset_name_is_an_error_at_its_line():
    file = read("connections:\n  db:\n    host: h\n    port: ${NO_SUCH_PORT}")
    assert "${NO_SUCH_PORT}" in expand_setup(file, missing_ok=True).connections["db"]
    with pytest.raises(LineproofError) as raised:
        expand_setup(file)
    assert str(raised.value) == (
        "etl.yaml:5: the environment variable NO_SUCH_PORT is not set. Export it, give a default as in "
        "${NO_SUCH_PORT:-default}, or write $${NO_SUCH_PORT} to keep this text"
    )


@pytest.mark.parametrize("text", ["${A-1}", "${A:?why}", "${A:1}", "${ A }", "x${A", "${A:-1"])
def test_a_mistyped_reference_is_an_error(text):
    with pytest.raises(LineproofError, match=r"etl.yaml:2: .* does not start a valid reference"):
        expand_setup(read(f"env: {{A: '{text}'}}"))


@given(st.text("${}:-A_ "))
def test_any_text_can_be_escaped(text):
    file = read(f"env: {{A: '{text.replace('${', '$${')}'}}")
    assert expand_setup(file).env == {"A": text}
