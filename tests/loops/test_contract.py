"""For each statement of the task-loop contract: break the events, and see that very check fail."""

from collections import Counter
from pathlib import Path

import pytest

from lineproof.loop_facts import MARKER
from lineproof.model.values import dig, path_text
from support.tampering import GONE, JOB, TASK, TI, Tampered, needs_a_runid_for_each_iteration

pytestmark = pytest.mark.airflow

ROOT = Path(__file__).parents[2]
OTHER_ID = "01900000-0000-7000-8000-000000000000"
RUN = ("run", "facets")
LOOP_KEYS = {"max_iterations": 9, "has_until": "no", "gate_task_id": "other", "terminal_task_id": "other"}

PLAIN = {"task": "plain_task"}
DAG = {"kind": "dag", "event_type": "START"}
LOOPED = {"task": "accumulate.report", "iteration": 2}
MAPPED = {"task": "process_batch.process", "iteration": 2, "map_index": 1, "try_number": 3}
GROUPED = {"task": "process_batch.fetch.download", "iteration": 2, "map_index": 0}
RETRIED = {"task": "accumulate.increment", "iteration": 2, "try_number": 1}
GATE = {"task": "accumulate.__loop_gate", "iteration": 2}
UNTIL = {"task": "poll.ready", "iteration": 2}


def start(run):
    return {**run, "event_type": "START"}


def end(run):
    return {**run, "event_type": "FAIL" if run is RETRIED else "COMPLETE"}


# By the statement's name in docs/task-loops.md: which events, which field, and what is put there.
BREAKS = {
    "Try": [(end(run), (*TI, "try_number"), 7) for run in (PLAIN, LOOPED, MAPPED, GROUPED, GATE)],
    "State": [
        (start(LOOPED), (*TI, "state"), "queued"),
        (end(GATE), (*TI, "state"), "running"),
        (end(RETRIED), (*TI, "state"), "failed"),
        (PLAIN, (*TI, "state"), GONE),
    ],
    "Map index": [
        (end(MAPPED), (*TI, "map_index"), 2),
        (end(GROUPED), (*TI, "map_index"), GONE),
        (end(LOOPED), (*TI, "map_index"), 2),
        (end(PLAIN), (*TI, "map_index"), 0),
    ],
    "Iteration": [
        *((run, (*TI, "loop", "index"), 1) for run in (LOOPED, MAPPED, GROUPED, GATE)),
        (PLAIN, (*TI, "loop"), {"index": 1}),
    ],
    "The task's loop": [
        *(
            (run, (*TASK, "loop", key), wrong)
            for run in (LOOPED, GROUPED)
            for key, wrong in LOOP_KEYS.items()
        ),
        (UNTIL, (*TASK, "loop", "has_until"), False),
        (LOOPED, (*TASK, "loop", "group_id"), "poll"),
        (GROUPED, (*TASK, "loop", "group_id"), "process_batch.fetch"),
        (PLAIN, (*TASK, "loop"), {"group_id": "poll"}),
    ],
    "Trajectory": [
        (LOOPED, (*TI, "loop", "region_id"), GONE),
        (MAPPED, (*TI, "loop", "region_id"), "accumulate"),
        (GATE, (*TI, "loop", "trajectory"), 2),
        (LOOPED, (*TI, "loop", "forked_from_region_id"), OTHER_ID),
        (LOOPED, (*TI, "loop", "resumes_from_index"), 2),
    ],
    "Expansion": [(MAPPED, (*TI, "expanded_ti_count"), 4), (GROUPED, (*TI, "expanded_ti_count"), GONE)],
    "Maximum tries": [
        (RETRIED, (*TI, "max_tries"), 3),
        (MAPPED, (*TI, "max_tries"), 0),
        (PLAIN, (*TI, "max_tries"), GONE),
    ],
    "Id": [(PLAIN, (*TI, "id"), GONE), (GATE, (*TI, "id"), OTHER_ID)],
    "Region": [
        (LOOPED, (*TI, "region_id"), GONE),
        (MAPPED, (*TI, "region_id"), OTHER_ID),
        (LOOPED, (*TI, "region_index"), 1),
        (MAPPED, (*TI, "region_index"), 2),
        (GROUPED, (*TI, "region_index"), 2),
        (PLAIN, (*TI, "region_id"), OTHER_ID),
        (PLAIN, (*TI, "region_index"), -1),
    ],
    "Decision": [
        (start(GATE), (*TI, "loop", "decision"), {"stop": False}),
        (end(GATE), (*TI, "loop", "decision", "stop"), True),
        (end({**GATE, "iteration": 3}), (*TI, "loop", "decision", "stop"), False),
        (
            end({"task": "process_batch.__loop_gate", "iteration": 2}),
            (*TI, "loop", "decision", "stop"),
            False,
        ),
        (end(GATE), (*TI, "loop", "decision", "reason"), "no reason was given"),
        (end(UNTIL), (*TI, "loop", "decision", "stop"), False),
        (end(UNTIL), (*TI, "loop", "decision", "reason"), "1 of 2 files have arrived"),
        (end(LOOPED), (*TI, "loop", "decision"), {"stop": False}),
    ],
    "Own group": [
        (GROUPED, (*TASK, "task_group", "unique_group_id"), "process_batch"),
        (LOOPED, (*TASK, "task_group", "unique_group_id"), "poll"),
        (PLAIN, (*TASK, "task_group"), {"group_id": "poll"}),
    ],
    "Loop groups": [
        *((DAG, (*JOB, "taskGroups", "accumulate", key), wrong) for key, wrong in LOOP_KEYS.items()),
        (DAG, (*JOB, "taskGroups", "process_batch", "max_iterations"), 3),
        (DAG, (*JOB, "taskGroups", "poll", "has_until"), False),
        (DAG, (*JOB, "taskGroups", "process_batch.fetch", "max_iterations"), 2),
    ],
    "Not in the task's group": [(LOOPED, (*TASK, "task_group", key), 3) for key in LOOP_KEYS],
    "Kinds of group": [
        (DAG, (*JOB, "taskGroups", "poll", "is_loop"), False),
        (DAG, (*JOB, "taskGroups", "poll", "is_mapped"), True),
        (DAG, (*JOB, "taskGroups", "poll", "parse_time_mapped_count"), 1),
        (DAG, (*JOB, "taskGroups", "process_batch.fetch", "is_loop"), True),
        (DAG, (*JOB, "taskGroups", "process_batch.fetch", "is_mapped"), False),
        (DAG, (*JOB, "taskGroups", "process_batch.fetch", "parse_time_mapped_count"), GONE),
    ],
    "Tasks in the job facet": [
        (DAG, (*JOB, "tasks", "plain_task"), GONE),
        (DAG, (*JOB, "tasks", "poll.check", "retries"), 1),
        (DAG, (*JOB, "tasks", "accumulate.increment", "retries"), 0),
        (DAG, (*JOB, "tasks", "accumulate.increment", "loop_group"), GONE),
        (DAG, (*JOB, "tasks", "plain_task", "task_group"), "poll"),
        (DAG, (*JOB, "tasks", "plain_task", "loop_group"), "poll"),
        (DAG, (*JOB, "tasks", "plain_task", "is_mapped"), True),
        (DAG, (*JOB, "tasks", "process_batch.process", "parse_time_mapped_count"), 2),
        (DAG, (*JOB, "tasks", "process_batch.fetch.download", "task_group"), "process_batch"),
        (DAG, (*JOB, "tasks", "process_batch.fetch.download", "loop_group"), "process_batch.fetch"),
        (DAG, (*JOB, "tasks", "process_batch.fetch.download", "is_mapped"), False),
        (DAG, (*JOB, "tasks", "process_batch.fetch.download", "parse_time_mapped_count"), 4),
    ],
    "DAG version": [(PLAIN, (*TI, "dag_version_id"), GONE), (GATE, (*TI, "dag_version_id"), 1)],
    "Identity": [
        (end(LOOPED), ("job", "name"), "task_loop.report"),
        (end(LOOPED), (*RUN, "parent", "job", "name"), "accumulate"),
        (end(LOOPED), (*RUN, "airflow", "dag", "dag_id"), "other"),
        (end(LOOPED), (*RUN, "airflow", "dagRun", "run_id"), "manual__other"),
        (end(LOOPED), (*RUN, "airflow", "dagRun", "clear_number"), 1),
        (end(LOOPED), (*TASK, "task_id"), "report"),
        (GATE, (*TASK, "trigger_rule"), "all_done"),
        (RETRIED, (*TASK, "retries"), 0),
        (PLAIN, (*TASK, "retry_delay"), 300),
        (PLAIN, (*TI, "dag_bundle_name"), GONE),
        (PLAIN, (*TI, "dag_bundle_version"), GONE),
        (MAPPED, (*TI, "rendered_map_index"), "1"),
    ],
}


@pytest.fixture
def enriched(example):
    capture, files = example("task_loop[loop-facts]")
    needs_a_runid_for_each_iteration(capture)
    return Tampered(capture, files)


@pytest.fixture
def stock(example):
    capture, files = example("task_loop")
    needs_a_runid_for_each_iteration(capture)
    return Tampered(capture, files)


def mismatches(findings):
    return [finding for finding in findings if finding.rule == "field-mismatch"]


def test_every_check_runs_and_passes_with_loop_facts(enriched):
    verdict = enriched.verdict()
    assert verdict.findings == ()
    assert [scenario.enriched for scenario in verdict.scenarios] == [True]
    of_tasks = Counter(event["eventType"] for event in enriched.select(kind="task"))
    assert of_tasks == {"START": 31, "COMPLETE": 26, "FAIL": 5}
    assert len(enriched.events) == 64


@pytest.mark.parametrize(
    ("which", "path", "value"),
    [
        pytest.param(*case, id=f"{name}-{number}")
        for name, cases in BREAKS.items()
        for number, case in enumerate(cases, 1)
    ],
)
def test_a_broken_field_fails_its_own_check(enriched, which, path, value):
    events = enriched.select(**which)
    enriched.put(events, path, value)
    found = mismatches(enriched.errors())
    assert {finding.path for finding in found} == {path_text(path)}
    assert {(f.run_id, f.event_type) for f in found} == {(e["run"]["runId"], e["eventType"]) for e in events}
    assert {Path(finding.location.file).name for finding in found} == {"task_loop.yaml"}


def test_the_plain_task_cannot_have_a_decision(enriched):
    enriched.put(enriched.select(**end(PLAIN)), (*TI, "loop", "decision"), {"stop": True})
    assert path_text((*TI, "loop", "decision")) in {finding.path for finding in enriched.errors()}


def test_each_added_field_of_each_task_event_is_checked(enriched):
    added = {path for event in enriched.select(kind="task") for path in dig(event, *RUN, MARKER, "added")}
    removed = set()
    for path in (("run", "facets", "airflow", *name.split(".")) for name in added):
        for event in enriched.holding(path):
            gate = dig(event, *TASK, "operator_class") == "LoopGateOperator"
            if not (gate and path[-1] in ("max_tries", "retry_delay")):
                removed.add((event["run"]["runId"], event["eventType"], path_text(path)))
            enriched.put([event], path, GONE)
    assert {(f.run_id, f.event_type, f.path) for f in mismatches(enriched.errors())} == removed


def test_a_failed_try_that_emits_nothing_is_missed(enriched):
    enriched.drop(enriched.select(**RETRIED))
    label = "task_loop.accumulate.increment, iteration 2, try 1"
    assert {(f.rule, f.run) for f in enriched.errors()} == {
        ("missing-run", label),
        ("execution-without-run", label),
    }


@pytest.mark.parametrize(("event_type", "rule"), [("START", "missing-start"), ("FAIL", "missing-end")])
def test_a_failed_try_needs_both_of_its_events(enriched, event_type, rule):
    enriched.drop(enriched.select(event_type, **RETRIED))
    assert (rule, "task_loop.accumulate.increment, iteration 2, try 1") in {
        (f.rule, f.run) for f in enriched.errors()
    }


def test_a_failed_try_must_end_in_fail(stock):
    stock.put(stock.select("FAIL", **RETRIED), ("eventType",), "COMPLETE")
    assert {f.rule for f in stock.errors()} == {"wrong-ending", "wrong-outcome"}


def test_a_loop_that_goes_on_after_until_is_caught(enriched):
    enriched.change_ledger(enriched.original.run(**UNTIL).execution, iteration=3)
    assert {f.rule for f in enriched.errors()} == {"wrong-iteration", "missing-run", "unexpected-run"}


@pytest.mark.parametrize(
    ("one", "other", "what"),
    [
        (LOOPED, {"iteration": 1}, "iterations"),
        (GROUPED, {"map_index": 1}, "map indexes"),
        (RETRIED, {"try_number": 2}, "tries"),
    ],
)
def test_executions_that_share_a_runid_fail_for_that_alone(stock, one, other, what):
    stock.put(stock.select(**one | other), ("run", "runId"), stock.original.run(**one).run_id)
    (finding,) = stock.errors()
    assert finding.rule == "runid-reused"
    assert finding.message.startswith(f"{what} share runIds: 2 executions have this one")


def test_executions_that_share_a_runid_are_still_checked_one_by_one(enriched):
    later = enriched.select(task="accumulate.report", iteration=3)
    enriched.put(later, ("run", "runId"), enriched.original.run(**LOOPED).run_id)
    enriched.put(later[:1], (*TI, "region_index"), 2)
    (finding,) = mismatches(enriched.errors())
    assert (finding.run, finding.expected) == ("task_loop.accumulate.report, iteration 3, try 1", "3")


def test_an_end_under_another_runid_is_caught(stock):
    stock.put(stock.select(**end(LOOPED)), ("run", "runId"), OTHER_ID)
    assert "runid-split" in {f.rule for f in stock.errors()}


def test_a_parent_that_is_not_the_dag_run_is_caught(stock):
    stock.put(stock.select(**LOOPED), (*RUN, "parent", "run", "runId"), OTHER_ID)
    assert ("broken-binding", "run.facets.parent") in {(f.rule, f.path) for f in stock.errors()}


def test_the_stock_provider_passes_and_lists_what_it_does_not_emit(stock, enriched):
    verdict = stock.verdict()
    assert {(f.rule, f.severity) for f in verdict.findings} == {("not-emitted", "unchecked")}
    assert [(s.status, s.enriched) for s in verdict.scenarios] == [("passed", False)]
    added = {
        f"{'run' if path.startswith(('task.', 'taskInstance.')) else 'job'}.facets.airflow.{path}"
        for event in enriched.holding((*RUN, MARKER))
        for path in dig(event, *RUN, MARKER, "added")
    }
    listed = {finding.path for finding in verdict.findings}
    assert added <= listed
    # The rest are absences, which prove nothing while the provider never emits the field.
    assert {path.rpartition(".")[2] for path in listed - added} == {
        "loop",
        "decision",
        "forked_from_region_id",
        "resumes_from_index",
    }


def test_a_check_goes_live_once_the_provider_emits_its_field(stock):
    stock.put(stock.select(**start(PLAIN)), (*TI, "state"), "running")
    assert Counter(f.path for f in stock.errors()) == {path_text((*TI, "state")): 61}


def test_a_field_that_the_provider_emits_cannot_go_missing(stock):
    path = (*JOB, "tasks", "poll.check", "task_group")
    stock.put(stock.select(**DAG), path, GONE)
    assert [f.path for f in stock.errors()] == [path_text(path)]


@pytest.mark.parametrize("ledger", [True, False])
def test_with_loop_facts_nothing_is_excused(enriched, ledger):
    path = (*TI, "dag_version_id")
    enriched.put(enriched.holding(path), path, GONE)
    assert Counter(f.path for f in enriched.errors(ledger=ledger)) == {path_text(path): 62}


def test_without_a_ledger_the_events_say_whether_they_were_enriched(stock, enriched):
    told = [(s.status, s.enriched) for one in (stock, enriched) for s in one.verdict(ledger=False).scenarios]
    assert told == [("passed", False), ("passed", True)]


@pytest.mark.parametrize(
    ("name", "which", "path", "value"),
    [
        ("loop_at_cap", {"event_type": "FAIL", "kind": "task"}, ("decision", "stop"), True),
        ("loop_at_cap", {"event_type": "FAIL", "kind": "task"}, ("decision", "reason"), GONE),
        ("loop_until_raises", {"event_type": "FAIL", "kind": "task"}, ("decision",), {"stop": False}),
        ("loop_cleared", {"trajectory": 2}, ("trajectory",), 1),
        ("loop_cleared", {"trajectory": 2}, ("resumes_from_index",), 1),
        ("loop_cleared", {"trajectory": 2}, ("forked_from_region_id",), GONE),
        ("loop_cleared", {"try_number": 2}, ("forked_from_region_id",), OTHER_ID),
    ],
)
def test_the_other_endings_are_checked(example, name, which, path, value):
    scenario = Tampered(*example(f"{name}[loop-facts]"))
    needs_a_runid_for_each_iteration(scenario.original)
    assert scenario.verdict().findings == ()
    scenario.put(scenario.select(**which), (*TI, "loop", *path), value)
    assert {f.path for f in mismatches(scenario.errors())} == {path_text((*TI, "loop", *path))}


def test_a_new_trajectory_must_fork_from_the_old_one(example):
    scenario = Tampered(*example("loop_cleared[loop-facts]"))
    needs_a_runid_for_each_iteration(scenario.original)
    scenario.put(scenario.select(trajectory=2), (*TI, "loop", "forked_from_region_id"), OTHER_ID)
    assert {f.rule for f in scenario.errors()} == {"broken-binding"}


def test_the_docs_have_a_row_for_each_statement():
    page = (ROOT / "docs/task-loops.md").read_text()
    table = page.partition("## From statement to check")[2].partition("\n## ")[0]
    rows = [line.split("|")[1].strip() for line in table.splitlines() if line.startswith("| **")]
    assert {row.split("**")[1].rstrip(".") for row in rows} == {*BREAKS, "Retries", "A runId each"}
