"""_shared.yaml, and finding the files of a folder."""

import re
from pathlib import Path

import pytest

from lineproof.captures import Capture
from lineproof.expected import expand_setup, load, load_shared, loads_shared
from lineproof.lint import lint
from lineproof.matching import match
from lineproof.model.assertions import Feeds, HasLineage, NodeSelector
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from support.airflow_events import task_run

ETL = "dag: etl\nruns: [{task: load}]\n"
FLAT = '[{"eventType": "START", "job": {"name": "flat.a", "namespace": "default"}}]'


@pytest.fixture
def folder(tmp_path):
    def write(**files):
        for name, text in files.items():
            path = tmp_path / "expected_events" / (name if "." in name else f"{name}.yaml")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return tmp_path / "expected_events"

    return write


def checked_lines(file, job):
    (row,) = [row for row in file.runs if row.subject.job == job]
    return [(Path(b.template.location.file).stem, b.template.location.line) for b in row.blocks]


def test_a_file_overrides_the_shared_setup(folder):
    path = folder(
        _shared="""
config: {core: {parallelism: 2}, openlineage.namespace: shared}
connections: {DB: "${NEVER_NEEDED}", s3: "aws://"}
env: {A: 1, b: 1}
stubs: [{operator: Slack}]
audit: db
""",
        etl="""dag: etl
config: {core.parallelism: 4}
connections: {db: "sqlite://"}
env: {A: 2, B: 2}
stubs: [{task: a}]
audit: [other, db]
""",
        quiet="dag: quiet\naudit: false\nshared: false",
    )
    etl, quiet = load(path)
    setup = expand_setup(etl)
    assert setup.config == {"core.parallelism": "4", "openlineage.namespace": "shared"}
    assert setup.connections == {"db": "sqlite://", "s3": "aws://"}
    assert setup.env == {"A": "2", "b": "1", "B": "2"}
    assert [(stub.task, stub.shared) for stub in setup.stubs] == [("a", False), (None, True)]
    assert (setup.audit, quiet.setup.audit) == (("db", "other"), ())
    for needs_it in (quiet, load_shared(path)):
        with pytest.raises(LineproofError, match=r"_shared.yaml:3: the environment variable NEVER_NEEDED"):
            expand_setup(needs_it)


def test_shared_checks_reach_every_entry_that_does_not_opt_out(folder):
    path = folder(
        _shared="""vars: {owner: airflow}
all_runs: {start: {job.namespace: default}}
all_tasks: {end: {run.facets.airflow.task.owner: "{{ owner }}"}}
templates:
  sql: {start: {job.facets.sql.query: a}}
""",
        a="dag: a\nvars: {owner: me}\nruns: [{task: one, use: sql}, {task: two, shared: false}]",
        b="dag: b\nshared: false\ntemplates: {sql: {start: {inputs: []}}}\nruns: [{task: one, use: sql}]",
        **{"flat.json": FLAT},
    )
    a, b, flat = load(path)
    assert checked_lines(a, "a") == [("_shared", 2)]
    assert checked_lines(a, "a.one") == [("_shared", 2), ("_shared", 3), ("_shared", 5)]
    assert checked_lines(a, "a.two") == []
    assert checked_lines(b, "b.one") == [("b", 3)]
    assert [row.variables["owner"] for row in (a.runs[1], b.runs[1])] == ["me", "airflow"]
    assert [(name, at.line) for name, at in a.shared.blocks] == [("all_runs.start", 2), ("all_tasks.end", 3)]
    assert not flat.runs


def test_a_failed_shared_check_points_at_the_shared_file(folder):
    path = folder(_shared="all_tasks:\n  start: {job.namespace: prod}", etl=f"{ETL}closed: false")
    findings = match(load(path)[0], Capture.of(task_run()).runs())
    assert [(f.rule, f.location) for f in findings] == [
        ("field-mismatch", Location(f"{path}/_shared.yaml", 2))
    ]


def test_a_shared_check_that_needs_a_variable_names_the_run_that_lacks_it(folder):
    path = folder(_shared='all_tasks: {start: {job.namespace: "{{ space }}"}}', etl=ETL)
    with pytest.raises(LineproofError, match=r"_shared.yaml:1: unknown variable 'space' .* at .*etl.yaml:2"):
        load(path)


def test_a_condition_that_cannot_be_decided_reaches_each_file(folder):
    path = folder(_shared="all_tasks: {start: {inputs: {$when: {airflow: '3'}, $value: []}}}", etl=ETL)
    assert load(path)[0].undecided == (("airflow", Location(f"{path}/_shared.yaml", 1)),)


@pytest.mark.parametrize("given", ["team", "team/etl.yaml"])
@pytest.mark.parametrize("name", ["_shared.yaml", "_Shared.YML", "_shared.json"])
def test_it_applies_to_one_file_or_subfolder(folder, given, name):
    path = folder(**{name: '{"env": {"A": "1"}}', "team/etl.yaml": ETL})
    assert load(path / given)[0].setup.env == {"A": "1"}


def test_a_shared_file_outside_the_project_is_not_read(folder):
    path = folder(**{"../_shared.yaml": "env: {A: 1}"}, etl=ETL)
    assert load(path)[0].setup.env == {}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"team/_shared.yaml": "env: {}"}, "a project has one _shared.yaml. Put it in"),
        ({"_shared.yaml": "env: {}", "_shared.yml": "env: {}"}, "Merge them"),
        ({"_shared__af3.yaml": "env: {}"}, "takes no version suffix"),
        ({"_shared.yaml": "runs: []"}, "`runs` belongs in a DAG's own file"),
        ({"_shared.yaml": "conections: {}"}, "Did you mean 'connections'?"),
        ({"_shared.yaml": "[]"}, "must be a mapping"),
        ({"shared.yaml": "env: {A: 1}"}, "Setup for all DAGs goes in _shared.yaml"),
    ],
)
def test_mistakes(folder, files, message):
    with pytest.raises(LineproofError, match=re.escape(message)):
        load(folder(etl=ETL, **files))


def test_lineage_assertions():
    shared = loads_shared(
        """lineage:
  - {from: {dataset: a, column: id}, feeds: {dataset: b, namespace: "pg*"}}
  - has_lineage: [etl.load, "report.*"]
  - {has_lineage: old, when: {airflow: "<3"}}
""",
        "_shared.yaml",
        airflow="3.1.0",
    )
    assert shared.lineage == (
        Feeds(
            NodeSelector(None, "a", "id"),
            NodeSelector(dataset="b", namespace="pg*"),
            Location("_shared.yaml", 2),
        ),
        HasLineage("etl.load", Location("_shared.yaml", 3)),
        HasLineage("report.*", Location("_shared.yaml", 3)),
    )


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ("", "must be a list that is not empty"),
        ("{feeds: {job: a}}", "`feeds` needs `from`"),
        ("{from: {job: a}}", "exactly one of: feeds, has_lineage"),
        ("{from: {job: a}, has_lineage: a}", "`from` has no meaning"),
        ("{from: {job: a, dataset: a}, feeds: {job: b}}", "exactly one of: job, dataset"),
        ("{from: {job: a, column: c}, feeds: {job: b}}", "`column` has no meaning for `job`"),
        ("{from: {dataset: a, column: c}, feeds: {job: b}}", "not to jobs"),
        ("{has_lineage: []}", "not empty"),
    ],
)
def test_mistakes_in_lineage_assertions(items, message):
    with pytest.raises(LineproofError, match=f"_shared.yaml:1: .*{re.escape(message)}"):
        loads_shared(f"lineage: [{items}]", "_shared.yaml")


def test_the_documented_example_is_read():
    page = (Path(__file__).parents[2] / "docs/expected-files.md").read_text()
    (example,) = re.findall(r"```yml\n(.*?)```", page, re.DOTALL)
    assert len(loads_shared(example, "_shared.yaml").lineage) == 1


def test_lint_reports_each_mistake_of_the_shared_file_once(folder):
    path = folder(
        _shared="""env: {A: "${NOT_SET}", B: "${A:?}"}
all_tasks: {start: {job.namespace: "{{ result }}"}}
templates:
  used: {start: {inputs: []}}
  unused: {start: {inputs: []}}
stubs: [{task: a, when: {airflow: "<2"}}]
""",
        a="dag: a\nruns: [{task: t, use: used}]",
        b="dag: b\nruns: [{task: t}]",
    )
    findings, files = lint([path])
    assert files == 3
    assert [(Path(f.location.file).stem, f.location.line, f.rule) for f in findings] == [
        ("_shared", 1, "invalid-file"),
        ("_shared", 2, "cannot-fail"),
        ("_shared", 5, "unused-template"),
        ("_shared", 6, "never-chosen"),
    ]


def test_linked_folders_are_read_once(folder):
    path = folder(**{"../elsewhere/b.yaml": "dag: b", "own/a.yaml": "dag: a"})
    (path / "more").symlink_to("../elsewhere")
    (path / "again").symlink_to("own")
    (path / "own/loop").symlink_to("..")
    assert [str(file.path.relative_to(path)) for file in load(path)] == ["more/b.yaml", "own/a.yaml"]


@pytest.mark.parametrize("target", ["../gone", "more"])
def test_a_broken_link_is_an_error(folder, target):
    path = folder(etl=ETL)
    (path / "more").symlink_to(target)
    with pytest.raises(LineproofError, match="more: is a broken link"):
        load(path)
