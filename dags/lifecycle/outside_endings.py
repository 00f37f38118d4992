"""Tasks that are ended from outside: by a person, or by a signal. The expected files hold the steps."""

from datetime import datetime, timedelta

from airflow.timetables.interval import CronDataIntervalTimetable

try:
    from airflow.sdk import DAG, task
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.decorators import task

COMMON = {
    "description": "Is ended from outside",
    "start_date": datetime(2024, 1, 1),
    "schedule": CronDataIntervalTimetable("0 6 * * *", timezone="UTC"),
    "catchup": False,
    "tags": ["orders"],
}
RETRY = {"retries": 1, "retry_delay": timedelta(seconds=1)}


@task
def work(part=None):
    pass


with DAG("marked", **COMMON):

    @task
    def blocker():
        raise ValueError("fails on purpose")

    blocker() >> [
        work.override(task_id="to_failed")(),
        work.override(task_id="to_skipped")(),
        work.override(task_id="to_success").expand(part=["north", "south"]),
    ]

with DAG("killed", default_args=RETRY, **COMMON):
    work.override(task_id="plain")()
    work.override(task_id="silenced")()
    work.override(task_id="full_info")()
    work.override(task_id="owned", owner="sales, finance", doc_md="# Owned")()

with DAG("killed_mapped", default_args=RETRY, **COMMON):
    work.override(task_id="mapped").expand(part=["north"])
