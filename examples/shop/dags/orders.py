"""Loads a day's orders in euros, and exports them to S3."""

from datetime import datetime

from airflow import DAG
from airflow.providers.amazon.aws.operators.s3 import S3CopyObjectOperator
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.http.operators.http import HttpOperator
from include.operators import ExportTableOperator

with DAG("orders", schedule="@daily", start_date=datetime(2025, 1, 1), catchup=False):
    fetch_rates = HttpOperator(
        task_id="fetch_rates",
        http_conn_id="rates_api",
        method="GET",
        endpoint="rates/{{ ds }}",
        response_filter=lambda response: response.json(),
    )
    load = SQLExecuteQueryOperator(task_id="load", conn_id="warehouse", sql="sql/load_orders.sql")
    export = ExportTableOperator(
        task_id="export",
        conn_id="warehouse",
        table="orders",
        bucket="shop-exports",
        key="orders/{{ ds }}.csv",
    )
    publish = S3CopyObjectOperator(
        task_id="publish",
        source_bucket_key="s3://shop-exports/orders/{{ ds }}.csv",
        dest_bucket_key="s3://shop-exports/orders/latest.csv",
    )
    fetch_rates >> load >> export >> publish
