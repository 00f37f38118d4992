import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.captures import Capture
from lineproof.diff import compare
from lineproof.model.ledger import Secret
from support import airflow_events as made
from support import shop
from support.json_mutants import DROPPED
from support.recordings import anywhere, edited, mutants, of_task, read, stable_paths, write
from support.regressions import REGRESSIONS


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
def test_the_first_change_names_each_real_bug(cli, case, words, sides):
    status, out, _ = cli("diff", *(REGRESSIONS / case / f"{side}.jsonl" for side in sides))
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


def test_another_run_elsewhere_on_another_day_in_another_order_is_no_difference(cli, tmp_path):
    old = REGRESSIONS / "loop-shared-runid/fixed.jsonl"
    text = old.read_text().replace("2027-01-02", "2028-05-06").replace("01a2d5c0", "01b00000")
    text = text.replace("/opt/airflow", "/home/ci").replace("localhost:8080", "airflow.example.com")
    lines = re.sub(r"(\d\.\d)\d{2}\b(?=[,}])", r"\g<1>9", text.replace("manual__w0", "other")).splitlines(
        True
    )
    random.Random(1).shuffle(lines)
    (tmp_path / "new.jsonl").write_text("".join(lines))
    status, out, _ = cli("diff", old, tmp_path / "new.jsonl")
    assert (status, out.splitlines()[-1]) == (0, "No difference; 32 runs in both.")


def test_every_change_of_a_stable_value_is_a_difference():
    events, chance = read("task-owners"), random.Random(2)
    for index, event in enumerate(events):
        for path in chance.sample(list(stable_paths(event)), 12):
            mutant = chance.choice(mutants(event, path))
            assert said(events, [*events[:index], mutant, *events[index + 1 :]]), path


def test_datasets_and_columns_are_followed_by_name():
    old = with_outputs(table("a", "x", "y", "z"), table("b"))
    assert said(old, with_outputs(table("b"), table("a", "x", "y", "z"))) == []
    assert said(old, with_outputs(table("c"), table("a", "z", "y"))) == [
        ('missing output "b" in "db"', 1),
        ('output "a": missing column "x" in facets.schema.fields', 1),
        ('output "a": facets.schema.fields changed its order', 1),
        ('extra output "c" in "db"', 1),
    ]


def test_a_change_in_column_lineage_names_the_dataset_the_column_and_the_source():
    old = shop.table("totals", key=["orders.id"], total=["orders.amount", "rates.rate"])
    new = shop.table("totals", total=["orders.amount", "orders.tax"], rank=["orders.id"])
    assert [message for message, _ in said(with_outputs(old), with_outputs(new))] == [
        'output "totals", column "total": missing source "rates"."rate" in inputFields',
        'output "totals": missing column "key" in facets.columnLineage.fields',
        'output "totals", column "total": extra source "orders"."tax" in inputFields',
        'output "totals": extra column "rank" in facets.columnLineage.fields',
    ]


def test_each_new_type_is_shown_with_its_own_column():
    new = table("a", "x", "y", "z")
    for column, kind in zip(new["facets"]["schema"]["fields"], ("INT", "DATE", "INT"), strict=True):
        column["type"] = kind
    changes = compare(
        Capture.of(with_outputs(table("a", "x", "y", "z"))), Capture.of(with_outputs(new))
    ).changes
    assert [(change.message, change.values) for change in changes] == [
        ('output "a", column "x"; output "a", column "z": type changed', (('"TEXT"', '"INT"'),)),
        ('output "a", column "y": type changed', (('"TEXT"', '"DATE"'),)),
    ]


def test_a_new_host_is_one_change_for_all_datasets():
    old, new = (
        Capture.of(with_outputs(*(shop.table(f"t{n}", namespace=host) for n in range(8))))
        for host in ("old-host", "new-host")
    )
    (change,) = compare(old, new).changes
    assert change.message == 'output "t0"; output "t1"; output "t2" and 5 more: namespace changed'
    assert (change.breaking, change.count, len(change.subjects)) == (True, 1, 8)


def test_a_duplicate_is_not_called_new():
    once, twice = with_outputs(table("a", "x")), with_outputs(table("a", "x", "x"))
    assert said(once, twice) == [('output "a": duplicated column "x" in facets.schema.fields', 1)]
    once, twice = with_outputs(table("a"), table("b")), with_outputs(table("a", "x"), table("b"), table("a"))
    assert said(once, twice)[-1] == ('duplicated output "a" in "db"', 1)
    assert said(twice, once)[-1] == ('no longer duplicated: output "a" in "db"', 1)


def test_a_long_list_of_names_is_whole_in_the_data():
    (change,) = compare(
        Capture.of(with_outputs(table("a", *"stuvwxyz"))), Capture.of(with_outputs(table("a")))
    ).changes
    assert change.message.startswith('output "a": missing columns "s", "t", "u", "v", "w" and 3 more in ')
    assert len(change.items) == 8


COLUMNS = st.lists(st.sampled_from("xyz"), max_size=3)
TABLES = st.lists(st.tuples(st.sampled_from("abc"), COLUMNS), max_size=3)


@given(TABLES, TABLES)
def test_there_is_a_change_exactly_when_the_datasets_differ(old, new):
    captures = (with_outputs(*(table(name, *columns) for name, columns in side)) for side in (old, new))
    assert bool(said(*captures)) == (sorted(old) != sorted(new))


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
    assert said(about("x"), about()) == [('missing "x" in dataset.facets.schema.fields', 1)]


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


@pytest.mark.parametrize(
    "secret",
    ['hunter"22 é', "hunter-2027-01-15-pass", "hunter, second, hunter", "hunter /tmp/x/y", "hunter" * 40],
)
def test_no_part_of_a_secret_is_shown_wherever_it_lies(secret):
    def events(text, **more):
        dataset = shop.table(text, text, namespace=text, **{text: [f"{text}.{text}"]})
        task = {"note": text, text: [text], "downstream_task_ids": text, **more}
        run = made.task_run(operator=task)
        run[1]["outputs"] = [dataset, shop.table("kept", text, **{text: ["a.b"]})]
        return made.dag_run(*run, *made.task_run(task=text, run=text))

    ledger = made.ledger(made.execution(), secrets=(Secret("a password", secret),))
    sides = (
        Capture.of(events("plain", password="first")),
        Capture.of(events(secret, password="hunter9"), ledger),
    )
    for difference in (compare(*sides), compare(*sides[::-1])):
        assert len(difference.changes) > 5
        assert "hunter" not in repr(difference)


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
