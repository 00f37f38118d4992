"""Three task loops and one plain task."""

import datetime as dt

from airflow.sdk import DAG, LoopDecision, task, task_group

SECOND = dt.timedelta(seconds=1)


@task
def plain_task():
    pass


@task(retries=2, retry_delay=SECOND)
def increment(*, loop, ti):
    if (loop.index, ti.try_number) == (2, 1):
        raise RuntimeError("planned: pass 2 needs a second try")
    return 1 + (loop.previous or 0)


@task
def report(total):
    return total


@task
def choose_items():
    return [1, 2]


@task(retries=3, retry_delay=SECOND, max_active_tis_per_dagrun=1)
def process(item, ti=None):
    if ti.map_index == 1 and ti.try_number in (1, 2):
        raise RuntimeError("planned: position 1 needs a third try")
    return item


@task(max_active_tis_per_dagrun=1)
def download(name):
    return name.upper()


@task
def check(*, loop):
    return loop.index


def ready(loop):
    seen = loop.result
    return LoopDecision(stop=seen > 1, reason=f"check returned {seen}")


@task_group
def accumulate():
    report(increment())


@task_group
def fetch(name):
    download(name)


@task_group
def process_batch():
    fetch.expand(name=["a", "b"]) >> process.expand(item=choose_items())


@task_group
def poll():
    check()


with DAG("loops", schedule=None, start_date=dt.datetime(2024, 1, 1), default_args={"retries": 0}) as dag:
    plain_task()
    accumulate.loop(max_iterations=3)
    process_batch.loop(max_iterations=2)
    poll.loop(max_iterations=3, until=ready)
