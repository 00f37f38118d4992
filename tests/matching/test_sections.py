"""Silences, bindings, logs, catalog properties, and fields that are not emitted."""

import pytest

from lineproof.loop_facts import MARKER
from lineproof.model.errors import LineproofError
from lineproof.model.ledger import LogRecord
from support.airflow_events import dag_run, execution, ledger, relative, task_run
from support.expecting import file_of, matched, told

ABSENT = "dag: etl\nruns: [{task: load, absent: switched off}]"
NEVER = "dag: etl\nruns: [{task: load, never_runs: it is skipped}]"
RAN, SKIPPED = ledger(execution()), ledger(execution(state="skipped", executed=False))


def test_silence_passes_only_where_the_ledger_bears_it_out():
    assert told(ABSENT, dag_run(), RAN) == told(NEVER, dag_run(), SKIPPED) == []
    assert told(ABSENT, dag_run(), SKIPPED) == [
        "execution-mismatch: etl.load: the task never ran (it ended skipped), so its silence proves nothing"
    ]
    assert told(NEVER, dag_run(), RAN) == [
        "execution-mismatch: etl.load: the task did run, and emitted nothing"
    ]
    assert [(f.rule, f.severity) for f in matched(ABSENT, dag_run())] == [("needs-ledger", "unchecked")]


@pytest.mark.parametrize("source", [ABSENT, NEVER])
def test_the_silence_of_a_mistyped_task_fails(source):
    (finding,) = matched(source, dag_run(), ledger(execution("loads")))
    assert (finding.message, finding.hint) == ("Airflow recorded no such task", "Did you mean 'loads'?")


@pytest.mark.parametrize("record", [RAN, None])
def test_events_break_a_silence(record):
    assert told(ABSENT, dag_run(*task_run()), record) == [
        "unexpected-run: etl.load, try 1: it has events, and should have none: switched off"
    ]


def test_a_silent_dag_must_have_run():
    source = "dag: etl\nruns: [{dag: [etl, child], absent: switched off}, {task: load}]"
    assert told(source, task_run(), RAN) == [
        "execution-mismatch: child: this DAG never ran, so its silence proves nothing"
    ]


def bound(binding, **second):
    events = [*task_run(task="a", operator={"v": 1}), *task_run(task="b", **{"at": 3, **second})]
    return told(f"dag: etl\nruns: [{{task: [a, b]}}]\nbindings: [{binding}]", dag_run(*events))


def test_same():
    binding = "{runs: {task: '*'}, same: run.facets.airflow.task.v, event: START}"
    assert bound(binding, operator={"v": 1.0}) == []
    assert bound(binding, operator={"v": True}) == [
        "broken-binding: etl.b, try 1: run.facets.airflow.task.v is not the same "
        "as in the START event of etl.a, try 1"
    ]
    assert bound(binding) == ["broken-binding: etl.b, try 1: v is missing in the START event"]
    assert bound(binding.replace("}, same", "}, per: task, same"), operator={"v": 2}) == []
    assert len(bound(binding.replace("START", "FAIL"))) == 2


def test_same_across_two_paths():
    binding = (
        "{same: run.facets.airflow.task.v, runs: [{task: a}, {task: b, path: run.facets.airflow.task.w}]}"
    )
    assert bound(binding, operator={"w": 1}) == []
    assert len(bound(binding, operator={"v": 1, "w": 2})) == 2


def test_distinct():
    binding = "{runs: {task: [a, b]}, distinct: run.facets.airflow.task.v}"
    assert bound(binding, operator={"v": 2}) == []
    assert set(bound(binding, operator={"v": 1})) == {
        "broken-binding: etl.b, try 1: run.facets.airflow.task.v should differ from that of etl.a, try 1"
    }
    assert bound(binding.replace("[a, b]", "a")) == [
        "broken-binding: etl.a, try 1: `distinct` selects only one run"
    ]


def test_parent():
    binding = "{runs: {task: b}, parent: {task: a}}"
    assert bound(binding, parent=relative("etl.a")) == bound("{runs: {task: '*'}, parent: {dag: etl}}") == []
    for wrong in (relative("etl"), relative("etl.a", "another run"), relative("etl.x", "etl.a")):
        assert (
            bound(binding, parent=wrong)[0]
            == "broken-binding: etl.b, try 1: the START event names another parent"
        )


def test_ends_before():
    binding = "{runs: {task: a}, ends_before: {task: b}}"
    assert bound(binding) == []
    assert bound(binding, at=1.5) == [
        "broken-binding: etl.a, try 1: it should end before etl.b, try 1 starts, and ends 0.5 s after"
    ]


def test_a_binding_that_selects_nothing_fails():
    assert bound("{runs: {task: [a, c]}, same: job.namespace}") == [
        "broken-binding: etl.c: this binding selects no such run"
    ]


LOCKED = LogRecord("etl", "INFO", "airflow.providers.openlineage", "emit is locked by conf", "etl", "load")


def logged(entry, *records):
    return matched(f"dag: etl\nlogs: [{entry}]", dag_run(), ledger(logs=records))


def test_a_log_record_is_expected_or_forbidden():
    assert (
        logged("{level: INFO, contains: locked, task: load}", LOCKED)
        == logged("{matches: 'l.ck', count: 0}")
        == []
    )
    (finding,) = logged("{level: WARNING, contains: locked}", LOCKED)
    assert finding.message == 'no WARNING records whose message contains "locked"'
    assert finding.detail == "nearest: INFO airflow.providers.openlineage in load: emit is locked by conf"
    assert [f.message for f in logged("{matches: 'l.ck', count: 0}", LOCKED)] == [
        'too many log records whose message matches "l.ck"'
    ]
    assert logged("{contains: 'l.ck'}", LOCKED) and logged("{contains: locked, task: other}", LOCKED)


def test_only_a_wanted_record_is_excused_and_no_logs_is_not_a_pass():
    assert file_of("dag: etl\nlogs: [{contains: locked}]").expects(LOCKED)
    assert not file_of("dag: etl\nlogs: [{contains: locked, count: 0}]").expects(LOCKED)
    (finding,) = matched("dag: etl\nlogs: [{contains: locked}]", dag_run(), ledger(logs=None))
    assert (finding.rule, finding.severity) == ("needs-ledger", "unchecked")


def cataloged(entry, **operator):
    return told(
        f"dag: etl\nruns: [{{task: load}}]\ncatalog: [{entry}]", dag_run(*task_run(operator=operator))
    )


def test_catalog_properties_are_required_and_pinned():
    entry = (
        "{task: '*', require: airflowTaskQueue, values: {airflowTaskRetryNumber: 2, airflowTaskPool: null}}"
    )
    assert cataloged(entry, queue="default", retries=2) == []
    assert cataloged(entry, retries=3) == [
        "catalog-mismatch: etl.load, try 1: airflowTaskQueue would be empty in Atlan",
        "catalog-mismatch: etl.load, try 1: airflowTaskRetryNumber would have another value in Atlan",
    ]
    assert cataloged("{task: other, require: airflowTaskQueue}") == [
        "catalog-mismatch: etl.other: Atlan would have no asset for it, since it has no events"
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("airflowTaskQueu", "Did you mean 'airflowTaskQueue'"),
        ("qualifiedName", "assigns qualifiedName itself"),
    ],
)
def test_a_property_that_no_event_can_fill_is_refused(name, message):
    with pytest.raises(LineproofError, match=rf"etl\.yaml:3: .*{message}"):
        cataloged(f"{{task: load, require: {name}}}")


NOT_YET = """
    dag: etl
    not_emitted:
      - fields: [run.facets.airflow.taskInstance.loop, run.facets.airflow.task.retries]
        emitted_by: {provider: ">=3"}
    runs:
      - task: [a, b]
        start:
          run.facets.airflow.taskInstance:
            loop: {index: 1, trajectory: 1, forked: null}
"""


def not_yet(a=None, b=None, source=NOT_YET, record=None, **versions):
    runs = [task_run(task=t, instance={"loop": loop} if loop else {}) for t, loop in (("a", a), ("b", b))]
    findings = matched(source, dag_run(*runs[0], *runs[1]), record, **versions)
    return [
        (f.severity, f.path.removeprefix("run.facets.airflow.taskInstance."))
        for f in findings
        if f.rule != "stale-not-emitted"
    ]


def test_fields_that_are_not_emitted_are_unchecked_one_by_one():
    assert not_yet() == [
        ("unchecked", "loop.index"),
        ("unchecked", "loop.trajectory"),
        ("unchecked", "loop.forked"),
    ]


def test_an_entry_is_stale_once_its_field_is_emitted():
    events = dag_run(*task_run(task="a", instance={"loop": {"index": 1}}), *task_run(task="b"))
    stale = [f for f in matched(NOT_YET, events) if f.rule == "stale-not-emitted"]
    assert [(f.severity, f.path, f.location.line) for f in stale] == [
        ("warning", "run.facets.airflow.taskInstance.loop", 3),
        ("warning", "run.facets.airflow.task.retries", 3),
    ]


def test_no_field_is_excused_once_its_siblings_are_emitted():
    assert not_yet({"index": 1}, {"index": 1}) == [("error", "loop.trajectory")] * 2
    assert ("error", "loop.index") in not_yet({"index": 1}, {"index": 2})
    assert ("error", "loop.forked") in not_yet({"index": 1}, {"index": 1, "forked": 1})


def test_a_field_that_one_run_has_is_an_error_in_another():
    whole = {"index": 1, "trajectory": 1}
    assert not_yet(whole, {"index": 1}) == [("error", "loop.trajectory")]
    assert not_yet(whole, None) == [("error", "loop")]


def test_nothing_is_excused_where_it_is_emitted_or_enriched():
    enriched = ledger(execution("a"), execution("b"), scenario={"enriched": True})
    assert not_yet(provider="3.0.0") == not_yet(record=enriched) == [("error", "loop")] * 2


def test_enriched_events_say_so_themselves_where_there_is_no_ledger():
    events = dag_run(*task_run(task="a", **{MARKER: {"fields": []}}), *task_run(task="b"))
    assert [finding.severity for finding in matched(NOT_YET, events)] == ["error", "error"]


def test_listing_a_field_that_the_provider_is_known_to_emit_hides_nothing():
    source = NOT_YET + "          run.facets.airflow.task.retries: 0"
    assert not_yet(source=source)[:2] == [("error", "run.facets.airflow.task.retries")] * 2


def test_a_star_stands_for_any_key_but_excuses_no_missing_task():
    source = """
        dag: etl
        not_emitted: [{fields: job.facets.airflow.tasks.*.loop_group}]
        runs:
          - dag: etl
            start: {job.facets.airflow.tasks: {group.a.loop_group: group, gone.loop_group: group}}
    """
    events = dag_run()
    events[0]["job"]["facets"]["airflow"] = {"tasks": {"group.a": {}}}
    assert [(f.severity, f.path) for f in matched(source, events)] == [
        ("error", "job.facets.airflow.tasks.gone.loop_group"),
        ("unchecked", "job.facets.airflow.tasks.*.loop_group"),
    ]
