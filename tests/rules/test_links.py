import pytest

from support.airflow_events import (
    dag_event,
    dag_run,
    event,
    facet,
    findings,
    relative,
    run_id,
    said,
    task_run,
)
from support.datasets import run_of

EXPORT = run_of(job="export")


def needs(*upstream, **more):
    return facet(upstream=list(upstream), **more)


def report(*upstream, at=10):
    return run_of(job="report", at=at, jobDependencies=needs(*upstream))


def outcome(events):
    return [(finding.rule, finding.severity) for finding in findings(events)]


def test_a_parent_names_a_run_of_its_job():
    assert said(EXPORT + run_of(parent=relative("export"))) == []
    assert said(EXPORT + run_of(parent=relative("elsewhere"))) == []
    [finding] = findings(EXPORT + run_of(parent=relative("export", "another")))
    assert (finding.rule, finding.severity, finding.job) == ("unknown-parent-run", "error", "job")
    assert (finding.expected, finding.actual) == (
        f"a run of that job, such as {run_id('export')}",
        run_id("another"),
    )


def test_a_task_whose_dag_run_began_before_the_capture():
    earlier = {"parent": relative("etl", "earlier"), "root": relative("etl", "earlier")}
    assert outcome(dag_run(*task_run(dag_run="earlier", **earlier))) == [("unknown-parent-run", "warning")]
    assert outcome(dag_run(*task_run(**earlier))) == [("wrong-parent", "error")]


def test_dependencies_stay_the_same_in_any_order():
    a, b = relative("a"), relative("b")
    start = event("START", 0, jobDependencies=needs(a, b))
    assert said([start, event("COMPLETE", 1, jobDependencies=needs(b, a))]) == []
    assert said([start, event("COMPLETE", 1)]) == []
    [finding] = findings([start, event("COMPLETE", 1, jobDependencies=needs(a, relative("b", "retry")))])
    assert finding.message == "COMPLETE has other jobDependencies than an earlier event of the same run"
    assert (finding.expected, finding.actual) == tuple(
        f"upstream run {run_id(run)} of b in namespace default" for run in ("b", "retry")
    )
    [finding] = findings([start, event("COMPLETE", 1, jobDependencies=needs(a, b, trigger_rule="ONE"))])
    assert (finding.rule, finding.actual) == ("dependencies-changed", "ONE")


def test_each_event_of_a_dag_run_has_them():
    assert said([dag_event("START", 0, jobDependencies=needs(relative("a"))), dag_event("COMPLETE", 1)]) == [
        "dependencies-changed: COMPLETE has no jobDependencies, unlike another event of the same run"
    ]


@pytest.mark.parametrize(
    ("events", "problem"),
    [
        (report(relative("export")), None),
        (report(relative("elsewhere")), None),
        (report({"job": relative("export")["job"]}), None),
        (report(relative("export", "yesterday"), at=-10), None),
        (report(relative("export"), at=-3), "export began 3 s after it"),
        (report(relative("report")), "is the run itself"),
        (report(relative("other", "export")), "gives the name of other and the runId of export"),
        (report(relative("export", "lost")), "is a run of export that is not among that job's runs"),
        (
            report(relative("export", "lost"), relative("export")),
            "is a run of export that is not among that job's runs (warning)",
        ),
    ],
)
def test_a_dependency_names_an_earlier_run(events, problem):
    assert said(EXPORT + events) == [f"wrong-dependency: its upstream dependency {problem}"] * bool(problem)
