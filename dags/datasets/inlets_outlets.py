"""Lineage declared by hand, as inlets and outlets."""

from datetime import datetime

try:
    from airflow.providers.common.compat.lineage.entities import Table
except ImportError:  # before common.compat had it
    from airflow.lineage.entities import Table

try:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.sdk import DAG, Asset
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.datasets import Dataset as Asset
    from airflow.operators.bash import BashOperator


with DAG("inlets_outlets", start_date=datetime(2024, 1, 1), schedule=None):
    BashOperator(
        task_id="copy",
        bash_command="true",
        inlets=[Table(cluster="postgres://db.example.com:5432", database="shop", name="public.orders")],
        outlets=[
            Table(cluster="postgres://db.example.com:5432", database="mart", name="public.orders"),
            Asset("file:///data/orders.csv"),
        ],
    )
