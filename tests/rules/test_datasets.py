import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.model.datasets import DatasetId
from lineproof.model.stores import parse_namespace
from lineproof.rules.dataset_names import check_name
from support.airflow_events import event, facet, findings, relative, said
from support.datasets import DB, run_of, source, table
from support.json_mutants import DROPPED, changed, paths

ORDERS = table("shop.public.orders", ["id", "amount"])


def outcome(events):
    return sorted((finding.rule, finding.severity) for finding in findings(events))


def totals(*sources, columns=("total",), target="total"):
    return table("shop.public.totals", columns, lineage={target: list(sources)})


def named(namespace, name):
    return outcome(run_of([table(name, namespace=namespace)]))


@pytest.mark.parametrize(
    ("namespace", "name"),
    [
        ("postgres://[::1]:5432", 'shop."my.schema".orders'),
        (DB, "shop.public.not_null_orders"),
        (DB, 'shop.public."null"'),
        ("mssql://db:1433", "[Shop].[dbo].[Order Lines]"),
        ("oracle://db:1521", "orcl.example.com.HR.STAFF"),
        ("bigquery", "example.com:acme.shop.orders"),
        ("bigquery", "acme.shop.INFORMATION_SCHEMA.TABLES"),
        ("file", "/dev/null"),
        ("file://", "/data/orders.csv"),
        ("file://box:22", "/codec/none/Nonesuch.csv"),
        ("gs://lake", "/"),
        ("hdfs://cluster", "/warehouse/t"),
        ("redshift://wh.abc.eu-west-1.redshift.amazonaws.com:5439", "dev.public.t"),
        ("duckdb://local", "any thing"),
        ("mine", "file"),
        ("mine", "s3://lake/orders.csv"),
    ],
)
def test_good_names(namespace, name):
    assert named(namespace, name) == []


@pytest.mark.parametrize(
    ("namespace", "name", "severity"),
    [
        (DB, "", "error"),
        (" ", "orders", "error"),
        ("mysql://db:None", "shop.orders", "error"),
        (DB, "None.public.orders", "error"),
        ("duckdb://null", "orders", "error"),
        ("s3://lake", "daily/None/part.csv", "error"),
        ("shop.orders", "mysql://db:3306", "error"),
        ("daily/part.csv", "s3://lake", "error"),
        ("acme.shop.orders", "bigquery", "error"),
        ("/data/orders.csv", "file", "error"),
        ("snowflake://acme-eu", "NONE.PUBLIC.ORDERS", "warning"),
        ("s3://lake", "report_None.csv", "warning"),
        ("s3://lake", "day=null/part.csv", "warning"),
    ],
)
def test_invalid_names(namespace, name, severity):
    assert named(namespace, name) == [("invalid-dataset-name", severity)]


@pytest.mark.parametrize(
    ("namespace", "name", "severity"),
    [
        ("postgres://db", "shop.public.orders", "warning"),
        ("kafka://broker", "orders", "warning"),
        (DB, "public.orders", "warning"),
        ("bigquery", "orders", "warning"),
        (DB, "shop..orders", "error"),
        (DB, "shop/public/orders", "error"),
        (DB, "db.shop.public.orders", "error"),
        (DB, "postgres://db:5432/shop.public.orders", "error"),
        ("postgres://:5432", "shop.public.orders", "error"),
        ("postgres://db:port", "shop.public.orders", "error"),
        ("postgres://loader@db:5432", "shop.public.orders", "error"),
        ("POSTGRES://db:5432", "shop.public.orders", "error"),
        ("bigquery://acme", "acme.shop.orders", "error"),
        ("bigquery", "acme:shop.orders", "error"),
        ("s3://lake/daily", "part.csv", "error"),
        ("file:/data", "orders.csv", "error"),
        ("pubsub", "orders", "error"),
        ("arn:aws:glue:eu-west-1:123456789012", "shop.orders", "error"),
    ],
)
def test_names_against_the_convention(namespace, name, severity):
    assert named(namespace, name) == [("dataset-naming", severity)]


def test_the_names_in_symlinks():
    linked = table("/w/t", namespace="file", links=[("hive://m:9083", "None.t"), ("hive://m", "a.t")])
    assert [(f.rule, f.severity, f.path) for f in findings(run_of([linked]))] == [
        ("invalid-dataset-name", "error", "inputs[0].facets.symlinks.identifiers[0].name"),
        ("dataset-naming", "warning", "inputs[0].facets.symlinks.identifiers[1].namespace"),
    ]


def test_every_store_of_the_convention_is_known_and_its_own_forms_pass(shared):
    page = (shared / "openlineage-spec/naming.md").read_text().partition("## Job Naming")[0]
    rows = [line.split("|")[3:5] for line in page.splitlines() if line.startswith("|") and "`" in line]
    assert len(rows) >= 37

    def examples(cell):
        for form in re.findall(r"`([^`]+)`", cell):
            for one in re.sub(r"[()]", "", form).strip().split(" or "):
                yield re.sub(r"\{[^}]*\}", lambda value: "4321" if "port" in value[0] else "abc", one)

    for namespaces, names in rows:
        for namespace in examples(namespaces):
            assert parse_namespace(namespace).store, namespace
            for name in examples(names):
                assert check_name(DatasetId(namespace, name)) == []
                assert check_name(DatasetId(namespace, f"{namespace}://{name}"))
                assert check_name(DatasetId(f"{namespace}:a:b", name)) or "mssharepoint" in namespace


def test_the_table_in_the_docs():
    page = (Path(__file__).parents[2] / "docs/rules.md").read_text()
    rows = re.findall(r"^\| `(\w+://\S+)` \| `(\S+)` \| (?:passes|an? (warning|error))", page, re.M)
    assert len(rows) == 6
    for namespace, name, severity in rows:
        assert named(namespace, name) == ([("dataset-naming", severity)] if severity else [])


PIECES = st.lists(st.sampled_from([*'./:@"`[] \né', "postgres://", "bigquery", "None", "a", "5"])).map(
    "".join
)


@given(PIECES, PIECES)
def test_any_text_is_checked_without_a_crash(namespace, name):
    assert {finding.path for finding in check_name(DatasetId(namespace, name))} <= {"namespace", "name"}


def test_a_source_that_is_no_input():
    [finding] = findings(run_of([ORDERS], [totals(source(table("public.orders"), "amount"))]))
    assert finding.message == (
        f'the column lineage of "shop.public.totals" in "{DB}" reads "public.orders" in "{DB}", '
        "which is no input of the run"
    )
    assert (finding.path, finding.event_type) == ("outputs[0].facets.columnLineage", "COMPLETE")
    assert finding.hint.startswith(f'The input "shop.public.orders" in "{DB}" may be the same table.')


def test_a_source_of_the_whole_dataset_counts_too():
    output = totals()
    output["facets"]["columnLineage"]["dataset"] = [source(ORDERS, "id")]
    assert outcome(run_of([ORDERS], [output])) == []
    assert outcome(run_of([], [output])) == [("column-source-not-input", "error")]


def test_letter_case_alone_is_a_warning():
    upper = table("SHOP.PUBLIC.ORDERS")
    assert outcome(run_of([ORDERS], [totals(source(upper, "id"))])) == [
        ("column-source-not-input", "warning")
    ]
    assert outcome(run_of([ORDERS], [totals(source(ORDERS, "ID"))])) == [("unknown-column", "warning")]


def test_inputs_and_schemas_add_up_over_a_run():
    first = {"inputs": [ORDERS], "outputs": [table("shop.public.totals", ["total"])]}
    assert outcome(run_of([], [totals(source(ORDERS, "id"), columns=None)], first=first)) == []
    wrong = totals(source(ORDERS, "price"), columns=None, target="sum")
    assert [text.rpartition('5432" ')[2] for text in said(run_of([], [wrong], first=first))] == [
        "writes 'sum', which its own schema lacks",
        "lacks",
    ]


@pytest.mark.parametrize("later", [facet(_deleted=True), facet(fields={})])
def test_a_later_facet_replaces_an_earlier_one(later):
    first = {"outputs": [totals(source(ORDERS, "id"))]}
    assert outcome(run_of(first=first)) == [("column-source-not-input", "error")]
    assert outcome(run_of([], [table("shop.public.totals", columnLineage=later)], first=first)) == []


def test_symlinks_are_followed_in_both_directions_and_across_runs():
    name = table("shop.t", ["id"], namespace="hive://m:9083")
    folder = table("/w/t", ["id"], namespace="file", links=[("hive://m:9083", "shop.t")])
    assert outcome(run_of([folder], [totals(source(name, "id"))])) == []
    assert outcome(run_of([folder], [totals(source(name, "x"))])) == [("unknown-column", "error")]
    reader = run_of([name], [totals(source(folder, "id"))])
    assert outcome(reader) == [("column-source-not-input", "error")]
    assert outcome(reader + run_of([], [folder], job="writer")) == []


@pytest.mark.parametrize(
    ("columns", "column", "known"),
    [
        (None, "x", True),
        ([], "x", True),
        (["address"], "address.city", True),
        ([{"name": "address", "fields": [{"name": "city"}]}], "address.city", True),
        ([{"name": "address", "fields": [{"name": "city"}]}], "address.zip", False),
        (["id"], "", False),
    ],
)
def test_which_columns_a_schema_has(columns, column, known):
    people = table("shop.public.people", columns)
    assert (outcome(run_of([people], [totals(source(people, column))])) == []) == known


def test_many_unknown_columns_are_one_finding():
    [finding] = findings(run_of([ORDERS], [totals(*(source(ORDERS, f"amount{n}") for n in range(2000)))]))
    assert "'amount4' and 1,995 more, which the schema of" in finding.message
    assert (finding.expected, finding.hint) == ("one of 'id', 'amount'", "The schema has 'amount'.")


def test_duplicates():
    assert outcome(run_of([ORDERS], [ORDERS], first={"inputs": [ORDERS]})) == []
    [finding] = findings(run_of([], [ORDERS, table("shop.public.orders")]))
    assert (finding.rule, finding.severity, finding.path) == ("duplicate-dataset", "error", "outputs[1]")
    parts = [table(f"/w/{n}", namespace="file", links=[(DB, ORDERS["name"])]) for n in range(2)]
    assert outcome(run_of(parts)) == []
    assert outcome(run_of([parts[0], ORDERS])) == [("duplicate-dataset", "warning")]


def test_an_extraction_error_shows_its_statement_once():
    errors = [{"errorMessage": "Expected a table\nat line 1", "task": "LOCK"}]
    [finding] = findings(run_of(extractionError=facet(totalTasks=1, failedTasks=1, errors=errors)))
    assert finding.message == "the producer could not extract all lineage: Expected a table"
    assert (finding.rule, finding.detail) == ("extraction-error", "LOCK")
    assert outcome(run_of(extractionError=facet(totalTasks=1, failedTasks=0, errors=[]))) == []
    assert outcome(run_of(extractionError=facet(failedTasks=1, errors=[]))) == [("extraction-error", "error")]


def test_a_fault_is_reported_once_for_each_job():
    runs = [run_of([table("")], job=job, run=f"{job}{n}") for job in "ab" for n in range(3)]
    assert sorted(finding.job for finding in findings([data for run in runs for data in run])) == ["a", "b"]


def test_job_events_and_dataset_events():
    base = {key: event("START", 0)[key] for key in ("eventTime", "producer")} | {"schemaURL": "urn:a"}
    output = totals(source(ORDERS, "id"))
    of_job = base | {"job": {"namespace": "n", "name": "view"}, "outputs": [output]}
    assert outcome([of_job]) == [("column-source-not-input", "error")]
    assert outcome([base | {"dataset": output}]) == []
    [finding] = findings([base | {"dataset": totals(target="sum")}])
    assert (finding.rule, finding.path) == ("unknown-column", "dataset.facets.columnLineage")


def test_a_malformed_event_gives_findings_and_no_crash():
    folder = table(
        "/w/t", [{"name": "a", "fields": [{"name": "b"}]}], namespace="file", links=[(DB, "a.b.c")]
    )
    facets = {
        "extractionError": facet(failedTasks=1, errors=[{"errorMessage": "no", "task": "LOCK"}]),
        "jobDependencies": facet(upstream=[relative("job", "earlier")], trigger_rule="ALL"),
        "nominalTime": facet(nominalStartTime="2026-01-02T00:00:00Z", nominalEndTime="2026-01-01T00:00:00Z"),
    }
    start, end = run_of([folder], [totals(source(folder, "a.b"))], parent=relative("job", "other"), **facets)
    for path in (path for path in paths(end) if path[-1] not in ("_producer", "_schemaURL")):
        for value in (DROPPED, 1, "", [[]], {"a": {}}):
            assert findings([start, changed(end, path, value)])
