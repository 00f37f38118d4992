"""Text with ``{{ }}``, compiled once."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any

from lineproof.expected.template.evaluating import Expression, Variables
from lineproof.expected.template.helpers import HELPERS, KINDS
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.ledger import value_digest
from lineproof.normalize.relations import NamedValues

_VARIABLE = re.compile(r"\{\{ *([A-Za-z_]\w*) *\}\}")
_EVENT_FIELD = re.compile(r"\{\{ *event((?:\.[A-Za-z_]\w*)+) *\}\}")
_KIND = re.compile(r"\{\{ *(\w+)\(result\) *\}\}")
_JINJA_WORDS = {"true", "false", "none", "True", "False", "None", "not"}


class Answered(str):
    """An expression that was evaluated elsewhere: with the digests of the values that passed, or an error."""

    answer: list[str] | str


def is_expression(value: object) -> bool:
    return isinstance(value, str) and "{{" in value


def compile_expression(text: str, place: Location) -> Expression:
    if isinstance(text, Answered):
        if isinstance(text.answer, str):
            raise LineproofError(text.answer, place)
        passed = frozenset(text.answer)
        return Expression(text, frozenset({"result"}), lambda given: value_digest(given["result"]) in passed)
    try:
        return _compiled(text)
    except LineproofError as error:
        raise LineproofError(error.message, place) from None
    except ValueError as error:
        raise LineproofError(str(error), place) from None


@lru_cache(maxsize=16384)
def _compiled(text: str) -> Expression:
    # The commonest forms need no Jinja, which is slow to import.
    if (found := _KIND.fullmatch(text)) and (test := KINDS.get(found[1])):
        return Expression(text, frozenset({"result"}), lambda variables: test(variables["result"]))
    if (found := _VARIABLE.fullmatch(text)) and (name := found[1]) not in {*_JINJA_WORDS, *HELPERS}:
        bare = name == "result"
        return Expression(text, frozenset({name}), itemgetter(name), echoes=bare, cannot_fail=bare)
    if found := _EVENT_FIELD.fullmatch(text):
        return Expression(text, frozenset({"event"}), partial(_event_field, found[1].split(".")[1:]))
    from lineproof.expected.template.jinja import compile_jinja

    return compile_jinja(text)


def _event_field(keys: list[str], variables: Mapping[str, Any]) -> Any:
    value = variables["event"]
    try:
        for key in keys:
            value = value[key]
    except (KeyError, TypeError):
        raise ValueError(f"the event has no {'.'.join(keys)}") from None
    return value


def accepts(template: str, value: Any, values: NamedValues) -> bool:
    """Whether the template of a `Pattern` holds for a value, in the run that has these named values."""
    expression, variables = _compiled(template), Variables(lambda: values, dag=values.context.dag)
    try:
        if "result" in expression.names:
            return expression.accepts(value, variables)
        return expression.gives(expression.evaluate(variables), value)
    except Exception:  # as in a file: the run lacks a value that the template needs
        return False
