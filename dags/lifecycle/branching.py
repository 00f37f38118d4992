"""A branch that is not taken, a task that skips itself, and a task that no worker runs."""

from datetime import datetime

try:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.sdk import DAG, task
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.decorators import task
    from airflow.operators.bash import BashOperator
    from airflow.operators.empty import EmptyOperator


with DAG("branching", start_date=datetime(2024, 1, 1), schedule=None):

    @task.branch
    def choose():
        return ["taken", "opts_out"]

    @task
    def taken():
        pass

    @task
    def not_taken():
        pass

    opts_out = BashOperator(task_id="opts_out", bash_command="exit 99")
    join = EmptyOperator(task_id="join", trigger_rule="none_failed_min_one_success")
    choose() >> [taken(), not_taken(), opts_out] >> join
