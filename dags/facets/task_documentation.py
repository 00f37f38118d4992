"""Each kind of documentation that a task can have. A task has its own kind, and the kinds that rank lower."""

try:
    from airflow.sdk import DAG, BaseOperator
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.models import BaseOperator

DOCS = {
    # Over the limit of 64 KiB, which falls inside a character of three bytes.
    "doc": "€" * 22_000,
    "doc_md": "# Orders",
    "doc_json": '{"table": "orders"}',
    "doc_yaml": "table: orders",
    "doc_rst": "Orders\n======",
}


class Documented(BaseOperator):
    def execute(self, context):
        pass


with DAG("task_documentation", description="Is documented", schedule=None):
    for rank, kind in enumerate(DOCS):
        Documented(task_id=kind, **dict(list(DOCS.items())[rank:]))
