"""The DAG run times out while its only task waits an hour for a second try."""

from datetime import timedelta

try:
    from airflow.sdk import DAG, task
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.decorators import task


with DAG("dagrun_timeout", schedule=None, dagrun_timeout=timedelta(seconds=10)):

    @task(retries=1, retry_delay=timedelta(hours=1))
    def unlucky():
        raise ConnectionError("fails on purpose")

    unlucky()
