"""Three task loops beside a plain task: one that retries, one that maps, and one that `until` ends early."""

from datetime import timedelta

from airflow.sdk import DAG, LoopDecision, task, task_group

SOON = timedelta(seconds=1)

with DAG("task_loop", schedule=None):

    @task
    def plain_task():
        pass

    @task_group
    def accumulate():
        @task(retries=2, retry_delay=SOON)
        def increment(*, loop, ti):
            if loop.index == 2 and ti.try_number == 1:
                raise ConnectionError("the first try of iteration 2 fails on purpose")
            return loop.index * 10

        @task
        def report(total):
            return total

        report(increment())

    @task_group
    def process_batch():
        @task_group
        def fetch(source):
            @task
            def download(source):
                return f"{source}.csv"

            download(source)

        @task
        def choose_items():
            return ["sound", "flaky"]

        @task(retries=3, retry_delay=SOON)
        def process(item, *, ti):
            if item == "flaky" and ti.try_number < 3:
                raise ConnectionError(f"try {ti.try_number} of the flaky item fails on purpose")
            return item

        fetch.expand(source=["east", "west"]) >> process.expand(item=choose_items())

    @task_group
    def poll():
        @task
        def check(*, loop):
            return loop.index

        check()

    def ready(loop):
        return LoopDecision(stop=loop.result == 2, reason=f"{loop.result} of 2 files have arrived")

    plain_task()
    accumulate.loop(max_iterations=3)
    process_batch.loop(max_iterations=2)
    poll.loop(max_iterations=3, until=ready)
