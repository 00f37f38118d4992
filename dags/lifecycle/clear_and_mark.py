"""A task fails, and a person steps in: the expected file holds the steps."""

try:
    from airflow.sdk import DAG, task
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.decorators import task


with DAG("clear_and_mark", schedule=None):

    @task
    def load():
        raise ConnectionError("the load fails on purpose")

    @task
    def publish():
        pass

    load() >> publish()
