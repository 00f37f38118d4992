"""The SQLite recorder, without Airflow."""

import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from sqlite3 import connect as imported_early
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.auditing import audit_findings, differences, recorded

NAMESPACE = "sqlite://shop"
TABLES = """
CREATE TABLE orders (id INTEGER PRIMARY KEY, amount);
CREATE TABLE totals (id INTEGER PRIMARY KEY, amount);
CREATE TABLE lines (of_order REFERENCES orders);
CREATE TABLE refunds (id);
CREATE TABLE log (id);
CREATE TRIGGER noted AFTER INSERT ON refunds BEGIN INSERT INTO log VALUES (NEW.id); END;
CREATE VIEW big AS SELECT * FROM orders;
CREATE VIEW bigger AS SELECT id FROM [Big];
INSERT INTO orders VALUES (1, 1);
"""
# Statements, and the tables that lineage must name as inputs and as outputs.
STATEMENTS = [
    ("INSERT INTO totals SELECT id, sum(amount) FROM orders", "orders", "totals"),
    ("INSERT INTO totals SELECT * FROM orders", "orders", "totals"),
    ("SELECT count(*) FROM ORDERS", "orders", ""),
    ("UPDATE totals SET amount = amount + 1 WHERE id IN (SELECT id FROM orders)", "orders", "totals"),
    ("DELETE FROM totals", "", "totals"),
    ("INSERT INTO lines VALUES (1)", "", "lines"),
    ("INSERT INTO refunds VALUES (1)", "", "refunds log"),
    ("SELECT * FROM bigger", "bigger", ""),
    ("SELECT count(*) FROM bigger", "bigger", ""),
    ("SELECT * FROM bigger", "orders", ""),
    ("WITH q AS (SELECT * FROM orders) SELECT * FROM q", "orders", ""),
    ('CREATE TABLE "Copy" AS SELECT * FROM orders', "orders", "copy"),
    ("CREATE TEMP TABLE t AS SELECT * FROM orders; INSERT INTO totals SELECT * FROM t", "orders", "totals"),
    (
        "CREATE TABLE t AS SELECT * FROM orders; DROP TABLE totals; ALTER TABLE t RENAME TO totals",
        "orders",
        "totals",
    ),
    ("SELECT * FROM sqlite_master, pragma_table_info('orders'), json_each('[1]')", "", ""),
    ("CREATE TABLE t (a); CREATE INDEX i ON totals (amount); DROP TABLE log; ANALYZE; VACUUM", "", ""),
]


def new_database(folder, monkeypatch, name="db"):
    file = folder / f"{name} 1.sqlite"
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(TABLES)
    monkeypatch.setenv(f"AIRFLOW_CONN_{name.upper()}", json.dumps({"conn_type": "sqlite", "host": str(file)}))
    return file


@pytest.fixture
def file(tmp_path, monkeypatch):
    return new_database(tmp_path, monkeypatch)


def run(file, sql, connect=sqlite3.connect, **options):
    with closing(connect(file, **options)) as connection, connection:
        for statement in f"PRAGMA foreign_keys = on; {sql}".split(";"):
            connection.execute(statement).fetchall()


@pytest.mark.parametrize(("sql", "inputs", "outputs"), STATEMENTS)
def test_true_lineage_passes_and_each_table_is_needed(file, sql, inputs, outputs):
    audits = recorded(lambda: run(file, sql))
    assert differences(audits, NAMESPACE, inputs, outputs) == []
    assert len(differences(audits, NAMESPACE)) == len(f"{inputs} {outputs}".split())
    assert differences(audits, NAMESPACE, f"{inputs} main.q", outputs) == ["adds inputs main.q"]


@settings(max_examples=15)
@given(st.lists(st.tuples(*[st.sampled_from(["orders", "totals", "log"])] * 2), min_size=1, max_size=5))
def test_any_copies_are_recorded_exactly(tmp_path_factory, copies):
    with pytest.MonkeyPatch.context() as patch:
        file = new_database(tmp_path_factory.mktemp("db"), patch)
        sql = ";".join(f"INSERT OR IGNORE INTO {to} (id) SELECT id FROM {source}" for source, to in copies)
        audits = recorded(lambda: run(file, sql))
    wanted = {f"omits inputs main.{source}" for source, _ in copies}
    assert differences(audits, NAMESPACE) == sorted(wanted | {f"omits outputs main.{to}" for _, to in copies})


def in_a_thread(file):
    with ThreadPoolExecutor() as pool:
        pool.submit(run, file, "SELECT * FROM orders").result()


@pytest.mark.parametrize(
    "client",
    [
        lambda file: run(file, "SELECT * FROM orders", imported_early),
        lambda file: run(file, "SELECT * FROM orders", sqlite3.Connection),
        lambda file: run(f"file:{quote(str(file))}?mode=ro", "SELECT * FROM orders", uri=True),
        lambda file: run(":memory:", f"ATTACH '{file}' AS shop; SELECT * FROM shop.orders"),
        lambda file: sqlite3.connect(file).executescript("SELECT 1; SELECT * FROM orders").connection.close(),
        in_a_thread,
    ],
    ids=["imported early", "class", "uri", "attached", "script", "thread"],
)
def test_any_connection_to_the_file_is_recorded(file, client):
    profile = sys.getprofile()
    (finding,) = audit_findings(recorded(lambda: client(file)), NAMESPACE)
    assert finding.message == "the task read 'main.orders', which is not among the inputs of its lineage"
    assert finding.detail.startswith("SELECT * FROM")
    assert sys.getprofile() is profile


@pytest.mark.parametrize(
    "uri", [lambda path: f"sqlite://{quote(path)}", lambda path: f"sqlite://{quote(path, safe='')}"]
)
def test_the_connection_may_be_a_uri(file, monkeypatch, uri):
    monkeypatch.setenv("AIRFLOW_CONN_DB", uri(str(file)))
    assert differences(recorded(lambda: run(file, "DELETE FROM log")), NAMESPACE) == [
        "omits outputs main.log"
    ]


def test_two_files_are_kept_apart(file, tmp_path, monkeypatch):
    other = new_database(tmp_path, monkeypatch, "other")
    audits = recorded(
        lambda: (run(file, "DELETE FROM log"), run(other, "DELETE FROM lines")), ["db", "other"]
    )
    needed = {a.connection: [one.table for one in a.accesses if not one.optional] for a in audits}
    assert needed == {"db": ["log"], "other": ["lines"]}
    assert differences(audits, NAMESPACE, outputs="log lines") == []


def test_another_process_is_not_passed_in_silence(file):
    audits = recorded(lambda: subprocess.run(["true"], check=True))
    assert differences(audits, NAMESPACE, "orders") == ["audit-incomplete unchecked"]


def test_a_mistyped_path_is_no_pass(file, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_DB", f"sqlite://{file.parent}/mistyped.db")
    audits = recorded(lambda: run(file, "SELECT * FROM orders"))
    assert differences(audits, NAMESPACE, "orders") == ["adds inputs orders", "audit-incomplete unchecked"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (None, "there is no such connection. Add it under `connections`, or export AIRFLOW_CONN_DB"),
        ("mysql://127.0.0.1/shop", "its type is 'mysql'. Only postgres and sqlite can be audited"),
        ("sqlite://", "it names no file. Give the path of the database as its `host`"),
    ],
)
def test_a_connection_that_cannot_be_audited(monkeypatch, text, problem):
    monkeypatch.delenv("AIRFLOW_CONN_DB", raising=False)
    if text:
        monkeypatch.setenv("AIRFLOW_CONN_DB", text)
    (finding,) = audit_findings(recorded(lambda: None), NAMESPACE)
    assert (finding.rule, finding.message) == (
        "unusable-input",
        f"cannot audit the connection 'db': {problem}",
    )
