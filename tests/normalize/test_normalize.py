import pwd
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.captures import Capture
from lineproof.normalize import Kind, Pattern, Steadier, TextSet, Unordered, fingerprint, sample
from support.airflow_events import task_event
from support.json_mutants import changed
from support.recordings import value_at

TODAY = "2027-01-15"  # the day of the events
FACET = ("run", "facets", "airflow")


def steadied(value, path=("outputs", 0, "name")):
    event = task_event("START", 0, dag_run="nightly-load-7")
    event["outputs"] = [{"namespace": "file", "name": "x"}]
    event = changed(event, (*FACET, "dag", "fileloc"), "/work/shop/dags/etl.py")
    event = changed(event, (*FACET, "dagRun", "logical_date"), "2025-06-10T00:00:00+00:00")
    (run,) = Capture.of([changed(event, path, value)]).runs()
    return value_at(Steadier().events(run)[0], path)


@pytest.mark.parametrize(
    ("text", "shown", "another_run", "a_mistake"),
    [
        ("sales/2025-06-09/a", "sales/<date>/a", "sales/2030-01-01/a", "sale/2025-06-09/a"),
        ("t_20250610", "t_<day>", "t_20311231", "t_"),
        ("t_20250610T000000", "t_<stamp>", "t_20311231T101010", "u_20250610T000000"),
        (f"at {TODAY}T08:00:00Z.", "at <time>.", "at 2030-01-01T00:00:00.5+01:00.", "at noon."),
        ("/work/shop/data/a.csv", "<folder>/a.csv", "/home/ci/data/a.csv", "/work/shop/data/b.csv"),
        ("file:///tmp/x1/a.csv", "file://<folder>/a.csv", "file:///var/folders/q/a.csv", "s3://b/a.csv"),
        ("sqlite:////home/u/a.db", "sqlite:///<folder>/a.db", "sqlite:////tmp/a.db", "sqlite:////home/u/a.d"),
        (
            "http://localhost:51234/x",
            "http://localhost:<port>/x",
            "http://localhost:40000/x",
            "http://a:51234/x",
        ),
        ("out/nightly-load-7/a", "out/<run id>/a", "out/manual__2030-01-01T00:00:00+00:00/a", "out//a"),
        (
            "<Hook at 0x7f12ab34cd56>",
            "<Hook at <address>>",
            "<Hook at 0x1000ff>",
            "<Other at 0x7f12ab34cd56>",
        ),
        (
            f"unusual_prefix_{'a' * 40}_m.Op",
            "unusual_prefix_<module>_m.Op",
            f"unusual_prefix_{'0' * 40}_m.Op",
            "m.Op",
        ),
    ],
)
def test_only_the_varying_part_of_a_text_is_left_open(text, shown, another_run, a_mistake):
    pattern = steadied(text)
    assert pattern.shown == shown
    assert (pattern.accepts(text), pattern.accepts(another_run), pattern.accepts(a_mistake)) == (
        True,
        True,
        False,
    )


@pytest.mark.parametrize(
    "text",
    [
        "/data/orders.csv",
        "s3://bucket/tmp/a.csv",
        "postgres://localhost:5432",
        "WHERE day > '2020-01-01'",
        "2020-01-01T00:00:00+00:00",
        "invoice 20259999",
        "1.2.3",
    ],
)
def test_what_an_author_typed_is_stable(text):
    assert steadied(text) == text


@pytest.mark.parametrize(
    ("path", "value", "kind"),
    [
        (("dagRun", "logical_date"), "2001-01-01T00:00:00+00:00", "datetime"),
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
    assert steadied(value, (*FACET, *path)) == Kind(kind, None)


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
    assert steadied(value, (*FACET, *path)) == value


def test_sets_are_the_same_in_any_order_but_not_in_any_spelling():
    owner, tags = (*FACET, "dag", "owner"), (*FACET, "dag", "tags")
    assert steadied("b, a", owner) == steadied("a, b", owner) == TextSet(("a", "b"), False, "")
    assert steadied("['b', 'a']", tags) == steadied("['a', 'b']", tags) != steadied("a, b", tags)
    assert steadied(["b", "a"], tags) == Unordered(["a", "b"], [])
    assert steadied(["b", "a"], (*FACET, "task", "columns")) == ["b", "a"]


def test_it_is_all_one_how_a_person_triggered_a_run_but_not_whether_one_did():
    path = (*FACET, "dagRun", "triggered_by")
    assert steadied("cli", path) == steadied("rest_api", path)
    assert not steadied("cli", path).accepts("operator")
    assert steadied("operator", path) == "operator"


def test_the_date_in_a_rendered_bash_command_varies_and_one_in_python_source_does_not():
    def code(language):
        facet = {"language": language, "sourceCode": f"export --day {TODAY}"}
        return steadied(facet, ("job", "facets", "sourceCode"))["sourceCode"]

    assert code("bash").accepts("export --day 2028-02-03")
    assert not code("bash").accepts("import --day 2028-02-03")
    assert code("python") == f"export --day {TODAY}"


def test_a_folder_in_the_superusers_home_varies():
    assert steadied(f"{pwd.getpwuid(0).pw_dir}/data/a.csv").shown == "<folder>/a.csv"


def test_a_stack_trace_keeps_its_exception():
    trace = (
        'Traceback (most recent call last):\n  File "/a.py", line 3\n    f()\nshop.errors.Late: by\n3 days\n'
    )
    assert steadied(trace, (*FACET, "stackTrace")).regex == "(?s)Traceback.*Late"


def test_fingerprints_tell_types_apart():
    assert len({fingerprint(value) for value in (1, True, "1", [1], 2**70, Kind("number", 1))}) == 6


@given(
    st.lists(st.sampled_from([*"/.(\\[ \n$é", TODAY, "/tmp/", "20250610", "a", "localhost:50000"])).map(
        "".join
    )
)
def test_a_pattern_accepts_the_text_that_it_was_made_from(text):
    value = steadied(text)
    assert sample(value) == text
    assert not isinstance(value, Pattern) or re.match(value.regex, text)
