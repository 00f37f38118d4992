"""The PostgreSQL recorder on a real server, without Airflow."""

import multiprocessing
import os
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest

from lineproof.audit import recording
from support.auditing import audit_findings, differences, recorded
from support.postgres import AUDITED, PASSWORD, postgres

TABLES = """
CREATE SCHEMA mart;
CREATE TABLE orders (id int PRIMARY KEY, amount int);
CREATE TABLE mart.orders (id int, amount int);
CREATE TABLE totals (id int, amount int);
CREATE TABLE lines (id serial, of_order int REFERENCES orders ON DELETE CASCADE);
CREATE TABLE "Odd Name" (id int);
CREATE VIEW big AS SELECT * FROM orders;
CREATE VIEW bigger AS SELECT * FROM big;
CREATE MATERIALIZED VIEW mv AS SELECT * FROM orders;
CREATE UNIQUE INDEX ON mv (id);
INSERT INTO orders VALUES (1, 1);
"""
# A statement, and the tables that lineage must name as inputs and as outputs.
STATEMENTS = [
    ("INSERT INTO totals SELECT * FROM orders", "orders", "totals"),
    ("UPDATE totals t SET amount = o.amount FROM orders o WHERE o.id = t.id", "orders", "totals"),
    ("INSERT INTO totals SELECT * FROM totals", "totals", "totals"),
    (
        "WITH gone AS (DELETE FROM totals RETURNING *) INSERT INTO mart.orders TABLE gone",
        "",
        "totals mart.orders",
    ),
    ("CREATE TABLE copy AS SELECT * FROM orders", "orders", "copy"),
    ("SELECT * INTO mart.copy FROM orders", "orders", "mart.copy"),
    ("TRUNCATE TABLE ONLY totals, mart.orders RESTART IDENTITY", "", "totals mart.orders"),
    ("-- it's; TRUNCATE lines\nTRUNCATE Totals; SELECT 'TRUNCATE lines' FROM orders", "orders", "totals"),
    ("REFRESH MATERIALIZED VIEW CONCURRENTLY mv", "orders", "mv"),
    ("SELECT * FROM mv", "mv", ""),
    ("SELECT * FROM bigger", "bigger", ""),
    ("SELECT * FROM bigger", "orders", ""),
    ("UPDATE big SET amount = 2", "", "big"),
    ("SELECT * FROM big JOIN orders USING (id)", "orders", ""),
    ("SELECT * FROM orders FOR UPDATE", "orders", ""),
    ("INSERT INTO lines (of_order) VALUES (1)", "", "lines"),
    ("DELETE FROM orders", "", "orders lines"),
    ("CREATE TEMP TABLE t AS TABLE orders; INSERT INTO totals TABLE t; TRUNCATE t", "orders", "totals"),
    ("CREATE TABLE t AS TABLE orders; INSERT INTO totals TABLE t; DROP TABLE t", "orders", "totals"),
    (
        "CREATE TABLE new AS TABLE orders; ALTER TABLE totals RENAME TO old; "
        "ALTER TABLE new RENAME TO totals; DROP TABLE IF EXISTS old CASCADE",
        "orders",
        "totals",
    ),
    ("DO $$ BEGIN\nINSERT INTO totals\nTABLE orders; TRUNCATE lines; END $$", "orders", "totals lines"),
    ("SELECT * FROM information_schema.columns WHERE table_name = 'orders'; TABLE pg_am", "", ""),
    ("EXPLAIN SELECT * FROM orders", "", ""),
    ("ALTER TABLE totals ADD FOREIGN KEY (id) REFERENCES orders", "", ""),
    ("CREATE TABLE t (a int, b int GENERATED ALWAYS AS (a) STORED); CREATE INDEX ON totals (id)", "", ""),
]
# Lineage that names more than it must, and is true.
ALSO_TRUE = [
    ("CREATE VIEW v AS SELECT * FROM orders JOIN totals USING (id, amount)", "orders totals", "v"),
    ("CREATE TABLE IF NOT EXISTS totals (id int)", "", "totals"),
    ("DROP TABLE IF EXISTS totals, never_there", "", "totals never_there"),
    ("CREATE TEMP TABLE t AS TABLE orders; SELECT * FROM t", "orders t", "t"),
    ("UPDATE totals SET amount = amount + 1", "totals", "totals"),
    ("SELECT * FROM bigger", "bigger big orders", ""),
]


@pytest.fixture(scope="module")
def server():
    with postgres() as running:
        yield running


def database_on(server, monkeypatch, more=""):
    name = server.new_database(TABLES + more)
    monkeypatch.setenv("AIRFLOW_CONN_DB", server.uri(name))

    def full(tables):
        return " ".join(f"{name}.{one if '.' in one else f'public.{one}'}" for one in tables.split())

    def psql(sql, application=None):
        uri = server.uri(name) + (f"?application_name={application}" if application else "")
        subprocess.run([server.programs / "psql", "-qX", uri, "-c", sql], check=True, capture_output=True)

    namespace = f"postgres://localhost:{server.port}"
    return SimpleNamespace(
        name=name,
        namespace=namespace,
        full=full,
        psql=psql,
        run=lambda sql, **options: server.run(name, sql, **options),
        differences=lambda audits, inputs="", outputs="": [
            line.replace(f"{name}.", "").replace("public.", "")
            for line in differences(audits, namespace, full(inputs), full(outputs))
        ],
    )


@pytest.fixture
def db(server, monkeypatch):
    return database_on(server, monkeypatch)


@pytest.mark.parametrize("extension", ["", "CREATE EXTENSION pgaudit"], ids=["plain", "extension"])
@pytest.mark.parametrize(("sql", "inputs", "outputs"), STATEMENTS)
def test_true_lineage_passes_and_each_table_is_needed(server, monkeypatch, extension, sql, inputs, outputs):
    db = database_on(server, monkeypatch, extension)
    audits = recorded(lambda: db.run(sql))
    assert db.differences(audits, inputs, outputs) == []
    assert len(db.differences(audits)) == len(f"{inputs} {outputs}".split())
    assert db.differences(audits, f"{inputs} other", outputs) == ["adds inputs other"]


@pytest.mark.parametrize(("sql", "inputs", "outputs"), ALSO_TRUE)
def test_lineage_may_name_views_definitions_and_temporary_tables(db, sql, inputs, outputs):
    assert db.differences(recorded(lambda: db.run(sql)), inputs, outputs) == []


def test_a_view_does_not_stand_for_a_table_that_is_also_read_directly(db):
    audits = recorded(lambda: db.run("SELECT * FROM big JOIN orders USING (id)"))
    assert db.differences(audits, "big") == ["omits inputs orders"]


def test_a_finding_shows_the_statement(db):
    sql = 'SET search_path = mart, public;\nINSERT INTO orders SELECT id, 1 FROM "Odd Name"'
    found = audit_findings(recorded(lambda: db.run(sql)), db.namespace, outputs=db.full("orders"))
    assert [(one.message.replace(db.name, "shop"), one.detail) for one in found] == [
        ("the task wrote 'shop.mart.orders', which is not among the outputs of its lineage", sql),
        ("the task read 'shop.public.Odd Name', which is not among the inputs of its lineage", sql),
        ("the lineage has 'shop.public.orders' among its outputs, and the task never touched it", sql),
    ]


def test_another_database_of_the_server_is_not_audited(server, db):
    other = server.new_database(TABLES)
    assert db.differences(recorded(lambda: server.run(other, "TABLE orders"))) == []


def with_psycopg3(db, server):
    with pytest.importorskip("psycopg").connect(server.uri(db.name), application_name="mine") as connection:
        connection.execute("TABLE orders")


@pytest.mark.parametrize(
    "client",
    [
        lambda db, server: db.psql("TABLE orders"),
        lambda db, server: db.psql("TABLE orders", application="dbt"),
        lambda db, server: db.run("TABLE orders", application_name="dbt"),
        lambda db, server: db.run("SET application_name = 'later'; TABLE orders"),
        with_psycopg3,
    ],
    ids=["child", "child with own name", "own name", "renamed", "psycopg 3"],
)
def test_any_client_of_the_task_is_recorded(db, server, client):
    assert db.differences(recorded(lambda: client(db, server))) == ["omits inputs orders"]
    assert "PGAPPNAME" not in os.environ


def at_once(*works):
    """The audits of tasks that each run in a process of their own. All begin before any ends."""
    context = multiprocessing.get_context("fork")
    barrier, results = context.Barrier(len(works), timeout=60), context.Queue()

    def task(number, work):
        def twice():
            for _ in range(2):
                barrier.wait()
                work()
            barrier.wait()

        results.put((number, recorded(twice)))

    processes = [context.Process(target=task, args=pair) for pair in enumerate(works)]
    for process in processes:
        process.start()
    audits = dict(results.get(timeout=120) for _ in works)
    for process in processes:
        process.join()
    return [audits[number] for number in range(len(works))]


def test_tasks_that_run_at_once_are_kept_apart(db):
    audits = at_once(
        lambda: db.run("TABLE orders"),
        lambda: db.run("TABLE totals", application_name="mine"),
        lambda: db.psql("TABLE lines", application="dbt"),
    )
    assert list(map(db.differences, audits)) == [
        [f"omits inputs {name}"] for name in ("orders", "totals", "lines")
    ]


def test_two_programs_with_names_of_their_own_are_not_guessed_at(db):
    first, _ = at_once(lambda: db.psql("TABLE orders", "dbt"), lambda: db.psql("TABLE totals", "dbt"))
    assert db.differences(first, "orders") == ["audit-incomplete unchecked"]


def test_a_session_that_was_open_before_is_not_the_tasks(db, server):
    import psycopg2

    with closing(psycopg2.connect(server.uri(db.name))) as other:
        audits = recorded(lambda: (db.psql("TABLE orders", "dbt"), other.cursor().execute("TABLE totals")))
    assert db.differences(audits, "orders") == []


def test_the_tasks_exception_is_its_own(db):
    audits = []
    with pytest.raises(ZeroDivisionError), recording(["db"], audits.append):
        db.run("TABLE orders")
        raise ZeroDivisionError
    assert db.differences(tuple(audits)) == ["omits inputs orders"]


def test_a_log_that_grows_too_much_is_refused(db, monkeypatch):
    monkeypatch.setattr("lineproof.audit.server_log.MAX_BYTES", 1 << 20)
    (audit,) = recorded(lambda: db.run(f"SELECT '{'x' * (1 << 20)}'"))
    assert audit.problem.startswith("the log grew by over 1 MB during one task.")


def test_the_grants_that_the_message_names_are_enough(db, server, monkeypatch):
    db.run("CREATE ROLE analyst LOGIN; GRANT SELECT ON orders TO analyst")
    monkeypatch.setenv("AIRFLOW_CONN_DB", server.uri(db.name, "analyst"))
    (audit,) = recorded(lambda: None)
    assert audit.problem.startswith("its user may not read the server's log.")
    db.run(audit.problem.partition("run: ")[2])
    assert db.differences(recorded(lambda: db.run("TABLE orders"))) == ["omits inputs orders"]


def test_a_server_that_is_not_set_up_is_told_what_to_set(monkeypatch):
    with postgres({}) as bare:
        db = database_on(bare, monkeypatch)
        audits = recorded(lambda: db.run("TABLE orders"))
    (finding,) = audit_findings(audits, db.namespace, db.full("orders"))
    assert (finding.rule, finding.message) == (
        "unusable-input",
        "cannot audit the connection 'db': the server is not set up for the audit. Set "
        "shared_preload_libraries = 'pgaudit'; pgaudit.log = 'read,write,ddl'; pgaudit.log_relation = on; "
        "log_line_prefix = '%m [%p] %d %a ' in postgresql.conf, and restart it",
    )
    (stopped,) = recorded(lambda: None)
    assert "refused" in stopped.problem and PASSWORD not in stopped.problem


@pytest.mark.parametrize(
    "settings",
    [
        {"log_line_prefix": "%a "},
        {
            "log_line_prefix": "%t [%p]: %quser=%u,db=%d,app=%-20a ",
            "log_error_verbosity": "verbose",
            "pgaudit.log": "all, -misc",
            "logging_collector": "on",
            "log_filename": "%H%M%S.log",
            "log_rotation_size": "16kB",
        },
    ],
    ids=["least", "collected and rotated"],
)
def test_other_ways_to_log(monkeypatch, settings):
    with postgres(AUDITED | settings) as other:
        db = database_on(other, monkeypatch)

        def work():
            db.run(f"SELECT '{'x' * 200_000}' FROM orders")
            db.run("SELECT pg_sleep(1.1), pg_rotate_logfile()")
            db.run("TABLE totals", application_name="my own")

        assert db.differences(recorded(work)) == ["omits inputs orders", "omits inputs totals"]
