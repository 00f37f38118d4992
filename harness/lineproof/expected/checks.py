"""Read the checks of an entry, of ``all_runs`` and its like, and of named templates."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from lineproof.expected.document import Table, did_you_mean, listed, plain, suggestion
from lineproof.expected.model import BLOCKS, COORDINATES, CheckSet, EventCount, EventTemplate, SharedFile
from lineproof.expected.template.compiling import compile_template, variables_used
from lineproof.expected.template.counts import parse_count
from lineproof.expected.template.evaluating import FROM_RUN
from lineproof.expected.template.expressions import is_expression
from lineproof.expected.template.helpers import HELPERS
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location

#: The variables that every template of a run can use.
BUILT_IN = FROM_RUN | {"dag", "task", "job", "ends", *COORDINATES}
#: The sections whose checks apply to many entries.
SECTIONS = ("all_runs", "all_tasks", "all_dags")
_MAX_NESTING = 50


def words_in_expressions(value: Any) -> set[str]:
    """Every word that could be a variable, under any version."""
    if isinstance(value, dict | list):
        return set().union(*map(words_in_expressions, value.values() if isinstance(value, dict) else value))
    return set(re.findall(r"\w+", value)) if is_expression(value) else set()


class CheckReader:
    """Reads the checks of one document.

    ``words`` are the names that its expressions use, so that an unused variable can be reported. It is None
    for ``_shared.yaml``, whose variables any file may use.
    """

    def __init__(self, document: Table, words: Collection[str] | None, shared: SharedFile) -> None:
        self._words = words
        self._shared = shared
        self._sources = document.get("templates", {})
        self._reading: list[str] = []
        #: The document's own named templates.
        self.templates: dict[str, CheckSet] = {}
        for name in self._sources:
            self._template(name, self._sources.at(name))
        #: The variables of the whole document.
        self.variables = {**shared.variables, **self._variables(document)}
        self.sections = {key: self.read(document[key]) for key in SECTIONS if key in document}

    def read(self, table: Table) -> CheckSet:
        blocks = tuple(
            EventTemplate(BLOCKS[key], compile_template(table[key], table.at(key)), key)
            for key in table
            if key in BLOCKS
        )
        counts = table.get("counts", Table(table.place))
        own = CheckSet(
            blocks,
            tuple(
                EventCount(kind, parse_count(count, counts.at(kind)), counts.at(kind))
                for kind, count in counts.items()
            ),
            self._variables(table),
            variables_used(block.template for block in blocks),
        )
        used = (self._template(name, table.at("use")) for name in listed(table.get("use", [])))
        bases = (self._template(name, table.at("extends")) for name in listed(table.get("extends", [])))
        inherited = (replace(base, blocks=(), inherited=(*base.inherited, base.blocks)) for base in bases)
        return sum((*inherited, *used), CheckSet()) + own

    def check_variable_names(self, table: Table, other_keys: frozenset[str] = frozenset()) -> None:
        for name in table:
            if name in other_keys:
                continue
            if name in BUILT_IN or name in HELPERS:
                raise LineproofError(f"{name!r} is built in. Give the variable another name", table.at(name))
            if self._words is not None and name not in self._words:
                advice = did_you_mean(name, {*other_keys, *self._words}) or "Use it or remove it."
                raise LineproofError(f"no template uses the variable {name!r}. {advice}", table.at(name))

    def _variables(self, table: Table) -> dict[str, Any]:
        variables = table.get("vars", Table(table.place))
        self.check_variable_names(variables)
        return dict(plain(variables))

    def _template(self, name: str, place: Location) -> CheckSet:
        if name not in self._sources:
            if name in self._shared.templates:
                return self._shared.templates[name]
            advice = suggestion(name, [*self._sources, *self._shared.templates])
            raise LineproofError(f"`templates` has no {name!r}. {advice}", place)
        if name in self._reading:
            raise LineproofError(f"the template {name!r} uses itself", place)
        if name not in self.templates:
            if len(self._reading) > _MAX_NESTING:
                raise LineproofError(f"templates use one another more than {_MAX_NESTING} levels deep", place)
            self._reading.append(name)
            self.templates[name] = self.read(self._sources[name])
            self._reading.pop()
        return self.templates[name]
