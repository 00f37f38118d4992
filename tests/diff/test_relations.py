"""``diff`` sees the relations that ``record`` pins, and pairs runs that have one identity."""

from dataclasses import replace
from itertools import permutations

import pytest

from lineproof.captures import Capture, save
from lineproof.diff import compare
from lineproof.expected import load
from lineproof.record import record
from lineproof.verify import verify
from support import airflow_events as made


def capture(day, port, text):
    """One DAG run for a logical date. ``text`` goes into a dataset's name and a query."""
    dag_id, task_id = made.run_id(f"dag{day}"), made.run_id(f"task{day}")
    text = text.format(day=day, port=port, task=task_id, dag=dag_id)
    parent = made.relative("etl", f"dag{day}")
    task = made.task_run(run=f"task{day}", parent=parent, root=parent)
    events = made.dag_run(*task, run=f"dag{day}")
    for event in events:
        facets = event["run"]["facets"]
        (facets.get("airflow") or facets["airflowDagRun"])["dagRun"]["logical_date"] = f"{day}T00:00:00+00:00"
    task[1]["inputs"] = [{"namespace": f"postgres://localhost:{port}", "name": "shop.public.orders"}]
    task[1]["job"]["facets"]["sql"] = made.facet(query=f"SELECT '{text}'")
    return Capture.of(events)


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("{day}", "{day}", True),
        ("{day}", "2026-03-10", False),
        ("{day}", "2026-05-21", False),
        ("{day}", "2026/05/20", False),
        ("1999-01-01", "1999-01-01", True),
        ("1999-01-01", "{day}", False),
        ("{task}", "{task}", True),
        ("{task}", "{dag}", False),
        ("localhost:{port}", "localhost:{port}", True),
        ("localhost:{port}", "localhost:50999", False),
    ],
)
def test_diff_and_a_recorded_file_agree(tmp_path, old, new, same):
    before, after = capture("2026-03-10", 41234, old), capture("2026-05-20", 45678, new)
    assert record(before, tmp_path).ok
    files = load(tmp_path, airflow=after.airflow, provider=after.provider)
    assert (not compare(before, after).changes, verify(after, files).ok) == (same, same)


def queries(*texts):
    """Runs of one job, in this order of time."""
    return Capture.of(
        made.event(kind, at, run=f"run{at}", query=made.facet(text=text))
        for at, text in enumerate(texts)
        for kind in ("START", "COMPLETE")
    )


@pytest.mark.parametrize("order", list(permutations("abc")), ids="".join)
def test_runs_of_one_job_are_paired_by_their_content(order):
    assert compare(queries(*"abc"), queries(*order)).changes == ()
    (change,) = compare(queries(*"abx"), queries(*order)).changes
    assert (change.values, change.count) == ((('"x"', '"c"'),), 2)
    (change,) = compare(queries(*"ca"), queries(*order)).changes
    assert (change.what, change.count) == ("run-added", 1)


def test_a_change_that_many_runs_share_is_counted_for_each():
    (change,) = compare(queries(*"aaab"), queries(*"xxxb")).changes
    assert change.count == 6


def test_scenarios_that_share_runids_are_compared_apart(tmp_path):
    def merged(name, **queues):
        parts = []
        for at, (scenario, queue) in enumerate(queues.items()):
            events = made.dag_run(*made.task_run(operator={"queue": queue}))
            for event in events:
                event["eventTime"] = event["eventTime"].replace("+", f".00{at}+")
            ledger = made.ledger(made.execution())
            (started,), (run,) = ledger.scenarios, ledger.dag_runs
            own = {
                "scenarios": (replace(started, name=scenario),),
                "dag_runs": (replace(run, scenario=scenario),),
            }
            parts.append(Capture.of(events, replace(ledger, **own)))
        save(parts, tmp_path / name)
        return Capture.open(tmp_path / name)

    old = merged("old.jsonl", one="a", two="b")
    assert compare(old, merged("same.jsonl", two="b", one="a")).changes == ()
    difference = compare(old, merged("new.jsonl", one="a", two="c"))
    assert (difference.paired, [change.values for change in difference.changes]) == (4, [(('"b"', '"c"'),)])
