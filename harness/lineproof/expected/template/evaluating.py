"""A compiled expression, and what it takes for it to accept a value."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from lineproof.expected.template.helpers import same
from lineproof.expected.template.limits import limited
from lineproof.expected.template.paths import MISSING
from lineproof.normalize.wildcards import Wildcard

#: The variables that only a ledger can fill.
FROM_LEDGER = frozenset({"execution", "dag_run"})
#: The variables that the matcher fills from the run and the event at hand.
FROM_RUN = FROM_LEDGER | {"result", "event", "event_type"}

_REMEMBERED = 512


class Variables(dict[str, Any]):
    """A run's variables. Its named values are read from the events only once a template asks for one."""

    def __init__(self, named: Callable[[], Mapping[str, Any]], /, **given: Any) -> None:
        super().__init__(given)
        self._named = named

    def __missing__(self, name: str) -> Any:
        if (value := self._named().get(name)) is None:
            raise ValueError(f"the events of this run give no {name}")
        return self.setdefault(name, value)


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

    def gives(self, wanted: Any, value: Any) -> bool:
        """Whether a value is ``wanted``, which this expression was evaluated to."""
        if type(wanted) is str:
            return bool(value == wanted)
        if isinstance(wanted, Wildcard):
            return limited(self.text, None, wanted.matches, value)
        return same(value, wanted)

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
            # A filter that finds nothing in an empty list has not found what it looked for.
            echoed = self.echoes and same(given, value) and (self.cannot_fail or given not in ([], {}))
            verdict = echoed or (type(given) is str and given.lower() == "true")
        if remembered is not None and len(remembered) < _REMEMBERED:
            remembered[value] = verdict
        return verdict
