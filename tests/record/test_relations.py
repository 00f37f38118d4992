"""What a recorded file lets through, and that diff agrees."""

import json
import re
import shutil
import uuid
from dataclasses import replace
from pathlib import Path

import pytest

from lineproof.captures import Capture
from lineproof.diff import compare
from lineproof.matching import match
from lineproof.model.values import path_text
from lineproof.record import record
from support.json_mutants import changed, paths
from support.recordings import edited, errors, of_task, read, value_at


def of_the_same_kind(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1
    if re.fullmatch(r"[0-9a-f-]{36}", value):
        return str(uuid.uuid5(uuid.NAMESPACE_URL, value))
    if re.match(r"20\d\d-", value):
        return "2019" + value[4:]
    return value + "1"


def test_only_values_that_truly_vary_can_change(tmp_path):
    capture = Capture.of(read("task-owners"))
    file, runs, passing = record(capture, tmp_path).files[0].file, capture.runs(), set()
    for run in (run for run in runs if run.task != "report"):
        for event in run.events:
            for path in paths(event.data):
                if isinstance(value := value_at(event.data, path), str | int | float) and path != (
                    "eventType",
                ):
                    mutant = replace(event, data=changed(event.data, path, of_the_same_kind(value)))
                    events = tuple(mutant if other is event else other for other in run.events)
                    if not match(file, [replace(run, events=events) if one is run else one for one in runs]):
                        passing.add(path_text(path).removeprefix("run.facets."))
    assert passing == {
        "eventTime",
        "run.runId",  # a run's events share it by definition
        "airflow.taskInstance.duration",
        "airflow.taskInstance.log_url",
        "airflow.taskInstance.queued_dttm",
        "airflowDagRun.dagRun.duration",
        "airflowDagRun.dagRun.end_date",
        "tags.tags[0].value",  # the client's version
    }


def linked(writer=45001, reader=45001, day="2024-01-01", folder="/data/prod", said=None):
    """A table that one task writes and another reads, and a file for the logical date, 2024-01-01."""
    events = read("task-owners")
    table = {"namespace": "postgres://127.0.0.1:%d", "name": "shop.public.orders"}
    file = {"namespace": "file", "name": f"{folder}/{day}.csv"}
    events = edited(
        events, of_task("load"), outputs=[{**table, "namespace": table["namespace"] % writer}, file]
    )
    events = edited(events, of_task("report"), inputs=[{**table, "namespace": table["namespace"] % reader}])
    return edited(events, of_task("report"), job__facets__sourceCode__language=f"port {said or writer} is up")


def later(events):
    """For another logical date. The DAG's own start date stays."""
    text = re.sub(r'(?<!"start_date": ")2024-01-01', "2024-03-31", json.dumps(events))
    return json.loads(text)


@pytest.mark.parametrize(
    ("events", "passes"),
    [
        (later(linked(51000, 51000)), True),
        (linked(51000, 52000), False),
        (linked(51000, 5432), False),
        (linked(said=45002), False),
        (later(linked(day="2024-03-30")), False),
        (linked(day="2024_01_01"), False),
        (linked(folder="/data/staging"), False),
    ],
    ids=[
        "another run",
        "two ports",
        "a fixed port",
        "a message",
        "another day",
        "another layout",
        "a folder",
    ],
)
def test_record_and_diff_agree(tmp_path, events, passes):
    assert record(Capture.of(linked()), tmp_path).ok
    assert (not errors(events, tmp_path)) == passes
    assert (not compare(Capture.of(linked()), Capture.of(events)).changes) == passes


@pytest.mark.parametrize("key", ["_schemaURL", "_producer"])
def test_a_facet_must_name_its_own_schema_and_producer(tmp_path, key):
    events = read("task-owners")
    assert record(Capture.of(events), tmp_path).ok
    other = events[0]["job"]["facets"]["ownership"]["_schemaURL"]
    wrong = edited(events, of_task("load", "START"), **{f"run__facets__nominalTime__{key}": other})
    assert f"run.facets.nominalTime.{key}" in {finding.path for finding in errors(wrong, tmp_path)}
    assert not record(Capture.of(wrong), tmp_path, update=True).ok


def test_a_file_recorded_by_the_first_release_passes_and_can_be_updated(tmp_path):
    shutil.copytree(Path(__file__).parent / "recorded_by_0.1", tmp_path, dirs_exist_ok=True)
    events = read("task-owners")
    assert errors(events, tmp_path) == []
    new = edited(events, of_task("load"), run__facets__airflow__task__queue="fast")
    assert [file.status for file in record(Capture.of(new), tmp_path, update=True).files] == ["updated"]
    assert (bool(errors(new, tmp_path)), bool(errors(events, tmp_path))) == (False, True)
