"""A check of an entry replaces the inherited check of the same field, and no other."""

import pytest

from support.airflow_events import task_run
from support.expecting import matched

TASK = "run.facets.airflow.task"


@pytest.mark.parametrize(
    ("base", "own", "failing"),
    [
        ("{a: 0, b: 0}", "every_event: {@.a: 1}", {"b START", "b COMPLETE"}),
        ("{a: 0}", "start: {@.a: 1}", {"a COMPLETE"}),
        ("{gone.x: 1, gone.y: 1}", "every_event: {@.gone: null}", set()),
        ("{c: null}", "every_event: {@.c.d: 1}", set()),
        (
            "{c: {$keys: [x], d: 0}}",
            "start: {@.c: {$keys: [d]}}",
            {"c.d START", "c.d COMPLETE", "c.x COMPLETE"},
        ),
        ("{a: 0}", "every_event: {@: {}}", {"a START", "a COMPLETE"}),
        ("{a: 0}", "every_event: {@: {a: {$when: {airflow: '2'}, $value: 1}}}", {"a START", "a COMPLETE"}),
        ("{a: 1}", "every_event: {@.a: 0}", {"a START", "a COMPLETE"}),
    ],
)
def test_what_is_replaced(base, own, failing):
    source = f"""
        dag: etl
        closed: false
        templates:
          first: {{every_event: {{{TASK}: {base}}}}}
          second: {{extends: first}}
        runs:
          - {{task: load, extends: second, {own.replace("@", TASK)}}}
    """
    findings = matched(source, task_run(operator={"a": 1, "b": 1, "c": {"d": 1}}))
    assert {f"{f.path.removeprefix(TASK + '.')} {f.event_type}" for f in findings} == failing
