"""A sensor that gives up its worker twice before it succeeds, all within one try."""

import os
from datetime import datetime
from pathlib import Path

try:
    from airflow.providers.standard.sensors.python import PythonSensor
    from airflow.sdk import DAG
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.sensors.python import PythonSensor


def third_poke(run_id):
    tally = Path(os.environ["AIRFLOW_HOME"], f"pokes-{run_id}")
    with tally.open("a") as file:
        file.write(".")
    return tally.stat().st_size >= 3


with DAG("reschedule_sensor", start_date=datetime(2024, 1, 1), schedule=None):
    PythonSensor(task_id="wait", python_callable=third_poke, mode="reschedule", poke_interval=30)
