"""One task succeeds on its third try, and one fails on both of its tries."""

from datetime import timedelta

try:
    from airflow.sdk import DAG, task
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.decorators import task


with DAG("retries", schedule=None, default_args={"retry_delay": timedelta(seconds=5)}):

    @task(retries=2)
    def recovers(ti=None):
        if ti.try_number < 3:
            raise ConnectionError(f"try {ti.try_number} fails on purpose")

    @task(retries=1)
    def gives_up():
        raise ValueError("every try fails on purpose")

    @task
    def never_starts():
        pass

    recovers() >> gives_up() >> never_starts()
