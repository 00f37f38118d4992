"""Text with ``{{ }}``, compiled once."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from typing import Any

from lineproof.expected.helpers import HELPERS, KINDS, same
from lineproof.expected.paths import MISSING
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.ledger import value_digest

#: The variables that only a ledger can fill.
FROM_LEDGER = frozenset({"execution", "dag_run"})
#: The variables that the matcher fills from the run and the event at hand.
FROM_RUN = FROM_LEDGER | {"result", "event", "event_type"}

_VARIABLE = re.compile(r"\{\{ *([A-Za-z_]\w*) *\}\}")
_KIND = re.compile(r"\{\{ *(\w+)\(result\) *\}\}")
_JINJA_WORDS = {"true", "false", "none", "True", "False", "None", "not"}
_REMEMBERED = 512


@dataclass(frozen=True, slots=True)
class Expression:
    text: str
    #: The variables that it reads.
    names: frozenset[str] = field(compare=False)
    evaluate: Callable[[Mapping[str, Any]], Any] = field(compare=False)
    #: Whether it may pass by giving the value itself. ``result and ...`` gives it when it fails.
    echoes: bool = field(default=False, compare=False)
    cannot_fail: bool = field(default=False, compare=False)
    #: The one value that it accepts, where that is plain to see.
    only: Any = field(default=MISSING, compare=False)
    #: Verdicts on texts, where nothing but the text decides. Most events repeat most of their texts.
    verdicts: dict[str, bool] | None = field(default=None, compare=False)

    def accepts(self, value: Any, variables: dict[str, Any]) -> bool:
        """Whether an expression that uses ``result`` passes a value. It may raise anything."""
        remembered = self.verdicts if type(value) is str else None
        if remembered is not None and value in remembered:
            return remembered[value]
        variables["result"] = value
        given = self.evaluate(variables)
        if type(given) is bool:
            verdict = given or self.cannot_fail
        else:
            verdict = (self.echoes and same(given, value)) or (type(given) is str and given.lower() == "true")
        if remembered is not None and len(remembered) < _REMEMBERED:
            remembered[value] = verdict
        return verdict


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
    from lineproof.expected.jinja import compile_jinja

    return compile_jinja(text)
