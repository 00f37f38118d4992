"""One task that sets every attribute which the `airflow` run facet reports."""

from datetime import datetime, timedelta, timezone

try:
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.sdk import DAG, BaseOperator
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.models import BaseOperator
    from airflow.operators.empty import EmptyOperator


class Everything(BaseOperator):
    """Has the attributes of Airflow's trigger, external-task, SQL and human-in-the-loop operators."""

    deferrable = False
    trigger_dag_id, trigger_run_id, note = "report", "run-7", "by hand"
    external_dag_id, external_task_id, external_task_group_id = "orders", "load", "daily"
    external_task_ids = ("load", "check")
    external_dates_filter = "2026-03-30"
    logical_date = execution_date = datetime(2026, 3, 31, tzinfo=timezone.utc)
    database, table_name_with_schema, column_names = "shop", "public.orders", ("id",)
    parameters = {"day": 31}  # noqa: RUF012
    column_mapping = {"id": {"null_check": {"equal_to": 0}}}  # noqa: RUF012
    metrics_thresholds = {"COUNT(*)": 1.5}  # noqa: RUF012
    hitl_summary = {"approved": True}  # noqa: RUF012
    pass_value, tol, min_threshold, max_threshold = "42", 0.1, 1, 99
    ratio_formula, ignore_zero = "max_over_min", True
    follow_task_ids_if_true, follow_task_ids_if_false, follow_branch = ("yes",), ("no",), ("yes",)
    preoperator, postoperator = "BEGIN", "COMMIT"
    not_reported = "only the listed attributes are sent"

    def execute(self, context):
        pass


with DAG("task_attributes", schedule=None):
    everything = Everything(
        task_id="everything",
        depends_on_past=True,
        wait_for_downstream=True,
        wait_for_past_depends_before_skipping=True,
        execution_timeout=timedelta(minutes=5),
        executor_config={"size": "large"},
        max_active_tis_per_dag=3,
        max_active_tis_per_dagrun=2,
        max_retry_delay=timedelta(hours=1),
        priority_weight=7,
        queue="reporting",
        retries=4,
        trigger_rule="none_failed",
    )
    EmptyOperator(task_id="before") >> everything >> EmptyOperator(task_id="after")
