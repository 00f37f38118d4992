"""A task that hands its wait to the triggerer and is resumed, all within one try."""

from datetime import timedelta

try:
    from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger
    from airflow.sdk import DAG, BaseOperator
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.models import BaseOperator
    from airflow.triggers.temporal import TimeDeltaTrigger


class Pause(BaseOperator):
    def execute(self, context):
        self.defer(trigger=TimeDeltaTrigger(timedelta(milliseconds=100)), method_name="resume")

    def resume(self, context, event=None):
        return "resumed"


with DAG("deferred_task", schedule=None):
    Pause(task_id="pause")
