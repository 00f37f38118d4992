"""The macros that pass a task's identity to a child job. The rendered command shows in `sourceCode`."""

from airflow.providers.openlineage.plugins import macros

try:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.sdk import DAG
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.operators.bash import BashOperator


def command(*calls):
    return "true " + " ".join(f"{{{{ macros.OpenLineageProviderPlugin.lineage_{call} }}}}" for call in calls)


with DAG("macros", schedule=None):
    BashOperator(
        task_id="parent",
        bash_command=command("job_namespace()", "job_name(ti)", "run_id(ti)", "parent_id(ti)"),
    )
    if hasattr(macros, "lineage_root_job_namespace"):
        BashOperator(
            task_id="root",
            bash_command=command(
                "root_job_namespace(ti)", "root_job_name(ti)", "root_run_id(ti)", "root_parent_id(ti)"
            ),
        )
