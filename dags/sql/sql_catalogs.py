"""The ways in which a database can describe its tables. SQLite stands in for each, with a made-up catalog."""

import sqlite3

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.openlineage.sqlparser import DatabaseInfo, get_openlineage_facets_with_sql
from airflow.providers.sqlite.hooks.sqlite import SqliteHook

try:
    from airflow.sdk import DAG, Connection
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.models import Connection

FIELDS = ["table_schema", "table_name", "column_name", "ordinal_position", "udt_name", "table_catalog"]
COLUMNS = [
    ("public", "orders", "amount", 2, "numeric", "shop"),
    ("public", "orders", "id", 1, "int4", "shop"),
    ("archive", "orders", "old_id", 1, "int8", "shop"),
    ("public", "totals", "total", 1, "numeric", "shop"),
    ("archive", "totals", "total", 1, "float8", "shop"),
    ("public", "totals", "total", 1, "money", "mart"),
    ("PUBLIC", "ORDERS", "ID", 1, "NUMBER", "SHOP"),
    ("PUBLIC", "TOTALS", "TOTAL", 1, "NUMBER", "MART"),
]


class Catalog(SqliteHook):
    """Answers the provider's questions about columns, and runs no other SQL."""

    def __init__(self, info):
        super().__init__()
        self.info = info

    @classmethod
    def get_connection(cls, conn_id):
        return Connection(conn_id=conn_id, conn_type="sqlite", host=":memory:")

    def get_conn(self):
        if self.info.authority == "down.example.com:5432":
            raise ConnectionError("the database is down on purpose")
        db = sqlite3.connect(":memory:")
        for name in ("main", "information_schema", "shop", "mart"):
            if name != "main":
                db.execute(f"ATTACH ':memory:' AS {name}")
            held = {"main": ("shop", "mart"), "information_schema": ("shop",)}.get(name, (name,))
            db.execute(f"CREATE TABLE {name}.columns ({', '.join(FIELDS)})")
            rows = [row for row in COLUMNS if row[-1].lower() in held]
            db.executemany(f"INSERT INTO {name}.columns VALUES (?, ?, ?, ?, ?, ?)", rows)
        return db

    def get_openlineage_database_info(self, connection):
        return self.info

    def get_openlineage_database_dialect(self, connection):
        return "postgres"

    def get_openlineage_default_schema(self):
        return "public"


class Query(SQLExecuteQueryOperator):
    def __init__(self, info, **kwargs):
        super().__init__(**kwargs)
        self.info = info

    def get_db_hook(self):
        return Catalog(DatabaseInfo(**self.info))

    def execute(self, context):
        pass


class Transfer(Query):
    """Asks for its lineage as the transfer operators of other providers do."""

    def get_openlineage_facets_on_start(self):
        assert get_openlineage_facets_with_sql(Catalog(None), self.sql, "any", None) is None
        return get_openlineage_facets_with_sql(self.get_db_hook(), self.sql, "any", self.database)

    def get_openlineage_facets_on_complete(self, task_instance):
        return self.get_openlineage_facets_on_start()


POSTGRES = {"scheme": "postgres", "authority": "db.example.com:5432", "database": "shop"}
ACROSS = {
    "database": "shop",
    "information_schema_columns": FIELDS,
    "information_schema_table_name": "columns",
    "is_information_schema_cross_db": True,
}
SUM = "INSERT INTO mart.public.totals SELECT sum(amount) AS total FROM orders"

with DAG("sql_catalogs", schedule=None):
    Query(
        task_id="one_database",
        info=POSTGRES,
        sql="-- today's\nINSERT INTO Archive.totals SELECT sum(amount) AS total FROM orders;\nSELECT 1;",
    )
    Query(
        task_id="one_catalog_for_all",
        info=ACROSS | {"scheme": "trino", "authority": "trino:8080", "use_flat_cross_db_query": True},
        sql=SUM,
    )
    Query(
        task_id="upper_case",
        info=ACROSS | {"scheme": "snowflake", "authority": "acme-eu", "is_uppercase_names": True},
        sql=SUM,
    )
    Query(
        task_id="upper_case_in_one_catalog",
        info=ACROSS
        | {"scheme": "db2", "authority": "db:50000", "is_uppercase_names": True}
        | {"use_flat_cross_db_query": True},
        database="mart",
        sql="SELECT * FROM totals",
    )
    Query(task_id="two_schemas", info=POSTGRES, sql="SELECT * FROM archive.orders, public.orders")
    Query(task_id="database_down", info=POSTGRES | {"authority": "down.example.com:5432"}, sql=SUM)
    Transfer(
        task_id="transfer",
        info=POSTGRES | {"database": "other"},
        database="shop",
        sql="INSERT INTO totals SELECT sum(amount) AS total FROM orders ;\n",
    )
    Query(
        task_id="no_database",
        info={"scheme": "teradata", "authority": "db:1025", "is_uppercase_names": True},
        sql="DELETE FROM missing WHERE id IN (SELECT id FROM gone); NOT SQL EITHER",
    )
    Query(
        task_id="does_not_parse",
        info={"scheme": "bigquery", "database": "other"},
        database="shop",
        sql=["SELECT * FROM missing", "NOT SQL AT ALL"],
    )
