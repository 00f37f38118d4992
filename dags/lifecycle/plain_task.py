"""One task that succeeds. The DAG has a schedule and a backlog, and is still run once."""

from datetime import datetime

try:
    from airflow.sdk import DAG, task
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.decorators import task


with DAG("plain_task", start_date=datetime(2024, 1, 1), schedule="@daily"):

    @task
    def greet():
        return "hello"

    greet()
