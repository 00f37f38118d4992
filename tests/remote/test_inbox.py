"""Picking one scenario's events out of a deployment's, and knowing when they have all come."""

import json
from contextlib import closing
from dataclasses import replace

import pytest

from lineproof.collector.body import Received
from lineproof.engine.remote.inbox import Inbox, is_complete
from lineproof.model.ledger import DagRunRecord, Execution

OURS = [("shop", "ours")]
DAG_RUN = DagRunRecord("shop", "shop", "ours", "success")
LOAD = Execution("shop", "ours", "load", "success")


def event(kind, job, run, dag_run=None, parent=None, time="1"):
    facets = {"parent": {"run": {"runId": parent}}} if parent else {}
    if dag_run:
        named = {"dagRun": {"dag_id": job.partition(".")[0], "run_id": dag_run}}
        facets["airflow" if "." in job else "airflowDagRun"] = named
    return {
        "eventType": kind,
        "eventTime": time,
        "job": {"name": job},
        "run": {"runId": run, "facets": facets},
    }


WHOLE = [
    event("START", "shop", "d", "ours", parent="outside"),
    event("START", "shop.load", "t", "ours", parent="d"),
    event("COMPLETE", "shop.load", "t", "ours", parent="d"),
    event("COMPLETE", "shop", "d", "ours", parent="outside"),
]


@pytest.fixture
def inbox(tmp_path):
    with closing(Inbox(tmp_path / "all.jsonl")) as inbox:
        yield inbox


def deliver(inbox, events):
    inbox.store([Received(json.dumps(one).encode(), one) for one in events])
    return inbox.of(OURS)


def test_only_the_events_of_the_given_dag_runs_and_their_children_are_taken(inbox, tmp_path):
    ours = [
        event("START", "stage", "s2", parent="s1"),
        event("START", "spark", "s1", parent="t"),
        *WHOLE,
        event("FAIL", "shop.marked", "m", parent="d"),
        event("OTHER", "shop", "d"),
    ]
    others = [
        event("START", "shop", "d2", "scheduled"),
        event("START", "shop.load", "t2", "scheduled", parent="d2"),
        event("START", "spark", "s3", parent="t2"),
        event("FAIL", "shop.marked", "m2", parent="d2"),
        event("START", "other", "o", "ours"),
        event("START", "sibling", "x", parent="outside"),
        event("START", "orchestrator", "outside"),
        {"run": []},
    ]
    mixed = [one for pair in zip(others, ours, strict=True) for one in pair]
    inbox.copy(deliver(inbox, mixed), tmp_path / "ours.jsonl")
    assert [json.loads(line) for line in (tmp_path / "ours.jsonl").read_text().splitlines()] == ours


@pytest.mark.parametrize("late", range(4))
def test_a_capture_is_complete_with_its_last_event_whichever_that_is(inbox, late):
    assert not is_complete(deliver(inbox, WHOLE[:late] + WHOLE[late + 1 :]), [DAG_RUN], [LOAD])
    assert is_complete(deliver(inbox, [WHOLE[late]]), [DAG_RUN], [LOAD])


def test_a_repeated_delivery_does_not_stand_in_for_another_try(inbox):
    tries = [LOAD, replace(LOAD, try_number=2)]
    assert not is_complete(deliver(inbox, WHOLE * 2), [DAG_RUN], tries)


def test_a_state_set_by_hand_owes_another_end_under_the_same_run_id(inbox):
    both = [LOAD, replace(LOAD, executed=False, marked=True)]
    assert not is_complete(deliver(inbox, WHOLE), [DAG_RUN], both)
    assert is_complete(deliver(inbox, [event("FAIL", "shop.load", "t", time="2")]), [DAG_RUN], both)


def test_a_child_run_that_has_begun_is_waited_for(inbox):
    assert not is_complete(
        deliver(inbox, [*WHOLE, event("START", "spark", "s", parent="t")]), [DAG_RUN], [LOAD]
    )


def test_what_is_silenced_or_never_ran_owes_nothing():
    quiet = [replace(LOAD, silenced="the emission policy"), replace(LOAD, executed=False)]
    assert is_complete([], [replace(DAG_RUN, silenced="the emission policy")], quiet)
