"""The data stores of OpenLineage's naming convention, and a parser for the names of datasets."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal, NamedTuple


class Store(NamedTuple):
    """How one kind of store names its datasets. In a form, ``{x}`` is a value and ``[x]`` is optional."""

    title: str
    holds: Literal["tables", "files", "objects", "other"]
    namespace: str
    #: Several forms are separated by `` or ``.
    name: str
    default_port: int | None = None


_TWO, _THREE = "{database}.{table}", "{database}.{schema}.{table}"
_IN_CATALOG = "{catalog}.{schema}.{table}"
_AZURE = "{container}@{account}"

#: By the scheme of the namespace, or by the whole namespace where it has no scheme.
STORES = {
    "abfss": Store("ABFSS", "objects", f"abfss://{_AZURE}.dfs.core.windows.net", "{path}"),
    "arn:aws:glue": Store("AWS Glue", "other", "arn:aws:glue:{region}:{account}", "table/{database}/{table}"),
    "awsathena": Store("Athena", "tables", "awsathena://athena.{region}.amazonaws.com", _IN_CATALOG),
    "azurecosmos": Store("Azure Cosmos DB", "other", "azurecosmos://{host}/dbs/{database}", "colls/{table}"),
    "azurekusto": Store(
        "Azure Data Explorer", "other", "azurekusto://{host}.kusto.windows.net", "{database}/{table}"
    ),
    "bigquery": Store("BigQuery", "tables", "bigquery", "[{domain}.{suffix}:]{project}.{dataset}.{table}"),
    "box": Store("Box", "files", "box://{host}:{port}/{enterprise}", "{path}", 443),
    "cassandra": Store("Cassandra", "tables", "cassandra://{host}:{port}", "{keyspace}.{table}", 9042),
    "crate": Store("CrateDB", "tables", "crate://{host}:{port}", _THREE, 4200),
    "db2": Store("DB2", "tables", "db2://{host}:{port}", _THREE, 50000),
    "dbfs": Store("DBFS", "files", "dbfs://{workspace}", "{path}"),
    "fabric-warehouse": Store(
        "Fabric Warehouse", "tables", "fabric-warehouse://{host}[:{port}]", _THREE, 1433
    ),
    # Airflow's SFTP and FTP operators add the port, and its file assets can have an empty host.
    "file": Store("a file system", "files", "file[://[{host}[:{port}]]]", "{path}"),
    "filenet": Store("FileNet", "files", "filenet://{host}:{port}/{repository}", "{path}"),
    "gs": Store("GCS", "objects", "gs://{bucket}", "{path}"),
    # A name service, which stands for several name nodes, has no port.
    "hdfs": Store("HDFS", "files", "hdfs://{host}[:{port}]", "{path}", 8020),
    "hive": Store("Hive", "tables", "hive://{host}:{port}", _TWO, 10000),
    "inmemory": Store("memory", "other", "inmemory://", "{path}"),
    "kafka": Store("Kafka", "other", "kafka://{host}:{port}", "{topic}", 9092),
    "milvus": Store("Milvus", "tables", "milvus://{host}:{port}", "{database}.{collection}", 19530),
    "mssharepoint": Store("SharePoint", "files", "mssharepoint://{host}:{port}/{site}", "{path}", 443),
    "mssql": Store("MSSQL", "tables", "mssql://{host}:{port}", _THREE, 1433),
    "mysql": Store("MySQL", "tables", "mysql://{host}:{port}", _TWO, 3306),
    "oceanbase": Store("OceanBase", "tables", "oceanbase://{host}:{port}", _TWO, 2881),
    "oracle": Store("Oracle", "tables", "oracle://{host}:{port}", "{service}.{schema}.{table}", 1521),
    "postgres": Store("Postgres", "tables", "postgres://{host}:{port}", _THREE, 5432),
    "pubsub": Store(
        "Pub/Sub", "other", "pubsub", "topic:{project}:{topic} or subscription:{project}:{subscription}"
    ),
    "redshift": Store("Redshift", "tables", "redshift://{cluster}.{region}:{port}", _THREE, 5439),
    "s3": Store("S3", "objects", "s3://{bucket}", "{path}"),
    "snowflake": Store("Snowflake", "tables", "snowflake://{account}", _THREE),
    "spanner": Store("Spanner", "tables", "spanner://{project}:{instance}", _THREE),
    "sqlserver": Store("Azure Synapse", "tables", "sqlserver://{host}:{port}", "{schema}.{table}", 1433),
    "teradata": Store("Teradata", "tables", "teradata://{host}:{port}", _TWO, 1025),
    "trino": Store("Trino", "tables", "trino://{host}:{port}", _IN_CATALOG, 8080),
    "unitycatalog": Store("Unity Catalog", "tables", "unitycatalog://{host}[:{port}]", _IN_CATALOG, 443),
    # The convention says dfs. The WASB driver's own endpoint is blob.
    "wasbs": Store("WASBS", "objects", f"wasbs://{_AZURE}.{{endpoint}}.core.windows.net", "{path}"),
}

_NAMESPACE = re.compile(
    r"(arn:aws:glue|[^:/]*)(?::(?://(?:[^/]*@)?(\[[^\]/]*\]|[^:/]*)(?::([^/]*))?)?(.*))?", re.DOTALL
)
_NAME_PART = re.compile(r'(?:^|\.)(?:"([^"]*)"(?=\.|\Z)|`([^`]*)`(?=\.|\Z)|\[([^\[\]]*)\](?=\.|\Z)|([^.]*))')


class Namespace(NamedTuple):
    """The parts of a dataset's namespace, as written. A part that it lacks is empty."""

    #: In lower case. The whole namespace if it has no scheme, like ``bigquery``.
    scheme: str
    host: str
    port: str
    #: What follows the host and port, such as ``/shop``.
    path: str
    #: None for a scheme that the convention does not cover.
    store: Store | None


@lru_cache(maxsize=1024)
def parse_namespace(namespace: str) -> Namespace:
    found = _NAMESPACE.fullmatch(namespace)
    scheme, host, port, path = found.groups("") if found else ("", "", "", namespace)
    return Namespace(scheme.lower(), host, port, path, STORES.get(scheme.lower()))


def name_parts(name: str) -> tuple[str, ...]:
    """Split a table's name at its dots. A quoted part loses its quotes and may hold dots."""
    if '"' in name or "`" in name or "[" in name:
        return ("",) * name.startswith(".") + tuple(
            "".join(groups) for groups in _NAME_PART.findall(name.removeprefix("."))
        )
    return tuple(name.split("."))
