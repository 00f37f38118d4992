"""SQL on SQLite, from which the provider reads input and output datasets with their columns."""

import os
import sqlite3
from datetime import datetime
from pathlib import Path

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.openlineage.sqlparser import DatabaseInfo
from airflow.providers.sqlite.hooks.sqlite import SqliteHook

try:
    from airflow.sdk import DAG, Connection
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.models import Connection

COLUMNS = """CREATE TEMP VIEW columns AS
    SELECT 'main' AS table_schema, t.name AS table_name, c.name AS column_name,
           c.cid + 1 AS ordinal_position, c.type AS udt_name
    FROM sqlite_master AS t, pragma_table_info(t.name) AS c"""


class ShopHook(SqliteHook):
    """The stock SQLite hook tells the provider nothing about its database. This one does."""

    @classmethod
    def get_connection(cls, conn_id):
        return Connection(conn_id=conn_id, conn_type="sqlite", host="shop.db")

    def get_conn(self):
        connection = sqlite3.connect(Path(os.environ["AIRFLOW_HOME"], "shop.db"))
        connection.execute(COLUMNS)
        return connection

    def get_openlineage_database_info(self, connection):
        return DatabaseInfo(scheme="sqlite", authority="shop", information_schema_table_name="temp.columns")

    def get_openlineage_database_dialect(self, connection):
        return "sqlite"

    def get_openlineage_default_schema(self):
        return "main"


class ShopQuery(SQLExecuteQueryOperator):
    def get_db_hook(self):
        return ShopHook()


with DAG("sql_on_sqlite", start_date=datetime(2024, 1, 1), schedule=None):
    create = ShopQuery(
        task_id="create",
        sql=[
            "CREATE TABLE IF NOT EXISTS orders (customer TEXT, amount REAL)",
            "CREATE TABLE IF NOT EXISTS totals (customer TEXT, total REAL)",
        ],
    )
    summarize = ShopQuery(
        task_id="summarize",
        sql="INSERT INTO totals SELECT customer, sum(amount) AS total FROM orders GROUP BY customer",
    )
    create >> summarize
