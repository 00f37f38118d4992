"""Every flag of the emission policy, crossed with every scope and with conf rules, locked or not.

tests/support/policy_crossing.py generates CALLS, and the expected file that holds the rules.
"""

from airflow.providers.common.compat.lineage.hook import get_hook_lineage_collector
from airflow.providers.common.compat.sdk import DAG, BaseHook
from airflow.providers.common.compat.standard.operators import PythonOperator
from airflow.providers.openlineage.api.emission_policy import (
    extend_global_openlineage_emission_policy as extend,
)

FLAGS = (
    "emit",
    "emit_task_events",
    "emit_dag_events",
    "extract_operator_metadata",
    "include_source_code",
    "hook_lineage",
    "include_full_task_info",
)

# A row adds a task, if it names one, and makes a call on its scope. It has a column for each of FLAGS.
CALLS = """
dag_1      task    -    -    -    -    -    -    -
dag_2      task    -    -    -    -    -    -    -
dag_3      task    -    -    -    -    -    -    -
dag_4      task    -    -    -    -    -    -    -
dag_5      task    -    -    -    -    -    -    -
-          dag     -    on   off  on   off  off  on
task_1     task    on   -    -    on   off  on   off
task_2     task    off  -    -    on   on   on   on
task_3     task    -    on   -    off  on   off  on
task_4     task    -    off  -    off  off  off  off
task_5     task    -    -    -    off  -    -    -
task_6     task    -    -    -    on   -    -    -
task_7     task    off  -    -    -    -    -    -
task_8     task    on   -    -    -    -    -    -
task_9     task    -    off  -    -    -    -    -
task_10    task    -    on   -    -    -    -    -
mapped_1   mapped  on   -    -    on   off  on   off
mapped_2   mapped  off  -    -    on   on   on   on
mapped_3   mapped  -    on   -    off  on   off  on
mapped_4   mapped  -    off  -    off  off  off  off
mapped_5   mapped  -    -    -    off  -    -    -
mapped_6   mapped  -    -    -    on   -    -    -
mapped_7   mapped  off  -    -    -    -    -    -
mapped_8   mapped  on   -    -    -    -    -    -
mapped_9   mapped  -    off  -    -    -    -    -
mapped_10  mapped  -    on   -    -    -    -    -
xcom_1     xcom    on   -    -    on   off  on   off
xcom_2     xcom    off  -    -    on   on   on   on
xcom_3     xcom    -    on   -    off  on   off  on
xcom_4     xcom    -    off  -    off  off  off  off
xcom_5     xcom    -    -    -    off  -    -    -
xcom_6     xcom    -    -    -    on   -    -    -
xcom_7     xcom    off  -    -    -    -    -    -
xcom_8     xcom    on   -    -    -    -    -    -
xcom_9     xcom    -    off  -    -    -    -    -
xcom_10    xcom    -    on   -    -    -    -    -
"""


def write():
    """Report a file the way a hook does."""
    get_hook_lineage_collector().add_output_asset(context=BaseHook(), uri="file:///data/report.csv")


with DAG("policy_crossed", schedule=None) as dag:
    for row in CALLS.strip().splitlines():
        task_id, scope, *cells = row.split()
        flags = {flag: cell == "on" for flag, cell in zip(FLAGS, cells, strict=True) if cell != "-"}
        if scope == "dag":
            extend(dag, **flags)
        elif scope == "mapped":
            extend(
                PythonOperator.partial(task_id=task_id, python_callable=write).expand(op_args=[[]]), **flags
            )
        else:
            operator = PythonOperator(task_id=task_id, python_callable=write)
            if flags:
                extend(operator.output if scope == "xcom" else operator, **flags)
