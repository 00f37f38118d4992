"""The emission policy of whole DAGs. A DAG run has one policy, so each case is a DAG of its own."""

from airflow.providers.common.compat.lineage.hook import get_hook_lineage_collector
from airflow.providers.common.compat.sdk import DAG, BaseHook
from airflow.providers.common.compat.standard.operators import PythonOperator
from airflow.providers.openlineage.api.emission_policy import (
    extend_global_openlineage_emission_policy as extend,
)


def write():
    """Report a file the way a hook does."""
    get_hook_lineage_collector().add_output_asset(context=BaseHook(), uri="file:///data/report.csv")


def python(task_id):
    return PythonOperator(task_id=task_id, python_callable=write)


with DAG("policy_dag_off", schedule=None) as dag:
    python("inherits")
    overrides = python("overrides")
    extend(dag, emit=False)
    extend(overrides, emit=True)
    python("late")

with DAG("policy_dag_events_only", schedule=None) as dag:
    python("inherits")
    overrides = python("overrides")
    extend(dag, emit=True, emit_task_events=False)
    extend(overrides, emit_task_events=True)

with DAG("policy_task_events_only", schedule=None) as dag:
    python("inherits")
    overrides_one = python("overrides_one")
    overrides_all = python("overrides_all")
    extend(dag, emit=True, emit_dag_events=False)
    extend(
        dag,
        extract_operator_metadata=False,
        include_source_code=False,
        hook_lineage=False,
        include_full_task_info=True,
    )
    extend(overrides_one, extract_operator_metadata=True)
    extend(
        overrides_all,
        extract_operator_metadata=True,
        include_source_code=True,
        hook_lineage=True,
        include_full_task_info=False,
    )
    python("late")

# Its expected file holds the conf rules.
with DAG("policy_conf", schedule=None) as dag:
    extend(python("configured"), emit_task_events=True, hook_lineage=None)
    extend(python("authored"), hook_lineage=True, include_full_task_info=False)
    extend(python("locked"), include_source_code=True, hook_lineage=True)
    extend(dag, emit=False, emit_task_events=True, emit_dag_events=True)
