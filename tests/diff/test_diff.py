import json
import random
import re

import pytest

from lineproof.captures import Capture
from lineproof.diff import compare
from lineproof.model.ledger import Secret
from support import airflow_events as made
from support.json_mutants import DROPPED
from support.recordings import anywhere, edited, mutants, of_task, read, stable_paths, write


def said(old, new, ledgers=(None, None)):
    changes = compare(Capture.of(old, ledgers[0]), Capture.of(new, ledgers[1])).changes
    return [(change.message, change.count) for change in changes]


def with_outputs(*datasets):
    return edited(made.dag_run(*made.task_run()), of_task("load", "COMPLETE"), outputs=list(datasets))


def table(name, *columns):
    schema = made.facet(fields=[{"name": column, "type": "TEXT"} for column in columns])
    return {"namespace": "db", "name": name, "facets": {"schema": schema}}


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("dag-start-missing", "the DAG run has no START event"),
        ("dag-timeout-no-fail", "the DAG run never ends"),
        ("loop-shared-runid", "iterations share runIds"),
        ("mapped-shared-runid", "map indexes share runIds"),
        ("reschedule-start-af2", "START was sent 3 times"),
        ("root-mismatch", "name different roots"),
        ("tags-wrong-type", "dag.tags changed from"),
        ("task-owners", "job.facets.ownership"),
    ],
)
@pytest.mark.parametrize("sides", [("fixed", "buggy"), ("buggy", "fixed")])
def test_the_first_change_names_each_real_bug(cli, shared, case, words, sides):
    status, out, _ = cli("diff", *(shared / "regressions" / case / f"{side}.jsonl" for side in sides))
    assert status == 1
    assert words in out.splitlines()[1]


def test_the_text_says_each_change_once_with_what_it_affects(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tasks = [made.task_run(task=name, run=name, operator={"retries": 1, "queue": "a"}) for name in "ab"]
    old = made.dag_run(*tasks[0], *tasks[1])
    is_task = lambda event: "airflow" in event["run"]["facets"]  # noqa: E731
    new = edited(
        old, is_task, run__facets__airflow__task__retries="1", run__facets__airflow__task__pool_slots=2
    )
    new = edited(new, of_task("a", "START"), run__facets__extra=made.facet(n=1))
    write(tmp_path / "old.jsonl", old), write(tmp_path / "new.jsonl", new)
    status, out, _ = cli("diff", "old.jsonl", "new.jsonl")
    assert status == 1
    assert out.splitlines() == [
        "May break a consumer:",
        "  run.facets.airflow.task.retries changed from a number to text (4 events of etl.a, etl.b)",
        '      1 -> "1"',
        "      catalog: airflowTaskRetryNumber",
        "",
        "Other changes:",
        "  the facet run.facets.extra is new (1 START event of etl.a)",
        "  run.facets.airflow.task.pool_slots is new (4 events of etl.a, etl.b)",
        "      absent -> 2",
        "      catalog: airflowTaskPoolSlots",
        "",
        "old: old.jsonl (Airflow 3.4.1, provider 2.21.0)",
        "new: new.jsonl (Airflow 3.4.1, provider 2.21.0)",
        "3 changes, of which 1 may break a consumer; 3 runs in both.",
    ]
    data = json.loads(cli("diff", "old.jsonl", "new.jsonl", "--format", "json")[1])
    assert [(f["rule"], f["severity"], f["count"]) for f in data["findings"]] == [
        ("field-retyped", "error", 4),
        ("facet-added", "warning", 1),
        ("field-added", "warning", 4),
    ]
    assert data["ok"] is False
    assert data["findings"][0]["values"] == [{"old": "1", "new": '"1"'}]
    assert (
        '| `run.facets.airflow.task.retries changed from a number to text` | `1` → `"1"` '
        "| `4 events of etl.a, etl.b` | `airflowTaskRetryNumber` |"
    ) in cli("diff", "old.jsonl", "new.jsonl", "--format", "markdown")[1]


def test_another_run_elsewhere_on_another_day_in_another_order_is_no_difference(cli, shared, tmp_path):
    old = shared / "regressions/loop-shared-runid/fixed.jsonl"
    text = old.read_text().replace("2027-01-02", "2028-05-06").replace("01a2d5c0", "01b00000")
    text = text.replace("/opt/airflow", "/home/ci").replace("localhost:8080", "airflow.example.com")
    lines = re.sub(r"(\d\.\d)\d{2}\b(?=[,}])", r"\g<1>9", text.replace("manual__w0", "other")).splitlines(
        True
    )
    random.Random(1).shuffle(lines)
    (tmp_path / "new.jsonl").write_text("".join(lines))
    status, out, _ = cli("diff", old, tmp_path / "new.jsonl")
    assert (status, out.splitlines()[-1]) == (0, "No difference; 32 runs in both.")


def test_every_change_of_a_stable_value_is_a_difference(shared):
    events, chance = read(shared, "task-owners"), random.Random(2)
    for index, event in enumerate(events):
        for path in chance.sample(list(stable_paths(event)), 12):
            mutant = chance.choice(mutants(event, path))
            assert said(events, [*events[:index], mutant, *events[index + 1 :]]), path


def test_datasets_and_columns_are_followed_by_name():
    old = with_outputs(table("a", "x", "y", "z"), table("b"))
    assert said(old, with_outputs(table("b"), table("a", "x", "y", "z"))) == []
    assert said(old, with_outputs(table("c"), table("a", "z", "y"))) == [
        ("db b is no longer among the outputs", 1),
        ("outputs[].facets.schema.fields lost an item", 1),
        ("outputs[].facets.schema.fields changed its order", 1),
        ("db c is now among the outputs", 1),
    ]


def test_true_is_not_one_but_one_is_one_point_zero():
    def run(value):
        return made.dag_run(*made.task_run(operator={"flag": value}))

    assert said(run(1), run(1.0)) == []
    assert said(run(1), run(True)) == [("run.facets.airflow.task.flag changed from a number to a boolean", 2)]


def test_runs_that_come_go_or_end_otherwise():
    old = made.dag_run(*made.task_run(), *made.task_run(task="gone", run="gone"))
    new = made.dag_run(*made.task_run(ends="FAIL"), *made.task_run(task="new", run="new"))
    assert said(old, new) == [
        ("the outcome of etl.load went from COMPLETE to FAIL", 1),
        ("runs of etl.gone are gone", 1),
        ("runs of etl.new are new", 1),
    ]


def test_ledgers_tell_iterations_apart_and_one_ledger_alone_changes_nothing():
    events = made.dag_run(*made.task_run())
    second, third = (made.ledger(made.execution(iteration=number)) for number in (2, 3))
    assert said(events, events, (second, third)) == [
        ("runs of etl.load are gone", 1),
        ("runs of etl.load are new", 1),
    ]
    assert said(events, events, (second, None)) == []


def test_events_of_no_run_are_compared_too():
    def about(*columns):
        event = made.event("START", 0)
        url = event["schemaURL"].replace("RunEvent", "DatasetEvent")
        return [
            {
                **{k: event[k] for k in ("eventTime", "producer")},
                "schemaURL": url,
                "dataset": table("a", *columns),
            }
        ]

    assert said(about("x"), about("x")) == []
    assert said(about("x"), about()) == [("dataset.facets.schema.fields lost an item", 1)]


def test_a_removed_field_is_reported_even_if_its_value_varies():
    old = made.dag_run(*made.task_run(instance={"duration": 1.5}))
    new = edited(old, of_task("load"), run__facets__airflow__taskInstance__duration=DROPPED)
    assert said(old, new) == [("run.facets.airflow.taskInstance.duration is gone", 2)]


def test_secrets_are_masked_and_event_text_stays_text(cli, tmp_path):
    old = made.dag_run(*made.task_run(operator={"note": "a"}))
    new = edited(old, of_task("load"), run__facets__airflow__task__note="hunter22 x://u:pw123@h `|<b>\x9b")
    ledger = made.ledger(made.execution(), secrets=(Secret("a password", "hunter22"),))
    assert not re.search("hunter22|pw123", repr(compare(Capture.of(old, ledger), Capture.of(new, ledger))))
    files = write(tmp_path / "a.jsonl", old), write(tmp_path / "b.jsonl", new)
    assert '`` "hunter22 x://u:***@h `\\|<b>\\x9b" ``' in cli("diff", *files, "--format", "markdown")[1]


def test_nothing_to_compare_is_not_no_difference(cli, tmp_path):
    empty, full = (
        write(tmp_path / "a.jsonl", []),
        write(tmp_path / "b.jsonl", edited(made.dag_run(), anywhere)),
    )
    assert cli("diff", empty, empty)[::2] == (
        2,
        f"lineproof: error: neither {empty} nor {empty} holds any event\n",
    )
    assert cli("diff", full, empty)[0] == 1
    assert cli("diff", full, tmp_path / "missing.jsonl")[0] == 2
