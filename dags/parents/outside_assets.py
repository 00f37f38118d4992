"""Assets that are updated from outside Airflow. plugins/outside_assets.py makes the events."""

from datetime import datetime

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset

with DAG("outside_assets", schedule=None):
    EmptyOperator(task_id="nothing")

with DAG("outside_assets_reader", start_date=datetime(2024, 1, 1), schedule=[Asset("north"), Asset("south")]):
    EmptyOperator(task_id="nothing")
