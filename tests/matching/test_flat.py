"""The provider's spelling, with each row of the cases in which its own checker is wrong."""

import json

import pytest

from lineproof.expected import from_operator, loads
from lineproof.model.errors import LineproofError
from support.airflow_events import broken, dag_run, task_event, task_run
from support.expecting import file_of, told

START_KEY = "etl.load.event.start"


def template(kind="START", instance=None, **more):
    run = {"run": {"facets": {"airflow": {"taskInstance": instance}}}} if instance else {}
    return {"eventType": kind, "job": {"name": "etl.load"}, **run, **more}


def mapped(*values):
    """A run for each value of ``v``, at falling map indexes."""
    instances = [{"map_index": len(values) - 1 - n, "v": v} for n, v in enumerate(values)]
    return dag_run(*(e for n, i in enumerate(instances) for e in task_run(2 * n + 1, run=str(n), instance=i)))


def operator(**arguments):
    return from_operator(json.dumps({"task_id": "check", "file": "dag.py", "line": 7, **arguments}))


def counted(templates, count, events):
    file = operator(event_templates={START_KEY: templates}, event_count_assertions={r".*\.start": count})
    return broken(events, expected=[file])


OURS = "dag: etl\nruns: [{task: load, count: '>=1', ends: any}]"
START, COMPLETE = task_run()


@pytest.mark.parametrize("source", [[template(), template("COMPLETE")], OURS], ids=["flat", "ours"])
@pytest.mark.parametrize(
    "events",
    [
        [START, task_event("COMPLETE", 2, run="another")],
        [*task_run(ends="FAIL"), *task_run(3, instance={"try_number": 2})],
        [START, task_event("COMPLETE", 0.5)],
        [START, COMPLETE, task_event("FAIL", 3)],
    ],
    ids=["two runIds", "tries share a runId", "ends before it starts", "ends twice"],
)
def test_a_broken_run_fails_in_both_spellings(source, events):
    assert broken(dag_run(START, COMPLETE), expected=[file_of(source)]) == set()
    assert broken(dag_run(*events), expected=[file_of(source)])


def test_one_template_is_held_against_every_event():
    assert counted(template(instance={"v": 1}), 2, mapped(1, 1)) == set()
    assert counted(template(instance={"v": 1}), 2, mapped(0, 1)) == {"field-mismatch"}
    assert counted(template(instance={"v": 1}), "==2", mapped(1)) == {"event-count"}


@pytest.mark.parametrize("count", ["==2", ">=2"])
def test_one_template_may_name_the_map_index_of_one_event(count):
    assert counted(template(instance={"map_index": 1, "v": 1}), count, mapped(1, 1)) == set()
    assert counted(template(instance={"map_index": 1, "v": 1}), count, mapped(1, 0)) == {"field-mismatch"}
    assert counted(template(instance={"map_index": 2, "v": 1}), count, mapped(1, 1)) == {"field-mismatch"}


def test_more_templates_than_events_fail_under_at_least():
    assert counted([template(), template()], ">=1", mapped(1)) == {"event-count"}


def test_at_most_one_passes_with_none():
    assert counted(template(), "<=1", dag_run()) == set()
    assert counted(template(), "<=1", mapped(1, 1)) == {"event-count"}


def test_mapped_tasks_may_finish_in_any_order():
    templates = [template(instance={"map_index": n, "v": n}) for n in (0, 1)]
    assert told(templates, mapped(1, 0)) == []
    assert told(templates, mapped(1, 7)) == [
        "field-mismatch: etl.load, map index 0, try 1: v differs in the START event"
    ]


@pytest.mark.parametrize(
    ("expected", "actual", "passes"),
    [
        (True, 1, False),
        (False, 0, False),
        ("{{ is_uuid(result) and result is string }}", "x", False),
        ("{{ is_datetime(result) }}", "may", False),
        ("{{ any(result) }}", 5, True),
        ({"$literal": "{{ ds }}"}, "{{ ds }}", True),
        ("{{ '{{ ds }}' }}", "{{ ds }}", True),
        ("{{ 1 + 1 }}", "2", True),
        ("{{ true }}", "anything", True),
        ({"a.b": 1}, {"a.b": 1}, True),
        ({"a.b": 1}, {"a": {"b": 1}}, False),
        ({"a[0]": None}, {"a": [1]}, True),
    ],
)
def test_values(expected, actual, passes):
    assert (told([template(instance={"v": expected})], mapped(actual)) == []) == passes


def test_unlisted_jobs_and_types_are_ignored():
    retried = dag_run(*task_run(ends="FAIL"), *task_run(3, run="2"), *task_run(task="other"))
    assert told([template("COMPLETE")], retried) == []
    assert told([template()], retried) == ["event-count: etl.load: the job has 2 START events"]


def test_absent():
    source = [template("FAIL", **{"$absent": "it succeeds"})]
    assert told(source, dag_run(*task_run())) == []
    assert told(source, dag_run(*task_run(ends="FAIL"))) == [
        "event-count: etl.load: the job has 1 FAIL event, and should have none: it succeeds"
    ]


def test_a_count_of_starts_above_that_of_ends_is_evidence_of_a_deferral():
    events = dag_run(START, task_event("START", 1.5), COMPLETE)
    assert broken(events, expected=[file_of([template(**{"$count": ">=2"}), template("COMPLETE")])]) == set()
    assert "event-count" in broken(events, expected=[file_of([template(), template("COMPLETE")])])
    assert not file_of([template(**{"$count": 2}), template("COMPLETE", **{"$count": 2})]).deferred_jobs


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", "1: is an empty list, so it would check nothing"),
        ("[\n{}]", "2: each event of a flat file needs `eventType` and `job.name`"),
        (
            '[{"job": {"name": "a"},\n"eventType": "STRT"}]',
            "2: unknown event type 'STRT'. Did you mean 'START'?",
        ),
        ('[{START,\n"$absnt": "x"}]', "2: unknown keyword '$absnt'. Did you mean '$absent'?"),
        ('[{START,\n"a": {"$optinal": "x"}}]', "2: unknown keyword '$optinal'. Did you mean '$optional'?"),
        ('[{START,\n"a": "{{ reslt }}"}]', "2: unknown variable 'reslt'. Did you mean 'result'?"),
        ('[{START, "a": 1,\n"a": 2}]', "2: duplicate key 'a', first on line 1. Keep one"),
        ('[{START},\n{START, "$absent": "x"}]', "2: this event is both expected and $absent; see line 1"),
    ],
)
def test_a_mistake_is_refused_with_its_line(text, message):
    with pytest.raises(LineproofError) as raised:
        loads(text.replace("START", '"eventType": "START", "job": {"name": "a"}'), "a.json")
    assert str(raised.value) == f"a.json:{message}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"event_count_assertions": {"etl.laod.event.start": 2}},
            "the count pattern 'etl.laod.event.start' matches no expected event. "
            "Did you mean 'etl.load.event.start'?",
        ),
        (
            {"event_count_assertions": {".*": "=>2"}},
            """'=>2' is not a count. Write 2, ">=2", "<=2" or 1..3""",
        ),
        ({"event_templates": {}}, "the operator has no event_templates, so it would check nothing"),
        ({"event_templates": {"etl.load": {}}}, "the key 'etl.load' is not of the form <job>.event.<type>"),
        ({"file_path": "gone.json"}, "the operator's file_path gone.json is not there"),
    ],
)
def test_a_mistake_in_the_operators_arguments_names_the_dag_file(arguments, message):
    with pytest.raises(LineproofError) as raised:
        operator(**{"event_templates": {START_KEY: {}}, **arguments})
    assert str(raised.value) == f"dag.py:7: {message}"


def test_the_operators_file_is_read_and_the_first_pattern_wins(tmp_path):
    path = tmp_path / "etl__af3.json"
    path.write_text(json.dumps([template()]))
    counts = {START_KEY: 2, ".*": 3}
    on_disk = operator(file_path=str(path), event_count_assertions=counts)
    carried = operator(file_path="gone/etl.json", file_text=path.read_text(), event_count_assertions=counts)
    assert [(file.dag, file.flat, str(file.events[0].count)) for file in (on_disk, carried)] == [
        ("etl", True, "2")
    ] * 2
