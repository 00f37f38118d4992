"""Comparing an audit with lineage, and keeping it in the ledger."""

from dataclasses import replace

import pytest

from lineproof.audit.sql import LONGEST_STATEMENT, shortened
from lineproof.captures import Capture, save
from lineproof.model.audit import Audit, TableAccess
from lineproof.model.ledger import Secret
from lineproof.verify import verify
from support.airflow_events import dag_event, dag_run, event, facet, relative, task_run
from support.auditing import audit_findings, audited_ledger, differences, with_datasets

NAMESPACE = "postgres://db:5432"
SQL = "INSERT INTO totals SELECT * FROM orders WHERE note = 'made-up-secret'"
ACCESSES = (
    TableAccess("read", "public", "orders", SQL, aliases=(("public", "big"),)),
    TableAccess("write", "public", "totals", SQL),
)
AUDITS = (Audit("db", "postgres", "db", 5432, "shop", ACCESSES),)
ORDERS, TOTALS = "shop.public.orders", "shop.public.totals"
BOTH_OMITTED = [f"omits inputs {ORDERS}", f"omits outputs {TOTALS}"]


@pytest.mark.parametrize(
    ("namespace", "name", "is_it"),
    [
        (NAMESPACE, ORDERS, True),
        ("postgresql://DB", 'SHOP."public".Orders', True),
        (NAMESPACE, "public.big", True),
        ("postgres://db:5433", ORDERS, False),
        ("postgres://other:5432", ORDERS, False),
        ("mysql://db:5432", ORDERS, False),
        (NAMESPACE, "mart.public.orders", False),
    ],
)
def test_which_datasets_are_tables_of_the_database(namespace, name, is_it):
    assert differences(AUDITS, namespace, name) == BOTH_OMITTED[is_it:]


def test_swapped_directions():
    assert differences(AUDITS, NAMESPACE, TOTALS, ORDERS) == [f"adds outputs {ORDERS}", *BOTH_OMITTED]


def test_a_symlink_names_the_table():
    child = event("COMPLETE", 2, "query", parent=relative("etl.load"))
    link = facet(identifiers=[{"namespace": NAMESPACE, "name": ORDERS, "type": "TABLE"}])
    child["inputs"] = [{"namespace": "file", "name": "/orders", "facets": {"symlinks": link}}]
    assert differences(AUDITS, NAMESPACE, outputs=TOTALS, more=[child]) == []


def test_child_runs_count_at_any_depth_and_a_triggered_dag_does_not():
    tool = event("COMPLETE", 2, "dbt", parent=relative("etl.load"))
    model = with_datasets([event("COMPLETE", 2, "model", parent=relative("dbt"))], NAMESPACE, ORDERS, TOTALS)
    assert differences(AUDITS, NAMESPACE, more=[tool, *model]) == []
    triggered = dag_event("COMPLETE", 2, "dbt", parent=relative("etl.load"))
    assert differences(AUDITS, NAMESPACE, more=[triggered, *model]) == BOTH_OMITTED


def test_a_task_that_failed_need_not_have_reached_its_tables():
    (finding,) = audit_findings(AUDITS, NAMESPACE, f"{ORDERS} shop.public.later", state="failed")
    assert (finding.rule, finding.severity) == ("lineage-omits-table", "warning")


def test_a_trigger_may_have_used_the_table():
    found = differences(AUDITS, NAMESPACE, f"{ORDERS} shop.public.later", TOTALS, deferrals=1)
    assert found == ["audit-incomplete unchecked"]


def test_a_missing_record_is_an_error_unless_the_task_was_stubbed():
    assert differences((), NAMESPACE, ORDERS) == ["audit-incomplete error"]
    assert differences((), NAMESPACE, ORDERS, stubbed="returns") == []


def test_a_problem_is_reported_once_with_exit_status_2():
    audits = (Audit("db", problem="it is down"),) * 2
    verdict = verify(Capture.of(dag_run(*task_run()), audited_ledger(audits)))
    assert [found.message for found in verdict.findings] == ["cannot audit the connection 'db': it is down"]
    assert verdict.exit_status == 2


def test_the_ledger_keeps_the_audit_without_secrets(tmp_path):
    ledger = replace(audited_ledger(AUDITS), secrets=(Secret("a password", "made-up-secret"),))
    save(
        [Capture.of(dag_run(*with_datasets(task_run(), NAMESPACE, "public.big")), ledger)],
        tmp_path / "e.jsonl",
    )
    assert "made-up-secret" not in (tmp_path / "e.ledger.json").read_text()
    (finding,) = (
        f for f in verify(Capture.open(tmp_path / "e.jsonl")).findings if f.rule.startswith("lineage-")
    )
    assert TOTALS in finding.message and finding.detail.startswith("INSERT INTO totals SELECT")


def test_a_long_statement_is_not_cut_inside_a_literal():
    start = "SELECT " + "1, " * ((LONGEST_STATEMENT - 15) // 3)
    assert shortened(f"{start}'a made up secret phrase'") == f"{start}..."
