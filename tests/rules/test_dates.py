import pytest

from support.airflow_events import dag_run, facet, findings, relative, said, task_run
from support.datasets import run_of

DAY, NEXT = "2026-03-01T00:00:00+00:00", "2026-03-02T00:00:00+00:00"
DATES = {"logical_date": DAY, "data_interval_start": DAY, "data_interval_end": NEXT}


def dated(events, **dates):
    for data in events:
        facets = data["run"]["facets"]
        (facets.get("airflow") or facets["airflowDagRun"])["dagRun"].update(DATES | dates)
    return events


def with_task(**dates):
    return dated(dag_run(*task_run(task="other"))) + dated(task_run(), **dates)


@pytest.mark.parametrize("same", [DAY, "2026-03-01T01:00:00.000+01:00", "2026-03-01 00:00:00Z", None])
def test_the_same_instant_or_none_agrees(same):
    assert said(with_task(logical_date=same)) == []


@pytest.mark.parametrize("field", DATES)
def test_the_task_that_differs_is_named(field):
    noon = "2026-03-01T12:00:00Z"
    [finding] = findings(with_task(**{field: noon}))
    assert (finding.rule, finding.job, finding.path, finding.expected, finding.actual) == (
        "dates-differ",
        "etl.load",
        f"run.facets.airflow.dagRun.{field}",
        DATES[field],
        noon,
    )


def test_each_dag_run_has_its_own_dates():
    parent = relative("etl", "second")
    second = dag_run(*task_run(dag_run="2", run="t2", parent=parent, root=parent), dag_run="2", run="second")
    assert said(with_task() + dated(second, logical_date=NEXT)) == []


def test_a_child_job_has_its_own_nominal_time():
    nominal = {"nominalTime": facet(nominalStartTime=DAY)}
    child = run_of(parent=relative("etl.load"), nominalTime=facet(nominalStartTime=NEXT))
    assert said(dag_run(*task_run(**nominal), *child)) == []
    other = task_run(task="other", nominalTime=facet(nominalStartTime=NEXT))
    assert said(dag_run(*task_run(**nominal), *other, **nominal)) == [
        "dates-differ: its nominal start time differs from that in the other events of its DAG run"
    ]


def test_no_interval_ends_before_it_starts():
    assert said(run_of(nominalTime=facet(nominalStartTime=DAY, nominalEndTime=DAY))) == []
    assert said(run_of(nominalTime=facet(nominalStartTime=NEXT, nominalEndTime=DAY))) == [
        "dates-reversed: its nominal end time is before its nominal start time"
    ]
    assert said(dated(dag_run(), data_interval_start=NEXT, data_interval_end=DAY)) == [
        "dates-reversed: its data interval end is before its data interval start"
    ]
