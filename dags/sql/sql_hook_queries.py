"""Queries that a task runs through hooks. Each becomes a job of its own, below the task."""

from airflow.providers.common.compat.sdk import DAG, Connection, task
from airflow.providers.common.sql.hooks.lineage import send_sql_hook_lineage
from airflow.providers.openlineage.sqlparser import DatabaseInfo
from airflow.providers.sqlite.hooks.sqlite import SqliteHook


class Warehouse(SqliteHook):
    """Describes its database, and is never connected."""

    @classmethod
    def get_connection(cls, conn_id):
        return Connection(conn_id=conn_id, conn_type="sqlite", host="db.example.com")

    def get_openlineage_database_info(self, connection):
        return DatabaseInfo(scheme="postgres", authority=f"{connection.host}:5432", database="shop")

    def get_openlineage_database_dialect(self, connection):
        return "postgres"

    def get_openlineage_default_schema(self):
        return "public"


class Opaque:
    """A hook that can say nothing about its database."""

    conn_name_attr = "conn_id"
    conn_id = "opaque"


with DAG("sql_hook_queries", schedule=None):

    @task
    def load():
        copy = "INSERT INTO totals SELECT amount FROM orders"
        send_sql_hook_lineage(context=Warehouse(), sql=copy, job_id="query-1", default_db="mart")
        send_sql_hook_lineage(context=Opaque(), sql="SELECT * FROM orders;", job_id="query-2")
        send_sql_hook_lineage(context=Warehouse(), sql="")  # says nothing, and is not counted
        send_sql_hook_lineage(context=Warehouse(), sql="", job_id=3)

    @task
    def crash():
        send_sql_hook_lineage(context=Warehouse(), sql="DELETE FROM orders")
        raise ValueError("fails on purpose")

    load() >> crash()
