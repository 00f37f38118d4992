import json
import random

import pytest

from lineproof.captures import Capture
from lineproof.matching import covered, match
from lineproof.matching.context import MatchContext
from lineproof.model.ledger import Secret
from lineproof.output.text.text import findings_text
from support.airflow_events import dag_run, event, execution, ledger, relative, task_event, task_run
from support.expecting import file_of, matched, told


def mapped(index, try_number=1, **more):
    instance = {"map_index": index, "try_number": try_number}
    return task_run(run=f"{index}/{try_number}", instance=instance, **more)


def test_every_difference_is_shown_with_its_run_path_and_line():
    source = """
        dag: etl
        runs:
          - task: load
            each: [{map_index: 0, queue: default}, {map_index: 1, queue: fast}]
            complete:
              run.facets.airflow.task:
                queue: "{{ queue }}"
                retries: 0
                pool: null
    """
    fine = {"queue": "default", "retries": 0}
    events = dag_run(*mapped(0, operator=fine), *mapped(1, operator={"queue": "default", "pool": "p"}))
    where = "  event:    <events>:5, runId " + events[4]["run"]["runId"]
    assert findings_text(matched(source, events)).splitlines() == [
        "error [field-mismatch] etl.load, map index 1, try 1: queue differs in the COMPLETE event",
        "  path:     run.facets.airflow.task.queue of COMPLETE",
        '  expected: "fast"',
        '  actual:   "default"',
        "  file:     etl.yaml:7",
        where,
        "",
        "error [field-mismatch] etl.load, map index 1, try 1: retries is missing in the COMPLETE event",
        "  path:     run.facets.airflow.task.retries of COMPLETE",
        "  expected: 0",
        "  actual:   absent",
        "  file:     etl.yaml:8",
        where,
        "",
        "error [field-mismatch] etl.load, map index 1, try 1: pool should be absent in the COMPLETE event",
        "  path:     run.facets.airflow.task.pool of COMPLETE",
        "  expected: absent",
        '  actual:   "p"',
        "  file:     etl.yaml:9",
        where,
    ]


def test_the_nearest_run_is_shown_when_none_matches():
    source = "dag: etl\nruns:\n  - {task: load, map_index: 3, try: 2, start: {job.namespace: prod}}"
    missing, *_ = matched(source, dag_run(*mapped(0), *mapped(3, ends="FAIL")))
    assert findings_text([missing]).splitlines() == [
        "error [missing-run] etl.load, map index 3, try 2: no such run",
        "  expected: 1 run",
        "  actual:   0",
        "  file:     etl.yaml:3",
        "  hint:     The nearest run is etl.load, map index 3, try 1, at <events>:4.",
        "  | try: expected 2, actual 1",
        "  | the run ends in FAIL",
        '  | job.namespace of START: expected "prod", actual "default"',
    ]


def test_a_mistyped_task_points_to_the_run_that_was_meant():
    missing, unexpected = matched("dag: etl\nruns: [{task: laod}]", dag_run(*task_run()))
    assert missing.hint == "The nearest run is etl.load, try 1, at <events>:2."
    assert unexpected.message == "the file does not mention this run"
    assert unexpected.hint == "If it is right, add it to `runs`: {task: load}"


def test_an_open_file_ignores_other_jobs_but_not_further_runs_of_its_own():
    source = "dag: etl\nclosed: false\nruns: [{task: load, map_index: 0}]"
    assert told(source, dag_run(*mapped(0), *task_run(task="other"))) == []
    assert told(source, dag_run(*mapped(0), *mapped(1))) == [
        "unexpected-run: etl.load, map index 1, try 1: the file expects no further run of this job"
    ]


def test_the_dags_own_run_is_expected_to_end_as_state_says():
    assert told("dag: etl", dag_run()) == told("dag: etl\nstate: failed", dag_run(ends="FAIL")) == []
    assert told("dag: etl", dag_run(ends="FAIL")) == ["wrong-ending: etl: the run ends in FAIL"]
    assert told("dag: etl", dag_run()[:1]) == ["wrong-ending: etl: the run never ends"]
    assert told("dag: etl\nruns: [{task: load}]", task_run()) == ["missing-run: etl: no such run"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_loose_entry_never_takes_a_strict_ones_run(order):
    entries = ["{task: load}", "{task: load, start: {run.facets.airflow.task.queue: fast}}"][::order]
    events = dag_run(*mapped(0, operator={"queue": "fast"}), *mapped(1, at=3))
    assert told(f"dag: etl\nruns: [{', '.join(entries)}]", events) == []


@pytest.mark.parametrize(
    ("count", "rules"),
    [
        ("3", []),
        ("'>=1'", []),
        ("2..4", []),
        ("4", ["missing-run"]),
        ("'<=2'", ["unexpected-run"]),
        ("0", ["unexpected-run"] * 3),
    ],
)
def test_count(count, rules):
    events = dag_run(*mapped(0), *mapped(1), *mapped(2))
    assert [f.rule for f in matched(f"dag: etl\nruns: [{{task: load, count: {count}}}]", events)] == rules


def test_each_run_under_an_open_count_is_checked():
    source = "dag: etl\nruns: [{task: load, count: '>=1'}]"
    assert told(source, dag_run(*mapped(0), *mapped(1, ends="FAIL"))) == [
        "wrong-ending: etl.load, map index 1, try 1: the run ends in FAIL"
    ]


def test_a_run_that_may_be_missing_is_still_checked_by_its_own_row():
    source = "dag: etl\nruns: [{task: load, map_index: 0..1, count: '<=1'}]"
    assert told(source, dag_run(*mapped(1, ends="FAIL"), *mapped(2, at=3))) == [
        "wrong-ending: etl.load, map index 1, try 1: the run ends in FAIL",
        "unexpected-run: etl.load, map index 2, try 1: the file expects no further run of this job",
    ]


def test_a_block_of_an_entry_demands_its_event_and_a_shared_one_does_not():
    events = dag_run(task_event("FAIL", 1))
    assert told("dag: etl\nall_tasks: {start: {a: 1}}\nruns: [{task: load, ends: FAIL}]", events) == [
        "unused-check: -: no run has an event for the checks under `start`"
    ]
    assert told("dag: etl\nruns: [{task: load, ends: FAIL, start: {a: 1}}]", events) == [
        "event-count: etl.load, try 1: the run has no START event"
    ]


def test_every_repeated_start_is_checked():
    events = dag_run(
        task_event("START", 1, operator={"n": 1}), task_event("START", 2), task_event("COMPLETE", 3)
    )
    source = "dag: etl\nruns: [{task: load, counts: {START: 2}, start: {run.facets.airflow.task.n: 1}}]"
    assert told(source, events) == ["field-mismatch: etl.load, try 1: n is missing in the START event"]


def test_shared_and_named_templates_all_apply():
    source = """
        dag: etl
        all_runs: {start: {a: 1}}
        all_dags: {start: {b: 1}}
        all_tasks: {start: {c: 1}}
        templates:
          inner: {vars: {n: 1}, end: {d: "{{ n }}"}}
          outer: {use: inner, vars: {n: 2}}
        runs:
          - {task: load, use: [outer, inner, outer]}
          - {task: other, use: outer, shared: false, each: {n: 3}}
    """
    findings = matched(source, dag_run(*task_run(), *task_run(task="other")))
    assert [(f.job, f.path, f.expected) for f in findings] == [
        ("etl", "a", "1"),
        ("etl", "b", "1"),
        ("etl.load", "a", "1"),
        ("etl.load", "c", "1"),
        ("etl.load", "d", "2"),
        ("etl.other", "d", "3"),
    ]


def test_a_file_without_a_dag_judges_any_producer():
    events = [event("START", 0, "spark.save"), event("COMPLETE", 1, "spark.save")]
    assert told("runs: [{job: spark.save, namespace: default}]", events) == []
    assert [f.rule for f in matched("runs: [{job: spark.save, namespace: prod}]", events)] == [
        "missing-run",
        "unexpected-run",
    ]


def test_a_file_speaks_of_a_triggered_dag():
    child = dag_run(*task_run(dag="child"), dag="child", parent=relative("etl.load"))
    source = "dag: etl\nruns: [{task: load}, {dag: child}, {dag: child, task: load, ends: FAIL}]"
    assert told(source, dag_run(*task_run(), *child)) == [
        "wrong-ending: child.load, try 1: the run ends in COMPLETE"
    ]


LOOP = """
    dag: etl
    runs:
      - task: load
        each: [{iteration: 1, try: 1}, {iteration: 2, try: 1, ends: FAIL}, {iteration: 2, try: 2}]
"""


def looped(*tries):
    runs = [
        task_run(at=2 * n + 1, ends=ends, run=str(n), instance={"try_number": number})
        for n, (number, ends) in enumerate(tries)
    ]
    return dag_run(*(each for run in runs for each in run))


def test_without_a_ledger_iterations_come_from_the_order_in_time_and_are_not_called_checked():
    (note,) = matched(LOOP, looped((1, "COMPLETE"), (1, "FAIL"), (2, "COMPLETE")))
    assert (note.rule, note.severity) == ("needs-ledger", "unchecked")
    retried_in_the_first = matched(LOOP, looped((1, "FAIL"), (2, "COMPLETE"), (1, "COMPLETE")))
    assert "wrong-ending" in {finding.rule for finding in retried_in_the_first}


def test_with_a_ledger_iterations_are_airflows():
    def recorded(*iterations):
        tries = zip(iterations, (1, 1, 2), ("success", "failed", "success"), strict=True)
        return ledger(
            *(
                execution(state=s, at=2 * n + 1, iteration=i, try_number=t)
                for n, (i, t, s) in enumerate(tries)
            )
        )

    events = looped((1, "COMPLETE"), (1, "FAIL"), (2, "COMPLETE"))
    assert told(LOOP, events, recorded(1, 2, 2)) == []
    assert {finding.rule for finding in matched(LOOP, events, recorded(1, 3, 3))} == {
        "missing-run",
        "unexpected-run",
    }


def test_a_field_is_compared_with_the_ledger():
    source = (
        "dag: etl\nruns: [{task: load, start: {run.facets.airflow.taskInstance.id: '{{ execution.id }}'}}]"
    )
    events = dag_run(*task_run(instance={"id": "a"}))
    assert told(source, events, ledger(execution(id="a"))) == []
    assert [(f.expected, f.actual) for f in matched(source, events, ledger(execution(id="b")))] == [
        ('"b"', '"a"')
    ]
    assert [(f.rule, f.severity) for f in matched(source, events)] == [("needs-ledger", "unchecked")]
    assert [f.rule for f in matched(source, dag_run(*task_run()))] == ["field-mismatch"]


def test_the_ledger_must_bear_out_a_deferral():
    source, events = "dag: etl\nruns: [{task: load, deferred: true}]", dag_run(*task_run())
    assert told(source, events, ledger(execution(deferrals=1))) == []
    assert told(source, events, ledger(execution())) == [
        "execution-mismatch: etl.load, try 1: Airflow recorded that it never deferred, "
        "and the file says otherwise"
    ]


def test_a_condition_that_cannot_be_decided_is_an_error():
    source = "dag: etl\nruns: [{task: load, when: {airflow: '>=3'}}]"
    assert told(source, dag_run(), airflow=None) == [
        "unknown-version: -: the file depends on the version of Airflow, which the capture does not give"
    ]


def test_a_long_value_is_masked_before_it_is_cut():
    secret = "s3cr3t-" * 10
    events = dag_run(*task_run(operator={"sql": "x" * 570 + secret + "x" * 100}))
    source = "dag: etl\nruns: [{task: load, start: {run.facets.airflow.task.sql: y}}]"
    (finding,) = matched(source, events, ledger(execution(), secrets=(Secret("a password", secret),)))
    assert "s3cr3t" not in finding.actual
    assert finding.actual.endswith("... (675 characters)")


def test_covered_names_the_paths_whose_values_are_checked():
    source = """
        dag: etl
        runs:
          - task: load
            start:
              run.facets: {$length: ">=1", airflow.task.task_id: load}
        catalog: [{task: load, require: airflowDagName}]
    """
    paths = covered(file_of(source), Capture.of(dag_run(*task_run())).runs())
    by_line = {place.line: found - {("eventType",), ("job", "name")} for place, found in paths.items()}
    assert by_line[1] == set()
    assert by_line[2] == {("run", "facets", "airflow", "task", "task_id")}
    assert by_line[3] == {("run", "facets", "airflow", "dag", "dag_id")}


def by_rows(size):
    return f"dag: etl\nruns: [{{task: load, map_index: 0..{size - 1}, start: {{job.namespace: default}}}}]"


def by_columns(size):
    rows = json.dumps([{"n": n} for n in range(size)])
    block = "{job.namespace: default, run.facets.airflow.taskInstance.map_index: '{{ n }}'}"
    return f"dag: etl\nruns: [{{task: load, each: {rows}, start: {block}}}]"


def by_flat_templates(size, index=lambda n: n):
    job = {"name": "etl.load", "namespace": "default"}
    runs = [{"facets": {"airflow": {"taskInstance": {"map_index": index(n)}}}} for n in range(size)]
    return [{"eventType": "START", "job": job, "run": run} for run in runs]


def by_like_templates(size):
    return by_flat_templates(size, lambda _: "{{ result is number }}")


@pytest.mark.parametrize("broken", [False, True])
@pytest.mark.parametrize("spelled", [by_rows, by_columns, by_flat_templates, by_like_templates])
def test_many_runs_take_a_few_comparisons_each(monkeypatch, spelled, broken):
    size, comparisons, compare = 200, [], MatchContext.compare
    times = random.Random(1).sample(range(size), size)
    events = [each for n in range(size) for each in mapped(n, at=1 + times[n] / 100)]
    for each in events:
        each["job"]["namespace"] = "other" if broken else "default"
    monkeypatch.setattr(MatchContext, "compare", lambda *given: comparisons.append(1) or compare(*given))
    findings = match(file_of(spelled(size)), Capture.of(dag_run(*events)).runs())
    assert [finding.path for finding in findings] == ["job.namespace"] * size * broken
    # The search for the nearest runs has a fixed allowance of 2,000, however many there are.
    assert len(comparisons) <= (size * 5 + 2000 if broken else size * 2)
