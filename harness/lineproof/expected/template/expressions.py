"""Text with ``{{ }}``, compiled once."""

from __future__ import annotations

import re
from functools import lru_cache
from operator import itemgetter

from lineproof.expected.template.evaluating import Expression
from lineproof.expected.template.helpers import HELPERS, KINDS
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.ledger import value_digest

_VARIABLE = re.compile(r"\{\{ *([A-Za-z_]\w*) *\}\}")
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
    # The two commonest forms need no Jinja, which is slow to import.
    if (found := _KIND.fullmatch(text)) and (test := KINDS.get(found[1])):
        return Expression(text, frozenset({"result"}), lambda variables: test(variables["result"]))
    if (found := _VARIABLE.fullmatch(text)) and (name := found[1]) not in {*_JINJA_WORDS, *HELPERS}:
        bare = name == "result"
        return Expression(text, frozenset({name}), itemgetter(name), echoes=bare, cannot_fail=bare)
    from lineproof.expected.template.jinja import compile_jinja

    return compile_jinja(text)
