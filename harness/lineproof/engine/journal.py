"""The ledger's source: every change of state that Airflow writes to its database.

Airflow overwrites a task instance when it defers, is retried or is cleared, and each version keeps
the past in another way. SQLite triggers copy each change as Airflow commits it, the same way in all.
"""

from __future__ import annotations

import sqlite3
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from lineproof.engine.messages import DagFacts
from lineproof.model.ledger import DagRunRecord, Execution
from lineproof.model.times import instant

_NOW = "strftime('%Y-%m-%d %H:%M:%f', 'now')"
_ENDINGS = {"success", "failed", "skipped", "upstream_failed", "removed", "up_for_retry"}
_SUSPENSIONS = {"deferred", "awaiting_input"}


def install(db: sqlite3.Connection) -> None:
    """Add the journal's tables and triggers to a database that has none."""
    columns = {row["name"] for row in db.execute("PRAGMA table_info(task_instance)")}
    position = "NEW.region_index, NEW.region_id" if "region_id" in columns else "NEW.map_index, NULL"
    own_id = "NEW.id" if "id" in columns else "NULL"
    task_change = f"""BEGIN INSERT INTO lineproof_task VALUES (
        NEW.dag_id, NEW.run_id, NEW.task_id, {position}, {own_id}, NEW.try_number, NEW.state,
        NEW.start_date, NEW.end_date, NEW.operator, {_NOW},
        (SELECT clear_number FROM dag_run WHERE dag_id = NEW.dag_id AND run_id = NEW.run_id),
        EXISTS (SELECT 1 FROM lineproof_marking)); END"""
    run_change = """BEGIN INSERT INTO lineproof_run VALUES (
        NEW.dag_id, NEW.run_id, NEW.state, NEW.clear_number, NEW.start_date, NEW.end_date); END"""
    db.executescript(f"""
        CREATE TABLE lineproof_task (dag_id, run_id, task_id, position, region, id, try_number, state,
            start_date, end_date, operator, at, clear_number, marked);
        CREATE TABLE lineproof_run (dag_id, run_id, state, clear_number, start_date, end_date);
        CREATE TABLE lineproof_marking (by_hand);
        CREATE TRIGGER lineproof_task_changed AFTER UPDATE ON task_instance
            WHEN NEW.state IS NOT OLD.state {task_change};
        CREATE TRIGGER lineproof_task_added AFTER INSERT ON task_instance
            WHEN NEW.state IS NOT NULL {task_change};
        CREATE TRIGGER lineproof_run_changed AFTER UPDATE ON dag_run
            WHEN NEW.state IS NOT OLD.state OR NEW.end_date IS NOT OLD.end_date
            OR NEW.start_date IS NOT OLD.start_date {run_change};
        CREATE TRIGGER lineproof_run_added AFTER INSERT ON dag_run {run_change};
    """)


@contextmanager
def marking(db: sqlite3.Connection, by_hand: bool) -> Iterator[None]:
    """Say whether a person sets the states that are written meanwhile."""
    db.executemany("INSERT INTO lineproof_marking VALUES (1)", [()] * by_hand)
    yield
    db.execute("DELETE FROM lineproof_marking")


def forget(db: sqlite3.Connection) -> None:
    """Leave everything so far out of the ledger."""
    db.executescript("DELETE FROM lineproof_task; DELETE FROM lineproof_run")


def progress(db: sqlite3.Connection) -> tuple[int, ...]:
    """A value that changes whenever something happens that the scheduler may have to follow up."""
    query = """SELECT
        (SELECT rowid FROM lineproof_task WHERE state IS NULL
            OR state NOT IN ('scheduled', 'queued', 'running') ORDER BY rowid DESC LIMIT 1),
        (SELECT max(rowid) FROM lineproof_run), (SELECT max(rowid) FROM task_instance)"""
    return tuple(db.execute(query).fetchone())


def dag_runs(db: sqlite3.Connection, scenario: str, dags: Mapping[str, DagFacts]) -> Iterator[DagRunRecord]:
    """Each pass of each DAG run, in the order that they began."""
    passes: dict[tuple[str, str, int], sqlite3.Row] = {}
    for row in db.execute("SELECT * FROM lineproof_run ORDER BY rowid"):
        passes[row["dag_id"], row["run_id"], row["clear_number"] or 0] = row
    for (dag_id, run_id, clear_number), row in passes.items():
        start, end = instant(row["start_date"]), instant(row["end_date"])
        limit = dags[dag_id].dagrun_timeout
        timed_out = row["state"] == "failed" and limit and start and end and end - start >= limit
        yield DagRunRecord(
            scenario,
            dag_id,
            run_id,
            row["state"],
            clear_number,
            start,
            end,
            silenced=dags[dag_id].silenced.get(None),
            reason="timed_out" if timed_out else None,
        )


def executions(db: sqlite3.Connection, dags: Mapping[str, DagFacts]) -> list[Execution]:
    """Each try that a worker took up or that reached an end without one."""
    regions = _regions(db)
    found: list[Execution] = []
    # For each task instance with a try under way, or between two tries: its place in `found`.
    unfinished: dict[tuple[Any, ...], int] = {}
    retried: set[tuple[Any, ...]] = set()
    last: dict[tuple[Any, ...], sqlite3.Row] = {}
    for row in db.execute("SELECT * FROM lineproof_task ORDER BY rowid"):
        slot = (row["dag_id"], row["run_id"], row["task_id"], row["region"], row["position"])
        state = row["state"]
        before, last[slot] = last.get(slot), row
        if slot not in unfinished:
            # Airflow 3.4 closes a try that will be retried in two writes: one archives it, one adds the next.
            echo = state == "up_for_retry" or (state == "failed" and (slot, row["id"]) in retried)
            # It clears a try by adding a copy of it, whose state it then unsets.
            copied = before is not None and before["state"] == state and before["id"] != row["id"]
            if echo or copied or state not in {"queued", "running"} | _ENDINGS | _SUSPENSIONS:
                continue
            unfinished[slot] = len(found)
            found.append(_begun(row, regions, dags[row["dag_id"]]))
        index = unfinished[slot]
        found[index] = _advanced(found[index], row)
        if state in _ENDINGS or state is None:
            del unfinished[slot]
            if state == "up_for_retry" and row["region"] is not None:
                retried.add((slot, row["id"]))
    return found


def _begun(row: sqlite3.Row, regions: Mapping[str, sqlite3.Row], dag: DagFacts) -> Execution:
    map_index, iteration, loop = row["position"], None, None
    if (region := regions.get(row["region"])) is not None:
        # A mapped task has a region of its own, which lies in the loop's if there is a loop.
        if region["node_id"] == row["task_id"]:
            iteration, loop = region["parent_region_index"], regions.get(region["parent_region_id"])
        else:
            map_index, iteration, loop = -1, row["position"], region
    trajectory = None
    while loop is not None:
        trajectory, loop = (trajectory or 0) + 1, regions.get(loop["forked_from_region_id"])
    return Execution(
        row["dag_id"],
        row["run_id"],
        row["task_id"],
        row["state"],
        try_number=row["try_number"],
        map_index=map_index if map_index >= 0 else None,
        iteration=iteration,
        trajectory=trajectory,
        clear_number=row["clear_number"] or 0,
        executed=False,
        silenced=dag.silenced.get(row["task_id"]),
        operator=row["operator"],
        id=row["id"] and str(uuid.UUID(row["id"])),
        region_id=None if region is None else str(uuid.UUID(row["region"])),
    )


def _advanced(execution: Execution, row: sqlite3.Row) -> Execution:
    state = row["state"]
    if state == "running" and not execution.executed:
        start = instant(row["start_date"] or row["at"])
        execution = replace(execution, executed=True, start=start, try_number=row["try_number"])
    if state in _ENDINGS:
        end = instant(row["end_date"] or row["at"])
        start = execution.start or instant(row["start_date"])
        execution = replace(execution, start=start, end=end, marked=bool(row["marked"]))
    return replace(
        execution,
        state="failed" if state in ("up_for_retry", None) else state,
        deferrals=execution.deferrals + (state in _SUSPENSIONS),
        reschedules=execution.reschedules + (state == "up_for_reschedule"),
    )


def _regions(db: sqlite3.Connection) -> dict[str, sqlite3.Row]:
    if not db.execute("PRAGMA table_info(dynamic_region)").fetchone():
        return {}
    return {row["id"]: row for row in db.execute("SELECT * FROM dynamic_region")}
