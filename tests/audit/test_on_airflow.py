"""The audit of real tasks, on a real PostgreSQL and on SQLite. One run serves all the tests."""

import json
import shutil
from importlib.metadata import distributions
from types import SimpleNamespace

import pytest

from support.postgres import PASSWORD, postgres
from support.projects import HEADER, lineproof, write

pytestmark = [pytest.mark.airflow, pytest.mark.slow]

TABLES = """
CREATE SCHEMA mart;
CREATE TABLE orders (id int, amount int);
CREATE TABLE mart.orders (id int, amount int);
CREATE TABLE totals (id int, amount int);
CREATE TABLE refunds (id int);
CREATE TABLE log (id bigint);
CREATE VIEW big AS SELECT * FROM orders;
CREATE MATERIALIZED VIEW mv AS SELECT * FROM orders;
CREATE PROCEDURE load() LANGUAGE sql AS 'INSERT INTO totals SELECT * FROM orders';
CREATE FUNCTION rate() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM refunds';
"""
# Statements that the provider's parser gets wrong, and the tables that must be reported.
WRONG = {
    "call": ("CALL load()", "public.orders public.totals"),
    "do": ("DO $$ BEGIN INSERT INTO log SELECT id FROM orders; END $$", "public.log public.orders"),
    "function": ("INSERT INTO log SELECT rate()", "public.refunds"),
    "search_path": (
        "SET search_path = mart, public; INSERT INTO orders VALUES (1, 1)",
        "mart.orders public.orders",
    ),
    "refresh": ("REFRESH MATERIALIZED VIEW mv", "public.mv public.orders"),
    "copy_in": ("COPY orders FROM STDIN", "public.orders"),
    "copy_out": ("COPY (SELECT id FROM orders) TO STDOUT", "public.orders"),
}
TRUE = {
    "join": "INSERT INTO totals SELECT o.id, o.amount FROM orders o JOIN refunds r ON r.id = o.id",
    "cte": "WITH q AS (SELECT id FROM mart.orders) INSERT INTO log SELECT id FROM q",
    "update": "UPDATE totals t SET amount = o.amount FROM orders o WHERE o.id = t.id",
    "delete": "DELETE FROM totals USING refunds WHERE totals.id = refunds.id",
    "create_as": "CREATE TABLE IF NOT EXISTS copy AS SELECT * FROM orders",
    "create_view": "CREATE OR REPLACE VIEW small AS SELECT * FROM orders",
    "view": "INSERT INTO totals SELECT * FROM big",
    "temporary": "CREATE TEMP TABLE t AS SELECT id FROM orders; INSERT INTO log SELECT id FROM t",
    "truncate": "TRUNCATE TABLE log; INSERT INTO log SELECT id FROM refunds",
}
DAGS = """
import io, sqlite3
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.postgres.hooks.postgres import PostgresHook


class CopyHook(PostgresHook):
    # A cursor's execute() refuses COPY with STDIN or STDOUT.
    def _run_command(self, cursor, sql, parameters):
        if hasattr(cursor, "copy_expert"):
            return cursor.copy_expert(sql, io.StringIO())
        with cursor.copy(sql) as copy:
            return "STDOUT" in sql and list(copy)


class Copy(SQLExecuteQueryOperator):
    def get_db_hook(self):
        return CopyHook("warehouse")


for name, statements in {statements}.items():
    with DAG(name, start_date=datetime(2024, 1, 1), schedule=None):
        for task_id, sql in statements.items():
            kind = Copy if sql.startswith("COPY") else SQLExecuteQueryOperator
            kind(task_id=task_id, conn_id="warehouse", sql=sql, do_xcom_push=False)

with DAG("others", start_date=datetime(2024, 1, 1), schedule=None):
    SQLExecuteQueryOperator.partial(task_id="mapped", conn_id="warehouse").expand(
        sql=["SELECT * FROM orders", "SELECT rate()"]
    )
    SQLExecuteQueryOperator(task_id="stubbed", conn_id="warehouse", sql="SELECT * FROM orders")

    @task
    def on_sqlite():
        with sqlite3.connect(Path(os.environ["AIRFLOW_HOME"], "notes.db")) as db:
            db.execute("CREATE TABLE notes (text)")
            db.execute("INSERT INTO notes VALUES (?)", [{password!r}])

    on_sqlite()
"""
SHARED = """
connections:
  warehouse: "${WAREHOUSE}"
  notes: {conn_type: sqlite, host: "${AIRFLOW_HOME}/notes.db"}
audit: warehouse
"""
FILES = {
    "wrong": "dag: wrong",
    "right": "dag: right",
    "unaudited": "dag: right\nscenario: unaudited\naudit: false",
    "others": "dag: others\naudit: notes\nstubs: [{task: stubbed}]",
}


def verdict(output):
    return json.loads(output[output.index('{\n  "ok"') :])


def audit_findings(found):
    return [one for one in found["findings"] if one["rule"].startswith(("lineage-", "audit-", "unusable-"))]


@pytest.fixture(scope="module", params=["local", "stock"])
def ran(request, tmp_path_factory):
    if not any(distributions(name="apache-airflow-providers-postgres")):
        pytest.skip("needs apache-airflow-providers-postgres")
    root = tmp_path_factory.mktemp("project")
    statements = {"wrong": {name: sql for name, (sql, _) in WRONG.items()}, "right": TRUE}
    write(root / "dags/sql.py", HEADER + DAGS.format(statements=statements, password=PASSWORD))
    write(root / "expected_events/_shared.yaml", SHARED)
    for name, text in FILES.items():
        write(root / f"expected_events/{name}.yaml", f"{text}\nclosed: false\n")
    with postgres() as server:
        database = server.new_database(TABLES)
        options = ["--engine", request.param, "--cores", "2", "--events-out", "e.jsonl", "--format", "json"]
        status, output = lineproof(root, "run", *options, env={"WAREHOUSE": server.uri(database)})
    assert status == 1, output
    shutil.rmtree(root / "dags")
    found = verdict(output)

    def tables(job):
        named = (one["message"].split("'")[1] for one in audit_findings(found) if one["job"] == job)
        return " ".join(sorted(name.removeprefix(f"{database}.") for name in named))

    return SimpleNamespace(root=root, verdict=found, findings=audit_findings(found), tables=tables)


@pytest.mark.parametrize("name", WRONG)
def test_what_the_parser_gets_wrong_is_reported(ran, name):
    assert ran.tables(f"wrong.{name}") == WRONG[name][1]


def test_each_finding_is_an_error_with_its_statement(ran):
    assert {one["severity"] for one in ran.findings} == {"error"}
    details = {one["job"]: one["detail"] for one in ran.findings}
    assert details["wrong.call"] == "INSERT INTO totals SELECT * FROM orders"
    assert details["wrong.refresh"] == WRONG["refresh"][0]


def test_true_lineage_passes(ran):
    assert [one for one in ran.findings if one["scenario"].startswith("right")] == []
    executions = json.loads((ran.root / "e.ledger.json").read_text())["executions"]
    recorded = [one for one in executions if one["dag_id"] == "right" and "audits" in one]
    assert sorted(one["task_id"] for one in recorded if one["audits"][0]["accesses"]) == sorted(TRUE)


def test_mapped_and_stubbed_tasks_and_sqlite(ran):
    assert sorted((one["run"], one["detail"]) for one in ran.findings if one["scenario"] == "others") == [
        ("others.mapped, map index 1, try 1", "SELECT count(*) FROM refunds"),
        ("others.on_sqlite, try 1", "INSERT INTO notes VALUES ('***')"),
    ]


def test_the_saved_capture_gives_the_same_findings_and_holds_no_secret(ran):
    _, output = lineproof(ran.root, "verify", "e.jsonl", "--format", "json")
    again = audit_findings(verdict(output))
    assert sorted((f["run"], f["message"]) for f in again) == sorted(
        (f["run"], f["message"]) for f in ran.findings
    )
    assert PASSWORD not in (ran.root / "e.ledger.json").read_text()


def test_no_event_is_changed(ran):
    from lineproof.captures import Capture

    capture = Capture.open(ran.root / "e.jsonl")

    def content(scenario):
        return {
            (run.job, event.type): (
                event.data["job"],
                event.data["inputs"],
                sorted(event.data["run"]["facets"]),
            )
            for run in capture.runs(scenario=scenario, kind="task")
            for event in run.events
        }

    assert content("right") == content("right[unaudited]") != {}
    assert "lineproof-task-" not in (ran.root / "e.jsonl").read_text()
