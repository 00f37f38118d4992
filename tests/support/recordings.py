"""Changing real captures, and recording them, for the tests of record and diff."""

import copy
import json
import uuid

from lineproof.captures import Capture
from lineproof.expected import load
from lineproof.verify import verify
from support.json_mutants import DROPPED, changed, paths
from support.regressions import REGRESSIONS

PAIRS = (
    "dag-start-missing",
    "dag-timeout-no-fail",
    "loop-shared-runid",
    "mapped-shared-runid",
    "reschedule-start-af2",
    "root-mismatch",
    "tags-wrong-type",
    "task-owners",
)
# Stated here apart from the product's own rules, so that the tests can disagree with them.
_VARYING = frozenset(
    """
    eventTime runId taskUuid producer _producer schemaURL _schemaURL fileloc log_url stackTrace duration
    end_date logical_date execution_date run_after data_interval_start data_interval_end queued_dttm run_id
    nominalStartTime nominalEndTime version openlineageAdapterVersion operator_provider_version dag_version_id
    dag_version_number dag_bundle_version dag_bundle_name
    triggering_user_name trigger_run_id parentRunId rootParentRunId
    """.split()  # noqa: SIM905
)


def read(case, side="fixed"):
    lines = (REGRESSIONS / case / f"{side}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def write(path, events):
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def errors(capture, folder):
    capture = capture if isinstance(capture, Capture) else Capture.of(capture)
    files = load(folder, airflow=capture.airflow, provider=capture.provider)
    return [f for f in verify(capture, files).findings if f.severity == "error"]


def value_at(document, path):
    for step in path:
        document = document[step]
    return document


def stable_paths(event):
    """The paths of the values that are the same in every run of a DAG."""
    for path in paths(event):
        value = value_at(event, path)
        varies = (
            path[-1] in _VARYING
            or path[-2:] == ("dagRun", "start_date")
            or "tasksDuration" in path
            or path[:3] + path[-1:] == ("run", "facets", "tags", "value")
        )
        if not varies and not (isinstance(value, dict | list) and value):
            yield path


def mutants(event, path):
    """The event with the value at a path changed, given another type, and dropped."""
    value = value_at(event, path)
    if isinstance(value, bool):
        others = [not value, int(value)]
    elif isinstance(value, int | float):
        others = [value + 1, str(value)]
    elif isinstance(value, str):
        others = [value + "x", [value]]
    else:
        others = [[1], {"a": 1}]
    return [changed(event, path, other) for other in [*others, DROPPED]]


def edited(events, where, **values):
    """Set dotted paths, spelt with ``__``, in the events that ``where`` picks."""
    result = []
    for event in events:
        for name, value in values.items() if where(event) else ():
            event = changed(event, tuple(name.split("__")), value)
        result.append(event)
    return result


def of_task(task, *types):
    return lambda e: e["job"]["name"].endswith(f".{task}") and (not types or e["eventType"] in types)


def anywhere(event):
    return True


def under_provider(events, version):
    return edited(
        events, anywhere, producer=f"https://github.com/apache/airflow/tree/providers-openlineage/{version}"
    )


def another_run(events, task, name=None, **instance):
    """A copy of a task's first run, as another task's or with other coordinates."""
    run_id = next(e["run"]["runId"] for e in events if of_task(task)(e))
    copies = [copy.deepcopy(event) for event in events if event["run"]["runId"] == run_id]
    for event in copies:
        event["run"]["runId"] = str(uuid.uuid5(uuid.NAMESPACE_URL, repr((task, name, instance))))
        event["job"]["name"] = event["job"]["name"].removesuffix(task) + (name or task)
        facets = event["run"]["facets"]
        for item in facets.get("unknownSourceAttribute", {}).get("unknownItems", ()):
            item["properties"]["task_id"] = name or task
        facets["airflow"]["task"]["task_id"] = name or task
        facets["airflow"]["taskInstance"].update(instance)
    return copies
