"""A DAG with tags, whose tasks have different owners. Its scenario says that another scheduler started it."""

from datetime import datetime

try:
    from airflow.sdk import DAG, task
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.decorators import task

with DAG("outside_parent", start_date=datetime(2024, 1, 1), schedule=None, tags=["orders"]):

    @task(owner="ingestion")
    def extract():
        pass

    @task(owner="analytics")
    def summarize():
        pass

    extract() >> summarize()
