import pytest

from lineproof.captures.secrets import Secrets
from lineproof.model.ledger import LogRecord, Secret
from support.airflow_events import (
    broken,
    dag_run,
    event,
    execution,
    facet,
    findings,
    ledger,
    task_event,
    task_run,
)

PASSWORD = 'p@ss/"wörd9'
SECRETS = (Secret("the password of connection db", PASSWORD),)


def holding(value, **options):
    return findings([event("START", 0, note=facet(text=value)), event("COMPLETE", 1)], **options)


@pytest.mark.parametrize(
    ("value", "masked"),
    [
        ("postgres://etl:hunter2@db:5432/x", "postgres://etl:***@db:5432/x"),
        ("redis://:hunter2@cache", "redis://:***@cache"),
        ("mysql://etl:hun@ter2@db/x", "mysql://etl:***@db/x"),
        (
            "jdbc:sqlserver://db;user=etl;Password=hunter2;x=1",
            "jdbc:sqlserver://db;user=etl;Password=***;x=1",
        ),
        (
            "curl https://example.com/a?b=1&access_token=hunter2 -v",
            "curl https://example.com/a?b=1&access_token=*** -v",
        ),
    ],
)
def test_credentials_in_a_uri_are_found_and_masked(value, masked):
    [finding] = holding(value)
    assert (finding.rule, finding.path, finding.actual) == ("uri-credentials", "run.facets.note.text", masked)


@pytest.mark.parametrize(
    "value",
    [
        "postgres://etl:***@db/x",
        "abfss://container@account.dfs.core.windows.net/a:b@c",
        "ssh://git@example.com:22/repo",
        'f"postgres://{user}:{password}@db"',
        "postgres://etl:{{ conn.db.password }}@db",
        "https://example.com:8080/~team@example.com?try_number=1",
        "https://example.com/?token=$TOKEN",
        "update t set a=1;password=2",
    ],
)
def test_what_only_looks_like_credentials(value):
    assert holding(value) == ()


@pytest.mark.parametrize(
    "value", [f"--pass {PASSWORD}", "x=p%40ss%2F%22w%C3%B6rd9", {PASSWORD: 1}, 'p@ss/\\"wörd9']
)
def test_a_connections_password_in_any_spelling(value):
    events = dag_run(task_event("START", 1, note=facet(text=value)), task_event("COMPLETE", 2))
    [finding] = findings(events, ledger(execution(), secrets=SECRETS))
    assert finding.message == "the event holds the password of connection db"
    assert "rd9" not in repr(finding)


def test_every_rules_findings_are_masked():
    log = LogRecord("etl", "WARNING", "provider", f"cannot log in with {PASSWORD}")
    failed = ledger(
        execution(state="failed", log=f"bad {PASSWORD}"), state="failed", logs=(log,), secrets=SECRETS
    )
    events = dag_run(*task_run(ends="FAIL"), ends="FAIL")
    events[0]["eventTime"] = "x" * 110 + PASSWORD
    found = findings(events, failed)
    assert {f.rule for f in found} == {"dag-state", "provider-warning", "invalid-event", "secret-leak"}
    assert "p@ss" not in repr(found)


@pytest.mark.parametrize("value", ["etl", "airflow"])
def test_a_secret_that_innocent_text_holds_is_not_looked_for(value):
    assert broken(dag_run(*task_run()), ledger(execution(), secrets=(Secret("a password", value),))) == set()


def test_masking_a_whole_value():
    secrets = Secrets([Secret("a pin", "123456")])
    assert secrets.mask_value({"k123456": [123456, 12, None, "a://b:c@d"]}) == {
        "k***": ["***", 12, None, "a://b:***@d"]
    }


def test_an_event_over_the_budget_names_its_heaviest_part():
    assert holding("x" * 5000) == ()
    [finding] = holding("x" * 5000, max_event_bytes=4000)
    assert (finding.rule, finding.path, finding.actual) == (
        "event-too-large",
        "run.facets.note.text",
        "5,002 bytes",
    )
    assert [f.rule for f in holding("x" * 2**20)] == ["event-too-large"]
