import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.captures import Capture
from lineproof.expected.template.expressions import accepts
from lineproof.normalize import Kind, Normalizer, Pattern, TextSet, UnorderedItems, fingerprint, sample
from lineproof.record.templates import is_recorded
from support.airflow_events import task_event
from support.json_mutants import changed
from support.recordings import value_at

TODAY = "2027-01-15"  # the day of the events
NAME = ("outputs", 0, "name")
FACET = ("run", "facets", "airflow")


def run_with(
    value,
    path=NAME,
    logical="2025-06-10T00:00:00+00:00",
    project="/home/team/shop",
    dag_run="nightly-load-7",
    **times,
):
    event = task_event("START", 0, dag_run=dag_run)
    event["outputs"] = [{"namespace": "file", "name": "x"}]
    event = changed(event, (*FACET, "dag", "fileloc"), f"{project}/dags/etl.py")
    event["run"]["facets"]["airflow"]["dagRun"].update(logical_date=logical, **times)
    (run,) = Capture.of([changed(event, path, value)]).runs()
    return run


def normalized(value, path=NAME, **setting):
    run = run_with(value, path, **setting)
    return value_at(Normalizer([run]).events(run)[0], path)


def holds(template, value, **setting):
    run = run_with(value, **setting)
    return accepts(template, value, Normalizer([run]).values(run))


ELSEWHERE = {"logical": "2030-01-01T10:10:10.500000+00:00", "project": "/home/ci", "dag_run": "another-run-8"}


@pytest.mark.parametrize(
    ("text", "template", "another_run", "a_mistake"),
    [
        ("a/2025-06-10/b", "a/{{ logical_date | date('%Y-%m-%d') }}/b", "a/2030-01-01/b", "a/2030/01/01/b"),
        ("2025/06/09", "{{ logical_date | add_days(-1) | date('%Y/%m/%d') }}", "2029/12/31", "2030/01/01"),
        ("t_20250610", "t_{{ logical_date | date('%Y%m%d') }}", "t_20300101", "t_20300102"),
        (
            "20250610T000000",
            "{{ logical_date | date('%Y%m%dT%H%M%S') }}",
            "20300101T101010",
            "20300101T000000",
        ),
        (
            "year=2025/month=06",
            "{{ logical_date | date('year=%Y/month=%m') }}",
            "year=2030/month=01",
            "year=2030/month=02",
        ),
        ("10.06.2025", "{{ logical_date | date('%d.%m.%Y') }}", "01.01.2030", "10.06.2025"),
        (
            "at 2025-06-10 00:00:00+00:00",
            "at {{ logical_date | date('%Y-%m-%d %H:%M:%S%.f+00:00') }}",
            "at 2030-01-01 10:10:10.500000+00:00",
            "at 2030-01-01T10:10:10.500000+00:00",
        ),
        (f"on {TODAY}", "on {{ wildcard('%Y-%m-%d') }}", "on 2031-01-01", "on 20310101"),
        (
            "/home/team/shop/data/a.csv",
            "{{ project_folder }}/data/a.csv",
            "/home/ci/data/a.csv",
            "/home/ci/old/a.csv",
        ),
        (
            "file:///tmp/tmpa1b2c3d4/x/a",
            "file://{{ wildcard('folder') }}/x/a",
            "file:///var/t/x/a",
            "file:///tmp/t/y/a",
        ),
        (
            "/tmp/shop-k3x_9qzp/a.db",
            "{{ wildcard('folder') }}/a.db",
            "/tmp/shop-aaaaaaaa/a.db",
            "/tmp/t/b.db",
        ),
        (
            "http://localhost:51234/x",
            "http://localhost:{{ ports.http }}/x",
            "http://localhost:40000/x",
            "http://a:51234/x",
        ),
        (
            "(host='127.0.0.1', port=51234)",
            "(host='127.0.0.1', port={{ ports.local }})",
            "(host='127.0.0.1', port=40000)",
            "x",
        ),
        ("out/nightly-load-7/a", "out/{{ dag_run_id }}/a", "out/another-run-8/a", "out/nightly-load-7/a"),
        (
            "<Hook at 0x7f12ab34cd56>",
            "<Hook at 0x{{ wildcard('hex') }}>",
            "<Hook at 0x1000ff>",
            "<X at 0x1000ff>",
        ),
        ("{{ 2025-06-10", "{{ '{' }}{ {{ logical_date | date('%Y-%m-%d') }}", "{{ 2030-01-01", "2030-01-01"),
    ],
)
def test_a_varying_part_of_a_text_gets_its_relation(text, template, another_run, a_mistake):
    assert normalized(text).shown == template
    assert is_recorded(template)
    assert holds(template, text)
    assert holds(template, another_run, **ELSEWHERE)
    assert not holds(template, a_mistake, **ELSEWHERE)


def test_a_date_that_one_run_cannot_place_may_be_any_of_the_times_that_it_equals():
    interval = {
        "data_interval_start": "2025-06-09T03:00:00+00:00",
        "data_interval_end": "2025-06-10T03:00:00+00:00",
    }
    assert (
        normalized("2025-06-10", **interval).shown
        == "{{ [logical_date, data_interval_end] | date('%Y-%m-%d') }}"
    )
    assert normalized("2025-06-09", **interval).shown == (
        "{{ [data_interval_start, logical_date | add_days(-1)] | date('%Y-%m-%d') }}"
    )


@pytest.mark.parametrize(
    "text",
    [
        "/data/orders.csv",
        "/home/etl/prod/orders.csv",
        "/tmp/daily_invoices/a.csv",
        "/tmp/exports_2020/a.csv",
        "order 51234",
        "year=2019",
        "s3://bucket/tmp/a.csv",
        "postgres://localhost:5432",
        "WHERE day > '2020-01-01'",
        "2020-01-01T00:00:00+00:00",
        "invoice 20259999",
        "1.2.3",
    ],
)
def test_what_an_author_typed_is_stable(text):
    assert normalized(text) == text


@pytest.mark.parametrize(
    ("path", "value", "kind"),
    [
        (("dagRun", "a_new_time"), "2001-01-01T00:00:00+00:00", "datetime"),
        (("task", "a_new_time"), f"{TODAY}T08:00:01+00:00", "datetime"),
        (("dag", "start_date"), f"{TODAY}T00:00:00+00:00", "datetime"),
        (("task", "a_new_id"), "01a2d5c0-37e6-78a4-af1f-5475854d0b97", "uuid"),
        (("taskInstance", "queuedDuration"), 0.5, "number"),
        (("taskInstance", "hostname"), "worker-3", "text"),
        (("taskInstance", "log_url"), "http://localhost:8080/x", "url"),
        (("task", "operator_provider_version"), "1.2.0rc1", "version"),
    ],
)
def test_a_value_varies_by_its_kind_and_place(path, value, kind):
    assert normalized(value, (*FACET, *path)) == Kind(kind, None)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("dag", "start_date"), "2025-06-10T00:00:00+00:00"),  # although it is the logical date too
        (("dag", "description"), f"written on {TODAY} in /home/me/x"),
        (("task", "max_duration"), 5),
        (("task", "retries"), 3),
        (("dagRun", "logical_date"), "soon"),
        (("taskInstance", "duration"), "long"),
    ],
)
def test_a_value_of_another_kind_or_place_is_stable(path, value):
    assert normalized(value, (*FACET, *path)) == value


def test_sets_are_the_same_in_any_order_but_not_in_any_spelling():
    owner, tags = (*FACET, "dag", "owner"), (*FACET, "dag", "tags")
    assert normalized("b, a", owner) == normalized("a, b", owner) == TextSet(("a", "b"), False, "")
    assert normalized("['b', 'a']", tags) == normalized("['a', 'b']", tags) != normalized("a, b", tags)
    assert normalized(["b", "a"], tags) == UnorderedItems(["a", "b"], [])
    assert normalized(["b", "a"], (*FACET, "task", "columns")) == ["b", "a"]


def test_it_is_all_one_how_a_person_triggered_a_run_but_not_whether_one_did():
    path = (*FACET, "dagRun", "triggered_by")
    assert normalized("cli", path) == normalized("rest_api", path)
    assert not holds(normalized("cli", path).shown, "operator")
    assert normalized("operator", path) == "operator"


def test_the_date_in_a_rendered_bash_command_varies_and_one_in_python_source_does_not():
    def code(language):
        facet = {"language": language, "sourceCode": f"export --day {TODAY}"}
        return normalized(facet, ("job", "facets", "sourceCode"))["sourceCode"]

    assert holds(code("bash").shown, "export --day 2028-02-03")
    assert not holds(code("bash").shown, "import --day 2028-02-03")
    assert code("python") == f"export --day {TODAY}"


def test_a_duration_varies_whatever_the_task_is_called():
    assert normalized({"doc": 0.5}, (*FACET, "tasksDuration")) == {"doc": Kind("number", None)}


def test_a_stack_trace_keeps_its_exception():
    trace = (
        'Traceback (most recent call last):\n  File "/a.py", line 3\n    f()\nshop.errors.Late: by\n3 days\n'
    )
    assert (
        normalized(trace, (*FACET, "stackTrace")).shown
        == "Traceback{{ wildcard('text') }}Late{{ wildcard('text') }}"
    )


def test_fingerprints_tell_types_apart():
    assert len({fingerprint(value) for value in (1, True, "1", [1], 2**70, Kind("number", 1))}) == 6


@given(
    st.lists(
        st.sampled_from(
            [
                *"/.(\\[ \n\r$é{}%#'",
                TODAY,
                "/tmp/",
                "tmpabcdefg1",
                "/home/team/shop",
                "20250610",
                "a",
                "localhost:50000",
            ]
        )
    ).map("".join)
)
def test_a_pattern_accepts_the_text_that_it_was_made_from(text):
    value = normalized(text)
    assert sample(value) == text
    assert not isinstance(value, Pattern) or (re.match(value.regex, text) and holds(value.shown, text))
