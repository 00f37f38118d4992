"""A DAG whose tasks update assets, and two DAGs that those assets start. One scenario covers all three."""

from datetime import datetime

try:
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.sdk import DAG, Asset, task
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.datasets import Dataset as Asset
    from airflow.decorators import task
    from airflow.operators.empty import EmptyOperator

sales, returns, stock = (Asset(f"file:///data/{name}.csv") for name in ("sales", "returns", "stock"))

with DAG("asset_trigger", schedule=None):

    @task(outlets=[sales, returns])
    def close_day(outlet_events=None):
        outlet_events[sales].extra = {"rows": 7}

    @task(outlets=[stock])
    def count(shelf):
        pass

    close_day() >> count.expand(shelf=["top"])

with DAG(
    "asset_report",
    start_date=datetime(2024, 1, 1),
    schedule=[sales, returns, stock],
    catchup=False,
):
    EmptyOperator(task_id="nothing")

with DAG("asset_audit", start_date=datetime(2024, 1, 1), schedule=[stock], catchup=False):

    @task
    def audit():
        raise ValueError("fails on purpose")

    audit()
