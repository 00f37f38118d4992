"""A task group of two tasks, mapped over two regions."""

from datetime import datetime

try:
    from airflow.sdk import DAG, task, task_group
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.decorators import task, task_group


with DAG("mapped_group", start_date=datetime(2024, 1, 1), schedule=None):

    @task
    def fetch(region):
        return f"{region}.csv"

    @task
    def store(file):
        return len(file)

    @task_group
    def per_region(region):
        store(fetch(region))

    per_region.expand(region=["north", "south"])
