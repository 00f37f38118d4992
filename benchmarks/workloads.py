"""Generated DAGs for the engine's benchmarks. Retry delays are zero, so dag.test() waits for nothing."""

from importlib.metadata import version

from packaging.version import Version

HEADER = """\
from datetime import datetime, timedelta
try:
    from airflow.sdk import DAG, task, task_group
except ImportError:
    from airflow import DAG
    from airflow.decorators import task, task_group

@task(retry_delay=timedelta(0))
def step(value=1, failures=0, ti=None):
    if ti.try_number <= failures:
        raise RuntimeError("fails on purpose")
    return value

@task_group
def pair(value=1):
    step(step(value))

with DAG("{name}", start_date=datetime(2024, 1, 1), schedule=None):
    {body}
"""

THREE_TASKS = "step(step(step()))"
# Each with its number of executions.
SHAPES = {
    "chain": ("step(step(step(step(step(step(step()))))))", 7),
    "retries": ("step([step.override(retries=2)(failures=2) for _ in range(2)]) >> step()", 8),
    "mapped_group": ("step() >> pair.expand(value=[1, 2, 3, 4])", 9),
    "loop": ("pair.loop(max_iterations=3)", 9),
}


def write(folder, name, body):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.py").write_text(HEADER.format(name=name, body=body))
    return folder


def suite(folder, dags):
    """Each shape in turn: 99 executions a dozen. Before Airflow 3.4 a mapped task replaces the loop."""
    shapes = dict(SHAPES)
    if Version(version("apache-airflow")) < Version("3.4"):
        shapes["loop"] = ("step() >> step.expand(value=list(range(8)))", 9)
    names = list(shapes)
    for number in range(dags):
        shape = names[number % len(names)]
        write(folder, f"{shape}_{number}", shapes[shape][0])
    return folder


BASH = "from airflow.providers.standard.operators.bash import BashOperator; "
#: Further suites, each a dozen DAGs that take these bodies in turn. Only `small` was ever profiled.
OTHER_SUITES = {
    "fan-out": (
        "step.override(retries=1).partial(failures=1).expand(value=[1, 2, 3]) >> step()",
        "pair.expand(value=step([1, 2, 3]))",
        "step([step(number) for number in range(6)])",
    ),
    "small": ("step()", "step(step())"),
    "shell": (
        BASH + 'one = [BashOperator(task_id=f"t{n}", bash_command="true") for n in range(4)]; step() >> one',
    ),
    "branches": (
        'task.branch(lambda: "step", task_id="pick")() >> [step(), step()] >> '
        'step.override(trigger_rule="none_failed")()',
        "step().as_setup() >> pair() >> step().as_teardown()",
        "step.expand(value=step([1, 2]).zip(step([3, 4])))",
    ),
}


def other_suite(folder, name, dags=12):
    bodies = OTHER_SUITES[name]
    for number in range(dags):
        write(folder, f"dag_{number}", bodies[number % len(bodies)])
    return folder


def mapped(folder, ways):
    return write(folder, "mapped", f"step.expand(value=list(range({ways})))")
