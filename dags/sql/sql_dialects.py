"""For each dialect, a statement that the generic parser cannot read. The namespace names the dialect."""

from airflow.providers.common.compat.sdk import DAG, task
from airflow.providers.openlineage.api import emit_query_lineage

QUERIES = {
    "bigquery": "SELECT * FROM shop.public.orders WHERE note = 'it\\'s'",
    "databricks://acme": "SELECT * FROM shop.public.orders VERSION AS OF 1",
    "hive://db:10000": "SELECT * FROM shop.2024_orders",
    "mssql://db:1433": "SELECT * FROM [shop].[public].[orders]",
    "mysql://db:3306": "SELECT * FROM shop.2024_orders WHERE note = 'it\\'s'",
    "postgres://db:5432": "SELECT @ amount FROM shop.public.orders",
    "postgresql://replica:5432": "SELECT @ amount FROM shop.public.orders",
    "redshift://acme.eu-west-1:5439": "SELECT * FROM [shop].[public].[orders]",
    "snowflake://acme-us": "SELECT * FROM shop.public.orders WHERE note = 'it\\'s'",
    "sqlite://shop": "SELECT * FROM shop.public.orders NOT INDEXED",
}

with DAG("sql_dialects", schedule=None):

    @task
    def query():
        for namespace, text in QUERIES.items():
            dialect = namespace.partition(":")[0]
            emit_query_lineage(job_name=dialect, query_source_namespace=namespace, query_text=text)

    query()
