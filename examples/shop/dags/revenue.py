"""Builds the dbt models once the day's orders are loaded."""

from datetime import datetime
from pathlib import Path

from airflow import DAG

try:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
except ImportError:  # Airflow 2
    from airflow.operators.bash import BashOperator
    from airflow.sensors.external_task import ExternalTaskSensor

PROJECT = Path(__file__).parents[1] / "dbt"

with DAG("revenue", schedule="@daily", start_date=datetime(2025, 1, 1), catchup=False):
    wait_for_orders = ExternalTaskSensor(task_id="wait_for_orders", external_dag_id="orders")
    # dbt writes beside its project, so it runs on a copy in the task's own temporary folder.
    dbt_run = BashOperator(
        task_id="dbt_run",
        bash_command='cp -r "$PROJECT/." . && PATH="$SHOP_TOOLS/bin:$PATH" dbt-ol run --profiles-dir .',
        append_env=True,
        env={
            "PROJECT": str(PROJECT),
            "DBT_PORT": "{{ conn.warehouse.port }}",
            "OPENLINEAGE_PARENT_ID": "{{ macros.OpenLineageProviderPlugin.lineage_parent_id(ti) }}",
            "OPENLINEAGE_ROOT_PARENT_ID": "{{ macros.OpenLineageProviderPlugin.lineage_root_parent_id(ti) }}",
        },
    )
    wait_for_orders >> dbt_run
