"""Each kind of object that can be an inlet or an outlet, on a task that has no extractor."""

from openlineage.client.event_v2 import Dataset

try:
    from airflow.providers.common.compat.lineage.entities import Column, File, Table, User
except ImportError:  # before common.compat had them
    from airflow.lineage.entities import Column, File, Table, User

try:
    from airflow.sdk import DAG, task
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.decorators import task

orders = Table(
    cluster="postgres://db.example.com:5432",
    database="shop",
    name="public.orders",
    description="One row for each order",
    columns=[Column(name="id", data_type="int4", description="The order's number")],
    owners=[
        User(email="sales@example.com", first_name="Sales", last_name="Team"),
        User(email="ops@example.com"),
    ],
)
urls = [
    "s3://raw/orders/a.csv",
    "s3a://raw/orders/b.csv",
    "gs://raw/orders/c.csv",
    "gcs://raw/orders/d.csv",
    "hdfs://namenode:8020/orders/e.csv",
    "file://nas/orders/f.csv",
    "tape://vault/orders/g.csv",
    "no-path",
    "s3://[not-a-host/h.csv",
]

with DAG("declared_datasets", schedule=None):

    @task(inlets=[File(url) for url in urls], outlets=[orders, Dataset("kafka://broker:9092", "orders")])
    def copy():
        pass

    copy()
