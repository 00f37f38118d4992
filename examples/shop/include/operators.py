import csv
import io

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.common.compat.sdk import BaseOperator
from airflow.providers.postgres.hooks.postgres import PostgresHook


class ExportTableOperator(BaseOperator):
    """Writes a table to S3 as CSV. It has no lineage methods: its extractor gives its lineage."""

    template_fields = ("key",)

    def __init__(self, *, conn_id, table, bucket, key, **kwargs):
        super().__init__(**kwargs)
        self.conn_id, self.table, self.bucket, self.key = conn_id, table, bucket, key

    def execute(self, context):
        text = io.StringIO()
        csv.writer(text).writerows(PostgresHook(self.conn_id).get_records(f"SELECT * FROM {self.table}"))
        S3Hook().load_string(text.getvalue(), self.key, self.bucket, replace=True)
