"""The emission policy of single tasks. Each differs from a control task by its flags alone."""

from types import SimpleNamespace

import attrs
from airflow.providers.common.compat.lineage.hook import get_hook_lineage_collector
from airflow.providers.common.compat.sdk import DAG, BaseHook, BaseOperator, TaskGroup, task
from airflow.providers.common.compat.standard.operators import PythonOperator
from airflow.providers.openlineage.api.emission_policy import (
    extend_global_openlineage_emission_policy as extend,
)
from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import InputDataset
from openlineage.client.facet_v2 import RunFacet

try:
    from airflow.providers.standard.operators.bash import BashOperator
except ImportError:  # Airflow 2
    from airflow.operators.bash import BashOperator


def write():
    # Report a file the way a hook does.
    get_hook_lineage_collector().add_output_asset(context=BaseHook(), uri="file:///data/report.csv")


def python(task_id):
    return PythonOperator(task_id=task_id, python_callable=write)


def mapped(task_id, length):
    return PythonOperator.partial(task_id=task_id, python_callable=write).expand(op_args=[[]] * length)


@attrs.define
class Answers(RunFacet):
    """What the function returns or raises, by the kind of object that it is given."""

    calls: dict


def answer(subject):
    try:
        return "the same object" if extend(subject, emit=False) is subject else "another object"
    except Exception as error:
        return type(error).__name__


def answers():
    spare = DAG("never_run", schedule=None, auto_register=False)
    with spare:
        subjects = {
            "dag": spare,
            "task": python("task"),
            "mapped_task": mapped("mapped", 1),
            "xcom_arg": task(write)(),
            "text": "task",
            "nothing": None,
            "function": write,
            "list_of_tasks": [python("listed")],
            "task_group": TaskGroup("group"),
            "lookalike": SimpleNamespace(task_id="task", params={}),
        }
    return {kind: answer(subject) for kind, subject in subjects.items()}


class Reader(BaseOperator):
    """An operator with lineage of its own, which also brings the answers into an event."""

    def execute(self, context):
        pass

    def get_openlineage_facets_on_start(self):
        return OperatorLineage(
            inputs=[InputDataset("file", "/data/orders.csv")],
            run_facets={"policy_answers": Answers(answers())},
        )


with DAG("policy_tasks", schedule=None):
    python("control")
    extend(python("emit_off"), emit=False)
    extend(python("task_events_off"), emit=True, emit_task_events=False)
    extend(python("task_events_on"), emit=False, emit_task_events=True)
    extend(python("dag_events_off"), emit_dag_events=False)
    extend(python("extractor_off"), extract_operator_metadata=False)
    extend(python("source_off"), include_source_code=False)
    extend(python("hooks_off"), hook_lineage=False)
    extend(python("full_on"), include_full_task_info=True)

    merged = extend(python("merged"), include_source_code=False, hook_lineage=False)
    extend(merged, hook_lineage=True, include_full_task_info=True)

    kept = extend(python("none_unsets_nothing"), include_source_code=False)
    extend(kept, include_source_code=None, hook_lineage=False)

    mapped("mapped_control", 1)
    extend(mapped("mapped", 2), include_source_code=False)

    task(task_id="xcom_control")(write)()
    extend(task(task_id="xcom")(write)(), extract_operator_metadata=False)

    BashOperator(task_id="bash_control", bash_command="echo orders")
    extend(BashOperator(task_id="bash_source_off", bash_command="echo orders"), include_source_code=False)

    Reader(task_id="reader_control")
    extend(Reader(task_id="reader_extractor_off"), extract_operator_metadata=False)
