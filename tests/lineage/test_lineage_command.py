"""``lineproof lineage``: its three formats, its narrowing, and the gaps."""

import json
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from lineproof.captures import Capture, save
from lineproof.lineage import Graph, views
from lineproof.lineage.flow import Flow
from lineproof.model.ledger import Secret
from lineproof.output.text.lineage import lineage_mermaid
from lineproof.output.text.text import printable
from support import airflow_events as made
from support import shop
from support.shop import table


@pytest.fixture
def lineage(cli, tmp_path):
    def call(events, *options):
        status, out, err = cli("lineage", shop.write(tmp_path / "e.jsonl", events), *options)
        assert (status, err) == (0, "")
        return json.loads(out) if "json" in options else out

    return call


def spark(name, parent=None, **datasets):
    facets = {"parent": shop.parent(*parent)} if parent else {}
    return shop.events(name, shop.run_id(name), facets, at=1, **datasets)


def test_text(lineage, pipeline):
    assert (
        lineage(pipeline)
        == """\
Jobs:
  shop.audit
    reads  users in db
    writes log in db
  shop.draw
    reads  totals in db
    writes chart in db
  shop.sum (Query)
    reads  orders in db
    writes totals in db

Datasets:
  chart in db
    height <- totals.total
  log in db
  orders in db
    id
    amount
    note
  totals in db
    key <- orders.id
    total <- orders.amount
  users in db

Tasks with no lineage, by operator:
  BashOperator
    shop.tidy

3 jobs with lineage, 5 datasets, 3 column links, 1 gap
"""
    )


def test_json(lineage, pipeline):
    data = lineage(pipeline, "--format", "json")
    assert data["jobs"][3] == {
        "namespace": "default",
        "name": "shop.sum",
        "kind": "task",
        "operator": "Query",
        "runs": 1,
        "parents": [{"namespace": "default", "name": "shop"}],
        "inputs": [{"namespace": "db", "name": "orders"}],
        "outputs": [{"namespace": "db", "name": "totals"}],
    }
    source = {"namespace": "db", "name": "totals", "column": "total"}
    assert data["datasets"][0]["columns"] == [{"name": "height", "sources": [source]}]
    assert [(gap["kind"], gap["jobs"]) for gap in data["gaps"]] == [("no-lineage", ["shop.tidy"])]


@pytest.mark.parametrize(
    ("options", "jobs", "columns"),
    [
        ("--upstream totals", "sum", {"orders": "id amount note", "totals": "key total"}),
        ("--downstream totals", "draw", {"chart": "height", "totals": "key total"}),
        ("--upstream chart.height", "draw sum", {"chart": "height", "orders": "amount", "totals": "total"}),
        ("--downstream orders.id", "sum", {"orders": "id", "totals": "key"}),
        ("--downstream orders.note", "", {"orders": "note"}),
        ("--upstream log --downstream chart", "audit", {"chart": "height", "log": "", "users": ""}),
    ],
)
def test_narrowing(lineage, pipeline, options, jobs, columns):
    data = lineage(pipeline, "--format", "json", *options.split())
    assert [job["name"][5:] for job in data["jobs"] if job["kind"] == "task"] == jobs.split()
    assert {one["name"]: " ".join(c["name"] for c in one["columns"]) for one in data["datasets"]} == columns


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--upstream total", "no event names dataset 'total'. Did you mean 'totals'?"),
        (
            "--upstream orders.amont",
            "no event names column 'amont' of dataset 'orders'. Did you mean 'amount'?",
        ),
        ("--upstream log.at", "No event gives that dataset's columns."),
        ("--upstream log --namespace s3", "There is dataset 'log' in 'db', in another namespace."),
        ("--namespace db", "--namespace needs --upstream or --downstream"),
    ],
)
def test_a_wrong_name_is_refused(cli, tmp_path, pipeline, options, message):
    status, _, err = cli("lineage", shop.write(tmp_path / "e.jsonl", pipeline), *options.split())
    assert status == 2
    assert message in err


def test_no_events_is_refused(cli, tmp_path):
    status, _, err = cli("lineage", shop.write(tmp_path / "e.jsonl", []))
    assert (status, "there are no events in" in err) == (2, True)


def test_captures_are_joined_through_symlinks(cli, tmp_path):
    stored = table("/warehouse/t", "Id", namespace="hdfs://nn", also=("db", "t"))
    first = shop.write(tmp_path / "a.jsonl", spark("write", inputs=[table("raw")], outputs=[stored]))
    second = spark("read", inputs=[table("t")], outputs=[table("end", key=["t.id"])])
    _, out, _ = cli("lineage", first, shop.write(tmp_path / "b.jsonl", second), "--upstream", "end")
    assert "reads  raw in db" in out
    assert "  /warehouse/t in hdfs://nn\n    (also named t in db)\n" in out
    assert "key <- /warehouse/t.Id in hdfs://nn" in out


def test_a_run_is_read_from_all_its_events_in_any_order(lineage):
    start, end = spark("copy")
    start["inputs"], end["outputs"] = [table("a")], [table("b", x=["a.x"])]
    assert lineage([start, end]) == lineage([end, start])
    assert "reads  a in db" in lineage([start, end], "--upstream", "b.x")


def test_each_kind_of_gap(lineage):
    failed, _ = events = shop.task_run(
        "query", outputs=[table("a.b.t", namespace="postgres://localhost:5432")]
    )
    error = {"errorMessage": "Expected an expression", "task": "SELECT\n  ???"}
    failed["run"]["facets"]["extractionError"] = shop.facet(totalTasks=1, failedTasks=1, errors=[error])
    events += spark("stray", inputs=[table("a.b.t", namespace="postgres://127.0.0.1:5432")])
    events += spark("orphan", ("gone.task", shop.run_id("gone")))
    assert lineage(shop.dag_run() + events).split("\n\n")[2:-1] == [
        "SQL that did not parse:\n  shop.query: Expected an expression, in: SELECT ???",
        "Child jobs with no parent:\n  orphan: its parent gone.task has no events\n"
        "  stray: no parent facet ties it to a task",
        "Split identities:\n  'a.b.t' in 'postgres://localhost:5432' (shop.query) and "
        "'a.b.t' in 'postgres://127.0.0.1:5432' (stray) differ only in the host's name",
    ]


def test_what_is_no_gap(lineage):
    submit = shop.task_run("submit")
    child = spark("app", ("shop.submit", submit[0]["run"]["runId"]), outputs=[table("t")])
    events = shop.dag_run() + submit + child + shop.task_run("crash", ends="FAIL")
    assert lineage(events, "--format", "json")["gaps"] == []


@pytest.mark.parametrize("form", ["text", "json", "mermaid"])
def test_secrets_are_masked(cli, tmp_path, form):
    datasets = [table("t_sesame77", "sesame77", namespace="mysql://me:opensays@db:3306")]
    ledger = made.ledger(made.execution(), secrets=(Secret("the password of db", "sesame77"),))
    events = made.dag_run(*({**event, "outputs": datasets} for event in made.task_run()))
    save([Capture.of(events, ledger)], tmp_path / "e.jsonl")
    status, out, _ = cli("lineage", tmp_path / "e.jsonl", "--format", form)
    assert (status, "3306" in out, "sesame77" in out, "opensays" in out) == (0, True, False, False)


def test_mermaid(lineage, pipeline):
    assert lineage(pipeline, "--format", "mermaid", "--downstream", "totals.total").splitlines() == [
        "flowchart LR",
        '  j0["shop.draw"]',
        '  subgraph d0["chart in db"]',
        '    d0c0(["height"])',
        "  end",
        '  subgraph d1["totals in db"]',
        '    d1c0(["total"])',
        "  end",
        "  d1 --> j0",
        "  j0 --> d0",
        "  d1c0 -.-> d0c0",
        "  %% Tasks with no lineage, by operator: BashOperator: shop.tidy",
    ]


@given(st.text(st.characters(exclude_categories=["Cs"]), min_size=1))
@example('a"] --> b["<img src=x> `*c*` #35; %%{init: {}}%% fa:fa-user\nend')
def test_any_name_stays_one_label_in_mermaid(name):
    view = views.whole(Flow(Graph.of([Capture.of(spark(name, outputs=[table("t")]))])))
    _, job, *rest = lineage_mermaid(view).split("\n")
    label = re.fullmatch(r'  j0\["((?:[\w ./-]|#\d+;)+)"\]', job)[1]
    assert re.sub(r"#(\d+);", lambda found: chr(int(found[1])), label) == printable(name)
    assert rest == ['  d0[("t in db")]', "  j0 --> d0"]


def test_real_spark_and_dbt_events(cli, shared):
    _, out, _ = cli("lineage", *sorted((shared / "producers").glob("*.jsonl")), "--format", "json")
    data = json.loads(out)
    (written,) = (one for one in data["datasets"] if one["name"] == "/tmp/cll_test/tbl1")
    sources = {source["name"] for column in written["columns"] for source in column["sources"]}
    assert sources == {"/tmp/cll_test/cll_source1", "/tmp/cll_test/cll_source2"}
    assert {gap["kind"] for gap in data["gaps"]} == {"no-parent"}
