"""Tasks for the rules of `[openlineage] emission_policy`, which its expected files hold."""

from airflow.providers.common.compat.sdk import DAG
from airflow.providers.common.compat.standard.operators import PythonOperator
from airflow.providers.openlineage.api.emission_policy import (
    extend_global_openlineage_emission_policy as extend,
)


class Report(PythonOperator):
    pass


def work():
    pass


with DAG("rule_precedence", schedule=None) as dag:
    PythonOperator(task_id="plain", python_callable=work)
    PythonOperator(task_id="load_orders", python_callable=work)
    extend(Report(task_id="report", python_callable=work), include_full_task_info=True)
    extend(Report(task_id="authored", python_callable=work), emit=True)
    extend(PythonOperator(task_id="shown", python_callable=work), include_source_code=True)
    extend(dag, emit_dag_events=True)
