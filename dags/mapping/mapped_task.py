"""A task mapped over another task's result. One map index needs a second try."""

from datetime import timedelta

try:
    from airflow.sdk import DAG, task
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.decorators import task


with DAG("mapped_task", schedule=None):

    @task
    def numbers():
        return [1, 2, 3]

    @task(retries=1, retry_delay=timedelta(seconds=1))
    def square(number, ti=None):
        if (number, ti.try_number) == (2, 1):
            raise RuntimeError("the first try of 2 fails on purpose")
        return number * number

    @task
    def total(squares):
        return sum(squares)

    total(square.expand(number=numbers()))
