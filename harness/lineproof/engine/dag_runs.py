"""Creates scheduled and backfill runs the way that Airflow does, and keeps timetables from adding others."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any, NamedTuple

from lineproof.model.errors import LineproofError

_LONG_AGO = datetime(2000, 1, 1, tzinfo=timezone.utc)


class TimetableRun(NamedTuple):
    """One run of a timetable."""

    logical_date: datetime
    interval_start: datetime
    interval_end: datetime
    run_after: datetime


def hold_timetables(db: sqlite3.Connection) -> None:
    """From now on a timetable starts a run only through ``make_due``, whoever writes to the database."""
    columns = "next_dagrun, next_dagrun_data_interval_start, next_dagrun_data_interval_end"
    db.executescript(f"""
        CREATE TABLE lineproof_due (
            dag_id PRIMARY KEY, logical_date, interval_start, interval_end, run_after);
        CREATE TRIGGER lineproof_dag_added AFTER INSERT ON dag BEGIN
            UPDATE dag SET next_dagrun_create_after = NULL WHERE dag_id = NEW.dag_id; END;
        CREATE TRIGGER lineproof_dag_changed AFTER UPDATE OF {columns}, next_dagrun_create_after ON dag BEGIN
            UPDATE dag SET next_dagrun_create_after = NULL WHERE dag_id = NEW.dag_id;
            UPDATE dag SET ({columns}, next_dagrun_create_after) = (
                SELECT logical_date, interval_start, interval_end, run_after FROM lineproof_due
                WHERE dag_id = NEW.dag_id)
            WHERE dag_id = NEW.dag_id AND dag_id IN (SELECT dag_id FROM lineproof_due); END;
        CREATE TRIGGER lineproof_due_created AFTER INSERT ON dag_run WHEN NEW.run_type = 'scheduled' BEGIN
            DELETE FROM lineproof_due WHERE dag_id = NEW.dag_id;
            UPDATE dag SET next_dagrun_create_after = NULL WHERE dag_id = NEW.dag_id; END;
        UPDATE dag SET next_dagrun_create_after = NULL;
    """)


def make_due(db: sqlite3.Connection, dag_id: str, dates: TimetableRun) -> None:
    """Have the scheduler create this one run, in its next pass."""
    stored = (one.astimezone(timezone.utc).strftime("%Y-%m-%d %H:%M:%S.%f") for one in dates)
    db.execute("INSERT OR REPLACE INTO lineproof_due VALUES (?, ?, ?, ?, ?)", (dag_id, *stored))
    db.execute("UPDATE dag SET next_dagrun_create_after = NULL WHERE dag_id = ?", (dag_id,))


def dates_of(dag_id: str, logical_date: datetime | None) -> TimetableRun:
    """In a process with Airflow: the timetable's run with this logical date, or else its latest run."""
    import pendulum
    from airflow.models.serialized_dag import SerializedDagModel
    from airflow.timetables.base import TimeRestriction

    dag = SerializedDagModel.get_dag(dag_id)
    earliest = pendulum.instance(logical_date or dag.start_date or _LONG_AGO).in_timezone("UTC")
    restriction = TimeRestriction(earliest, None, catchup=logical_date is not None)
    run = dag.timetable.next_dagrun_info(last_automated_data_interval=None, restriction=restriction)
    if run is None or run.data_interval is None:
        raise LineproofError(f"{dag_id} has no schedule that gives it a run; use `dag_run: {{type: manual}}`")
    if logical_date and run.logical_date != logical_date:
        raise LineproofError(
            f"the schedule of {dag_id} has no run with the logical date {logical_date.isoformat()}; "
            f"the next has {run.logical_date.isoformat()}"
        )
    if dag.start_date and run.logical_date < dag.start_date:
        raise LineproofError(
            f"the logical date is before {dag_id}'s start_date, {dag.start_date.isoformat()}"
        )
    if run.run_after > datetime.now(timezone.utc):
        raise LineproofError(f"this run of {dag_id} is not due before {run.run_after.isoformat()}")
    return TimetableRun(run.logical_date, run.data_interval.start, run.data_interval.end, run.run_after)


def backfill_command(airflow: str, dag_id: str, dates: TimetableRun, conf: Mapping[str, Any]) -> list[str]:
    """The arguments of ``airflow`` that backfill one run. On Airflow 2 that command also runs its tasks."""
    date = dates.logical_date.isoformat()
    if airflow.startswith("2."):
        given = ["--conf", json.dumps(conf)] if conf else []
        return ["dags", "backfill", "--yes", "--start-date", date, "--end-date", date, *given, dag_id]
    given = ["--dag-run-conf", json.dumps(conf)] if conf else []
    return ["backfill", "create", "--dag-id", dag_id, "--from-date", date, "--to-date", date, *given]
