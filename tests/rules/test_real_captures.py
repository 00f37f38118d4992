"""Real provider bugs, and seeded mutants of real captures."""

import json
import random
import re
import tracemalloc
from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import combinations
from pathlib import Path

import pytest

from lineproof.captures import Capture, save
from lineproof.expected import loads
from lineproof.model.ledger import DagRunRecord, Execution, Ledger, ScenarioRecord
from lineproof.verify import verify
from support.airflow_events import broken, findings, said
from support.json_mutants import DROPPED, changed, paths
from support.regressions import REGRESSIONS

BUGS = {
    "loop-shared-runid": "runid-reused: iterations share runIds: 2 executions have this one, "
    "each with the same try and map index, as in a task loop",
    "mapped-shared-runid": "runid-reused: map indexes share runIds: 3 executions have this one "
    "(map index 0, try 1; map index 1, try 1; map index 2, try 1)",
    "reschedule-start-af2": "repeated-start: START was sent 3 times for one run",
    "dag-timeout-no-fail": "missing-end: the DAG run never ends: it has no COMPLETE, FAIL or ABORT event",
    "dag-start-missing": "missing-start: the DAG run has no START event, only COMPLETE",
    "root-mismatch": "root-mismatch: it and its DAG run root_mismatch name different roots",
}
CASES = [*BUGS, "task-owners", "tags-wrong-type"]
MUTANTS = 12


@pytest.fixture
def load():
    def events(case, name="fixed"):
        return [json.loads(line) for line in (REGRESSIONS / case / f"{name}.jsonl").read_text().splitlines()]

    return events


def ledger_of(events):
    """What Airflow would have recorded for these events. Each first try begins an iteration."""
    capture = Capture.of(events)
    [dag] = capture.runs(kind="dag")
    starts, executions = Counter(), []
    attempts = [
        a for trace in capture.index().by_id.values() if trace.job.kind == "task" for a in trace.attempts()
    ]
    for start, end in sorted(attempts, key=lambda attempt: attempt[0].time):
        task, (_, index, try_number, _) = start.job.task, start.position
        starts[task, index] += try_number == 1
        state = "success" if end.type == "COMPLETE" else "failed"
        known = dag.dag, dag.dag_run_id, task, state, try_number, index, starts[task, index]
        executions.append(Execution(*known, start=start.time, end=end.time))
    state = "success" if dag.ends == "COMPLETE" else "failed"
    record = DagRunRecord("s", dag.dag, dag.dag_run_id, state, start=dag.began, end=dag.ended)
    return Ledger(capture.airflow or "2.10.5", capture.provider, (), (record,), tuple(executions))


@pytest.mark.parametrize("case", BUGS)
def test_each_bug_is_named(load, case):
    assert said(load(case, "buggy"))[0] == BUGS[case]


@pytest.mark.parametrize("case", CASES)
def test_each_fix_passes(load, case):
    events = load(case)
    assert said(events) == said(events, ledger_of(events)) == []


def test_iterations_are_named_with_a_ledger_too(load, cli, shared):
    events = load("loop-shared-runid", "buggy")
    record = ledger_of(events)
    record = replace(record, scenarios=(ScenarioRecord("s", "loops", record.dag_runs[0].dag_run_id),))
    messages = said(events, record)
    assert len(messages) == 13
    assert {message.partition(" share runIds")[0] for message in messages} == {"runid-reused: iterations"}
    assert (
        "note: 31 executions share 15 runIds."
        in cli("verify", shared / "regressions/loop-shared-runid/buggy.jsonl")[1]
    )


def test_a_deferral_without_evidence_says_how_to_waive_it(cli, shared):
    capture = shared / "regressions/deferred-repeats-start/current.jsonl"
    status, out, _ = cli("verify", capture)
    assert status == 1
    assert "--waive repeated-start deferred_start.nap 'the task defers'" in out
    assert (
        cli("verify", capture, "--waive", "repeated-start", "deferred_start.nap", "the task defers")[0] == 0
    )


def run_of(event):
    return event["run"]["runId"]


def mutants(events, rng):
    """A few mutants of each kind, each with its name."""

    def some(options):
        options = list(options)
        return rng.sample(options, min(MUTANTS, len(options)))

    numbers = range(len(events))
    for n in some(numbers):
        yield f"drop {n}", changed(events, [n], DROPPED)
        yield f"duplicate {n}", [*events, events[n]]
        yield f"drop the run of {n}", [e for e in events if run_of(e) != run_of(events[n])]
        flipped = {"START": "RUNNING", "COMPLETE": "FAIL", "FAIL": "COMPLETE"}[events[n]["eventType"]]
        yield f"retype {n}", changed(events, [n, "eventType"], flipped)
        time = datetime.fromisoformat(events[n]["eventTime"]) + timedelta(
            minutes=rng.choice([-90, -2, 2, 90])
        )
        yield f"shift {n}", changed(events, [n, "eventTime"], time.isoformat())
    for a, b in some(
        pair for pair in combinations(numbers, 2) if len({run_of(events[n]) for n in pair}) == 2
    ):
        swapped = changed(events, [a, "run", "runId"], run_of(events[b]))
        yield f"swap {a} and {b}", changed(swapped, [b, "run", "runId"], run_of(events[a]))
    identity = {"runId", "name", "namespace", "try_number", "map_index"}
    places = [
        p for p in paths(events) if p[-1] in identity and (len(p) == 3 or {"parent", "taskInstance"} & {*p})
    ]
    for path in some(places):
        for value in (9, "00000000-0000-4000-8000-000000000009"):
            yield f"set {path} to {value}", changed(events, path, value)


@pytest.mark.parametrize("case", CASES)
def test_with_a_ledger_every_mutant_is_killed(load, case):
    events = load(case)
    record = ledger_of(events)
    assert [name for name, mutant in mutants(events, random.Random(case)) if not broken(mutant, record)] == []


@pytest.mark.parametrize("case", ["loop-shared-runid", "mapped-shared-runid", "root-mismatch"])
def test_without_a_ledger_only_what_needs_one_survives(load, case):
    events = load(case)
    for name, mutant in mutants(events, random.Random(case)):
        if not name.startswith(("drop the run", "retype", "shift")):
            assert findings(mutant), name


@pytest.mark.parametrize("case", CASES)
def test_shuffling_never_changes_a_verdict(load, case):
    def verdict(events, record):
        return [
            (f.rule, f.run, f.run_id, f.path, f.message.partition(" at <")[0])
            for f in findings(events, record)
        ]

    rng = random.Random(case)
    record = ledger_of(load(case))
    for events in (
        load(case),
        load(case, "buggy"),
        *(m for _, m in rng.sample(list(mutants(load(case), rng)), 4)),
    ):
        for known in (None, record):
            assert sorted(verdict(rng.sample(events, len(events)), known), key=str) == sorted(
                verdict(events, known), key=str
            )


def test_an_event_of_any_shape_gives_a_verdict(load):
    events = load("root-mismatch")
    record = ledger_of(events)
    for path in paths(events[2]):
        if len(path) == 1 or (len(path) == 2 and path[0] in ("run", "job") and path[1] != "facets"):
            for value in (None, 1, [[]], {"a": []}):
                assert "invalid-event" in broken(changed(events, [2, *path], value), record), (path, value)


def test_a_change_to_any_pinned_value_is_killed(load):
    events = load("root-mismatch")
    pinned = loads(json.dumps(events), "root_mismatch.json", airflow="2.11.2", provider="2.9.0")
    assert said(events, expected=[pinned]) == []
    for path in random.Random(0).sample([path for path in paths(events) if len(path) > 1], 100):
        for value in (DROPPED, "changed", 12345):
            assert broken(changed(events, path, value), expected=[pinned]), (path, value)


def test_a_run_costs_under_a_kilobyte(load):
    text = json.dumps(load("loop-shared-runid"))
    verify(Capture.of(json.loads(text)))

    def peak(copies):
        renamed = (re.sub(r'(?<="runId": ")\w{8}|(?<="run_id": ")', f"{n:08x}", text) for n in range(copies))
        capture = Capture.of(event for copy in renamed for event in json.loads(copy))
        tracemalloc.start()
        verdict = verify(capture)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert verdict.ok
        return size, verdict.runs

    (small, few), (large, many) = peak(2), peak(22)
    assert (large - small) / (many - few) < 1000


def test_the_manuals_python_example(load, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    events = load("loop-shared-runid")
    save([Capture.of(events, ledger_of(events))], "events.jsonl")
    manual = (Path(__file__).parents[2] / "docs/captures.md").read_text()
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names := {})
    assert names["retried"].label == "loops.accumulate.increment, iteration 2, try 1"
