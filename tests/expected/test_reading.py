import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.expected import load, loads
from lineproof.expected.document import parse, plain
from lineproof.expected.template.paths import parse_path
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Setup, Step
from lineproof.model.values import path_text
from support.expecting import file_of

FROZEN = Path(__file__).parent / "frozen/format-1.yaml"


def refusal(text, name="etl.yaml"):
    with pytest.raises(LineproofError) as raised:
        loads(text, name, airflow="3.4.1", provider="2.21.0")
    return str(raised.value)


def test_format_1_fills_the_setup_and_every_section():
    (file,) = load(FROZEN, airflow="3.4.1", provider="2.3.0")
    plain_scenario, enriched = file.scenarios
    assert plain_scenario.setup == Setup(
        config={
            "openlineage.emission_policy": '[{"scope": {"task_id": "quiet"}, "controls": {"emit": false}}]',
            "core.parallelism": "4",
            "core.load_examples": "false",
        },
        conf={"day": "2024-01-01", "full": "no"},
        connections={"files": "file:///tmp", "warehouse": '{"conn_type": "sqlite", "host": "db.sqlite"}'},
        variables={"limits": '{"rows": 3}'},
        env={"PYTHON": "3.10"},
        real_waits=True,
        timeout=90,
        steps=(Step("clear", "load", 2, downstream=False), Step("mark", "load", None, 0, state="failed")),
    )
    assert (enriched.name, enriched.setup.loop_facts) == ("etl[loop-facts]", True)
    assert [row.subject.job for row in file.runs] == ["etl", "etl.load", "etl.load", "child", "spark.save"]
    assert (file.state, file.skip, file.dags, file.deferred_jobs) == (
        "failed",
        None,
        {"etl", "child"},
        {"etl.load"},
    )
    sections = file.silences, file.events, file.bindings, file.logs, file.catalog, file.not_emitted
    assert list(map(len, sections)) == [2, 2, 1, 1, 1, 1]
    assert [(w.rule, w.job, w.location.line) for w in file.waivers] == [("event-count", "etl.query", 46)]
    assert [(b.job, b.path, b.versions) for b in file.known_bugs] == [
        ("etl.load", "job.facets.ownership", "provider <2.4")
    ]
    assert load(FROZEN, airflow="3.4.1", provider="2.4.0rc1")[0].known_bugs == ()


RUN = "dag: etl\nruns:\n  - task: a\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1: is empty, so it would check nothing"),
        ("# later\n", "1: is empty, so it would check nothing"),
        ("{}", "1: names no `dag` and has no `runs`, so it would check nothing"),
        ("hello", "1: is not an expected file, which is a mapping with `runs`, or a list of events"),
        ("format: 2\nnew: 1", "1: is in format 2, and this lineproof reads format 1. Upgrade lineproof"),
        ("dag: a\n---\ndag: b", "2: holds a second YAML document. Give each a file of its own"),
        ("dag: a\nRuns: []", "2: the file has no key 'Runs'. Did you mean 'runs'?"),
        ("dag: 2024", "1: `dag` must be text, not 2024. Put it in quotes."),
        ("dag: a\nreal_waits: yes", '2: `real_waits` must be true or false, not "yes"'),
        ("dag: a\ndag: b", "2: duplicate key 'dag', first on line 1. Keep one"),
        ("dag: a\nconfig: {disabled: true}", "2: 'disabled' needs its section, as in openlineage.disabled"),
        ("dag: a\nwaivers: [{rule: r, task: t}]", "2: an entry of `waivers` needs `reason`"),
        (
            "dag: a\nwaivers: [{rule: r, reason: x}]",
            "2: a waiver needs the `task`, `dag` or `job` that it is for",
        ),
        (
            "dag: a\nknown_bugs: [{rule: r, reason: x}]",
            "2: a known bug needs its range of `airflow` or `provider` versions",
        ),
        ("dag: a\nsteps: [{mark: t}]", "2: `mark` needs a `state`: success, failed or skipped"),
        ("dag: a\nlogs: [{level: INFO}]", "2: this entry needs exactly one of: contains, matches"),
        (
            "dag: a\nrequires: {airflw: '3'}",
            "2: a version condition has no key 'airflw'. Did you mean 'airflow'?",
        ),
        (
            "dag: a\nrequires: {airflow: new}",
            """2: 'new' is not a range of versions. Write ">=3.1", ">=2.10,<3" or "3.1\"""",
        ),
        ("dag: a\ntemplates: {x: {use: x}}", "2: the template 'x' uses itself"),
        ("dag: a\nconf: &c {a: *c}", "2: no anchor &c is complete before this line"),
        (
            "dag: a\nall_tasks: {end: {}}",
            "2: `all_tasks` applies to entries of `runs`, and there is none for it",
        ),
        ("runs: [{task: a}]", "1: the file has no `dag`, so this entry needs a `dag` or a `job`"),
        (
            RUN + "    every_evnt: {}",
            "4: an entry of `runs` has no key 'every_evnt'. Did you mean 'every_event'?",
        ),
        (
            RUN + "    ends: fail",
            """4: `ends` must be COMPLETE, FAIL, ABORT, never or any, not "fail". Did you mean 'FAIL'?""",
        ),
        (RUN + "    count: =>2", """3: '=>2' is not a count. Write 2, ">=2", "<=2" or 1..3"""),
        (RUN + "    try: 3..1", "3: the range 3..1 must rise, and hold at most 200,000 numbers"),
        (
            RUN + "    each: {try: 1..1000, map_index: 1..1000}",
            "4: the file stands for more than 200,000 runs. Use `count`",
        ),
        (
            RUN + "    each: [{itration: 1}]",
            "4: no template uses the variable 'itration'. Did you mean 'iteration'?",
        ),
        (RUN + "    vars: {result: 1}", "4: 'result' is built in. Give the variable another name"),
        (RUN + "    use: x", "4: `templates` has no 'x'. There are none."),
        (RUN + "    fail: {a: 1}", "4: no run of this entry ends in FAIL. Add `ends: FAIL`, or write `end`"),
        (
            RUN + "    absent: why\n    start: {}",
            "5: `absent` says that there are no events, so `start` would check nothing",
        ),
        (RUN + "    absent: true", "4: `absent` must be a reason, as text, not true"),
        (RUN + "    start:\n      a:\n", "5: 'a' has no value. Write null if it means absent"),
        (
            RUN + "    start:\n      a: {{ try }}",
            '5: a key must be text. Quote a value that begins with {{: "{{ ... }}"',
        ),
        (RUN + "    start:\n      a: {$exct: 1}", "5: unknown keyword '$exct'. Did you mean '$exact'?"),
        (
            RUN + "    start:\n      a: '{{ reslt }}'",
            "5: unknown variable 'reslt' for the run on line 3. Did you mean 'result'?",
        ),
        (
            RUN + "    start:\n      a: '{{ is_uid(result) }}'",
            "5: unknown helper 'is_uid'. Did you mean 'is_uuid'?",
        ),
        (
            RUN + "    start: {a: {$cases: [{$when: {airflow: '<3'}, $value: 1}]}}",
            "4: no case holds for Airflow 3.4.1 and provider 2.21.0. Add one, or a last one without $when",
        ),
        ("dag: a\nconf: " + "[" * 150 + "]" * 150, "2: is nested more than 100 levels deep"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_refused_with_its_line(text, message):
    assert refusal(text) == f"etl.yaml:{message}"


def test_a_column_that_one_row_lacks_is_refused():
    text = RUN + "    each:\n      - {rows: 1}\n      - {try: 2}\n    start: {a: '{{ rows }}'}"
    assert refusal(text).startswith("etl.yaml:7: unknown variable 'rows' for the run on line 6.")


def test_a_tab_is_named():
    assert refusal("dag: a\nruns:\n\t- task: a").endswith("Indent with spaces, not tabs")


def test_aliases_count_towards_the_limit():
    levels = [f"  a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(9)]
    assert refusal("\n".join(["dag: a", "conf:", "  a0: &a0 x", *levels])).endswith(
        "more than 300,000 values or 20,000,000 characters. Use `templates`"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"dag": "a",\n"dag": "b"}', "2: duplicate key 'dag', first on line 1. Keep one"),
        ('{"dag": "a",\n"timeout": NaN}', "2: is not valid JSON: NaN is not a number"),
        ('{"dag": "a"\n"runs": []}', "2: is not valid JSON: Expecting ',' delimiter"),
        ("\n" + "[" * 5000 + "]" * 5000, "2: is nested more than 100 levels deep"),
    ],
    ids=range(4),
)
def test_json_is_refused_with_its_line(text, message):
    assert refusal(text, "etl.json") == f"etl.json:{message}"


def test_a_file_as_windows_saves_it_reads_the_same(tmp_path):
    path = tmp_path / "ETL.YAML"
    path.write_bytes(b"\xef\xbb\xbf" + FROZEN.read_bytes().replace(b"\n", b"\r\n"))
    (saved,), (clean,) = load(tmp_path, airflow="3"), load(FROZEN, airflow="3")
    assert (saved.setup, [r.blocks for r in saved.runs]) == (clean.setup, [r.blocks for r in clean.runs])
    assert saved.waivers[0].location.line == clean.waivers[0].location.line
    path.write_text(FROZEN.read_text(), encoding="utf-16")
    with pytest.raises(LineproofError, match=r"ETL\.YAML:1: is not UTF-8 text"):
        load(path)


def test_anchors_and_merges_work():
    file = file_of("dag: etl\nruns:\n  - &first {task: a, try: 1, ends: FAIL}\n  - {<<: *first, try: 2}")
    assert [(row.coordinates, row.ends) for row in file.runs[1:]] == [
        ({"try_number": n}, "FAIL") for n in (1, 2)
    ]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=12,
)


@given(JSON, st.sampled_from([None, 1, "\t"]), st.booleans())
def test_json_reads_as_the_standard_library_reads_it(value, indent, escape):
    text = json.dumps(value, indent=indent, ensure_ascii=escape)
    assert json.dumps(plain(parse(text, "x.json"))) == json.dumps(value)


@given(st.lists(st.text() | st.integers(0, 99), min_size=1, max_size=5))
def test_the_path_in_a_finding_can_be_pasted_into_a_template(steps):
    assert parse_path(path_text(steps)).steps == tuple(steps)


VERSIONED = """
    dag: etl
    requires: {provider: ">=2", reason: it needs the root facet}
    config: {core.x: {$when: {airflow: 3.1}, $value: new}}
    runs:
      - task: load
        ends: {$cases: [{$when: {airflow: "<3"}, $value: never}, {$value: COMPLETE}]}
        each: [{try: 1}, {try: 2, when: {airflow: ">=3", provider: ">=2.21"}}]
      - {task: notify, when: {airflow: 3.10}}
"""


@pytest.mark.parametrize(
    ("airflow", "provider", "config", "rows"),
    [
        ("2.10.5", "2.0.0", {}, ["load never"]),
        ("3.1.8", "2.20.3", {"core.x": "new"}, ["load COMPLETE"]),
        ("3.10.0", "2.21.0rc1", {}, ["load COMPLETE", "load COMPLETE", "notify COMPLETE"]),
    ],
)
def test_conditions_choose_fields_rows_and_runs(airflow, provider, config, rows):
    file = file_of(VERSIONED, airflow, provider)
    assert (file.skip, file.undecided, file.setup.config) == (None, (), config)
    assert [f"{row.subject.task} {row.ends}" for row in file.runs[1:]] == rows


def test_unmet_requires_skips_and_an_unknown_version_does_not():
    reason = "needs provider >=2, and this is Airflow 2.10.5 and provider 1.14.0: it needs the root facet"
    assert file_of(VERSIONED, "2.10.5", "1.14.0").skip == reason
    unknown = file_of(VERSIONED, None, None)
    assert unknown.skip is None
    assert {name for name, _ in unknown.undecided} == {"airflow"}


@pytest.mark.parametrize(
    ("airflow", "suffix"),
    [
        ("2.11.2", ""),
        ("3.0.6", "__af3"),
        ("3.1.8", "__af3_1_plus"),
        ("3.2.1", "__af3_1_plus"),
        ("3.2.2rc1", "__af3_2_2_plus"),
        ("3.3.0", "__af3_3"),
        ("3.4.1", "__af3_2_2_plus"),
        ("4.0.0", ""),
    ],
)
def test_suffixes_choose_as_the_provider_does(tmp_path, airflow, suffix):
    for each in ("", "__af3", "__af3_3", "__af3_1_plus", "__af3_2_2_plus"):
        (tmp_path / f"etl{each}.json").write_text('[{"eventType": "START", "job": {"name": "etl.a"}}]')
    assert [file.path.name for file in load(tmp_path, airflow=airflow)] == [f"etl{suffix}.json"]
    assert load(tmp_path)[0].undecided


def test_two_files_for_one_dag_are_refused_unless_requires_parts_them(tmp_path):
    (tmp_path / "old.yaml").write_text("dag: etl\nrequires: {airflow: '<3'}")
    (tmp_path / "new.yaml").write_text("dag: etl\nrequires: {airflow: '>=2.11'}")
    (tmp_path / "events.ledger.json").write_text("{}")
    assert [file.path.name for file in load(tmp_path, airflow="2.10.5")] == ["old.yaml"]
    assert [file.path.name for file in load(tmp_path, airflow="3.0.0")] == ["new.yaml"]
    with pytest.raises(LineproofError, match=r"new\.yaml is also for the DAG 'etl'"):
        load(tmp_path, airflow="2.11.0")
