"""Inside a loop, a task's runId is the id of its task instance, wherever that runId is given out."""

from datetime import datetime

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset, task_group

batch = Asset("file:///data/batch.csv")

with DAG("loop_run_ids", schedule=None):

    @task_group
    def body():
        skips = BashOperator(task_id="skips", bash_command="exit 99")
        skips >> BashOperator(
            task_id="export",
            bash_command="true {{ macros.OpenLineageProviderPlugin.lineage_run_id(ti) }}",
            outlets=[batch],
            trigger_rule="none_failed",
        )

    body.loop(max_iterations=1)

with DAG("loop_consumer", start_date=datetime(2024, 1, 1), schedule=[batch], catchup=False):
    EmptyOperator(task_id="nothing")
