"""A DAG with a deadline that it meets."""

from datetime import datetime, timedelta, timezone

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG
from airflow.sdk.definitions.deadline import AsyncCallback, DeadlineAlert, DeadlineReference

alert = DeadlineAlert(
    reference=DeadlineReference.FIXED_DATETIME(datetime(2099, 1, 1, tzinfo=timezone.utc)),
    interval=timedelta(hours=2),
    callback=AsyncCallback("asyncio.sleep"),
)

with DAG("deadline", schedule=None, deadline=alert):
    EmptyOperator(task_id="nothing")
