"""Groups, labelled edges, setup and teardown. The scheduler finishes most of these tasks by itself."""

try:
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.sdk import DAG, Label, TaskGroup
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.operators.empty import EmptyOperator
    from airflow.utils.edgemodifier import Label
    from airflow.utils.task_group import TaskGroup


def notify(context):
    pass


with DAG("dag_structure", description="Has a shape", schedule=None):
    prepare = EmptyOperator(task_id="prepare").as_setup()
    begin = EmptyOperator(task_id="begin")
    with TaskGroup("load", tooltip="Loads the orders", ui_color="#112233", ui_fgcolor="#445566") as load:
        # A callback makes a worker run the task, so it emits.
        fetch = EmptyOperator(task_id="fetch", on_success_callback=notify)
        with TaskGroup("checks"):
            count = EmptyOperator(task_id="count")
        fetch >> count >> EmptyOperator(task_id="store")
    with TaskGroup("publish") as publish:
        EmptyOperator(task_id="mail")
    clean = EmptyOperator(task_id="clean").as_teardown()

    prepare >> Label("ready") >> begin
    begin >> clean
    begin >> Label("go") >> load
    load >> Label("loaded") >> publish
    publish >> Label("done") >> clean
