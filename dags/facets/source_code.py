"""The source code of Bash and Python tasks. Its scenarios also try the options that leave things out."""

import time

try:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.python import PythonOperator
    from airflow.sdk import DAG
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.operators.bash import BashOperator
    from airflow.operators.python import PythonOperator


def greet():
    return "hello"


class Clock:
    """A callable object has no source code, so its text stands in."""

    def __call__(self):
        return time.time()

    def __repr__(self):
        return "a clock"


with DAG("source_code", schedule=None):
    BashOperator(task_id="bash", bash_command="echo {{ task.task_id }}")
    PythonOperator(task_id="python", python_callable=greet)
    PythonOperator(task_id="no_source", python_callable=Clock())
