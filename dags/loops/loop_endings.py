"""Loops that do not simply run to their end. Each is a DAG of its own."""

from airflow.sdk import DAG, LoopDecision, task, task_group


@task_group
def poll():
    @task
    def check(*, loop):
        return loop.index

    check()


def never_ready(loop):
    return LoopDecision(stop=False, reason=f"still waiting after {loop.result}")


def broken():
    raise LookupError("until fails on purpose")


with DAG("loop_at_cap", schedule=None):
    poll.loop(max_iterations=2, until=never_ready)

with DAG("loop_until_raises", schedule=None):
    poll.loop(max_iterations=2, until=broken)

# Its expected file clears the first iteration's gate.
with DAG("loop_cleared", schedule=None):
    poll.loop(max_iterations=2)
