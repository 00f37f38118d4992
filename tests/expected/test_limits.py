"""Costly files end in an error that names the line."""

import json

import pytest

from lineproof.expected.template import limits
from lineproof.model.errors import LineproofError
from lineproof.model.ledger import LogRecord
from support.airflow_events import task_run
from support.expecting import file_of, matched

DOUBLING = "{%% set a = result %%}%s{{ a }}"


def checked(expression, value="a" * 60):
    field = f"run.facets.airflow.task.x: {json.dumps(expression)}"
    return matched(
        f"dag: etl\nclosed: false\nruns:\n- task: load\n  start:\n    {field}",
        task_run(operator={"x": value}),
    )


@pytest.fixture
def little_time(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SECONDS", 0.2)


@pytest.mark.parametrize(
    "expression",
    [
        "{{ 7 ** (7 ** 11) }}",
        "{{ 'ab' * 10 ** 10 }}",
        "{{ 10 ** 10 * [result] }}",
        "{{ [['a' * 9999] * 999] * 999 }}",
        "{{ result | center(10 ** 10) }}",
        "{{ result.zfill(9999999999) }}",
        "{{ '%9999999999s' % result }}",
        "{{ '%*s' | format(9999999999, result) }}",
        "{{ '{:>9999999999}'.format(result) }}",
        "{{ '{0:{1}}'.format(result, 9999999999) }}",
        "{{ (result * 9999) | replace('a', result * 9999) }}",
        "{{ (result * 9999).join(result * 9999) }}",
        "{{ (result * 999) | map('upper') | join(result * 9999) }}",
        "{{ (result * 99) | map('center', 9999999) | list }}",
        "{{ result | indent(9999999999, true) }}",
        "{{ result | batch(9999999999, 0) | list }}",
        "{{ 5 | round(9999999999, 'ceil') }}",
        DOUBLING % ("{% set a = a ~ a %}" * 40),
        DOUBLING % ("{% set a = a + a %}" * 40),
        DOUBLING % ("{% set a = [a * 999, a] if a is string else [a, a] %}" * 40),
        "{% set a = 99 %}" + "{% set a = a * a %}" * 40 + "{{ a }}",
        "{% set a = result * 9999 %}{% for i in a %}{{ a }}{% endfor %}",
    ],
    ids=lambda text: text[:50],
)
def test_an_expression_that_makes_too_much_is_refused(expression):
    with pytest.raises(LineproofError, match=r"(?s)^etl.yaml:6: .* makes (a number of )?more than"):
        checked(expression)


@pytest.mark.parametrize(
    "expression",
    [
        "{{ regex_match(result, '(a|aa)+b') }}",
        "{{ regex_match(result, '(a*)*' ~ 'b') }}",
        "{% for i in result %}" * 8 + "{% endfor %}" * 8 + "{{ true }}",
    ],
)
def test_an_expression_that_takes_too_long_is_stopped(little_time, expression):
    with pytest.raises(LineproofError, match=r"^etl.yaml:6: .* takes more than 0.2 seconds"):
        checked(expression)
    assert checked("{{ result | upper == 'A' * 60 and 2 ** 8 == 256 and '%3s' % 1 == '  1' }}") == []


def test_a_log_pattern_that_takes_too_long_is_stopped(little_time):
    file = file_of("dag: etl\nlogs:\n- matches: (a+)+b")
    with pytest.raises(LineproofError, match=r"^etl.yaml:3: \(a\+\)\+b takes more than"):
        file.expects(LogRecord("etl", "WARNING", "provider", "a" * 60))


@pytest.mark.parametrize(("first", "levels"), [("x" * 50_000, 3), ("x", 6)], ids=["long", "many"])
def test_aliases_that_repeat_too_much_are_refused(first, levels):
    lines = [f"  a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(levels)]
    with pytest.raises(LineproofError, match=rf"^etl.yaml:{levels + 3}: its aliases repeat more than"):
        file_of("\n".join(["dag: etl", "conf:", f"  a0: &a0 {first}", *lines]))
