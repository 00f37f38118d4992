from airflow.providers.common.compat.sdk import BaseHook
from airflow.providers.openlineage.extractors.base import BaseExtractor, OperatorLineage
from openlineage.client.event_v2 import Dataset


class ExportTableExtractor(BaseExtractor):
    @classmethod
    def get_operator_classnames(cls):
        return ["ExportTableOperator"]

    def _execute_extraction(self):
        task = self.operator
        database = BaseHook.get_connection(task.conn_id)
        table = Dataset(
            f"postgres://{database.host}:{database.port}", f"{database.schema}.public.{task.table}"
        )
        return OperatorLineage(inputs=[table], outputs=[Dataset(f"s3://{task.bucket}", task.key)])
