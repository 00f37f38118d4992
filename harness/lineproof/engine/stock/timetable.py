"""A program that imports Airflow, and asks a DAG's timetable for one run: ``DAG_ID DATE RESULT_FILE``."""

from __future__ import annotations

import pickle
import sys
from pathlib import Path

from lineproof.engine import dag_runs
from lineproof.model.errors import LineproofError
from lineproof.model.times import parse_time

if __name__ == "__main__":
    dag_id, date, result = sys.argv[1:]
    try:
        answer: dag_runs.Dates | str = dag_runs.dates_of(dag_id, parse_time(date))
    except LineproofError as error:
        answer = str(error)
    Path(result).write_bytes(pickle.dumps(answer))
