"""With `selective_enable` on, only what asks for lineage emits."""

from airflow.providers.openlineage.utils.selective_enable import disable_lineage, enable_lineage

try:
    from airflow.sdk import DAG, task
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.decorators import task


def work(task_id):
    return task(task_id=task_id)(lambda: None)()


with DAG("selective_dag", schedule=None) as dag:
    work("inherits")
    work("opts_out")
    disable_lineage(enable_lineage(dag).get_task("opts_out"))

# Each function returns what it is given.
with DAG("selective_task", schedule=None):
    work("says_nothing")
    enable_lineage(work("opts_in")).set_downstream(disable_lineage(work("opts_out")))

with DAG("selective_off", schedule=None) as dag:
    enable_lineage(work("overruled"))
    assert disable_lineage(dag) is dag
