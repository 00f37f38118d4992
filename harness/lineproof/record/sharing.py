"""Move what events and entries have in common into blocks, variables and named templates."""

from __future__ import annotations

import keyword
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from lineproof.expected.model import BLOCKS, COORDINATES
from lineproof.model.runs import TERMINAL, Run
from lineproof.normalize.relations import NAMES
from lineproof.record.facts import PLAIN, SET, Fact, FactReader, Facts
from lineproof.record.templates import Steps

Blocks = dict[str, Facts]
# Widest first, which is also the order in a file.
BLOCK_ORDER = ("every_event", "start", "running", "other", "end", "complete", "fail", "abort")
# How many repeats a named template must save.
_WORTH_A_NAME = 4
_RESERVED = frozenset(
    """
    result dag task job ends count deferred when namespace event event_type execution dag_run any items
    timestamp env_var true false none loop self range dict each vars use extends wildcard
    shared absent counts
    """.split()  # noqa: SIM905
).union(COORDINATES, BLOCKS, NAMES, keyword.kwlist)


@dataclass(slots=True, eq=False)
class Draft:
    """Runs of one job that have the same facts, with those that no block has taken yet."""

    runs: list[Run]
    facts: dict[str, Facts]
    variables: dict[str, Any] = field(default_factory=dict)
    #: The template of ``_shared.yaml`` that the facts differ from.
    base: str | None = None
    #: More facts. They are kept apart until `whole`, since they differ by run where the others do not.
    datasets: dict[str, Facts] = field(default_factory=dict)

    def whole(self) -> dict[str, Facts]:
        """A copy of all its facts."""
        return {kind: facts | self.datasets.get(kind, {}) for kind, facts in self.facts.items()}

    @property
    def run(self) -> Run:
        return self.runs[0]


def drafts_of(runs: Sequence[Run], reader: FactReader) -> list[Draft]:
    """The drafts share their facts with the reader, so copy these before a change."""
    drafts: dict[Any, Draft] = {}
    for run in runs:
        facts, datasets = reader.read(run)
        key = (run.job, run.ends, *((kind, id(facts[kind]), id(datasets[kind])) for kind in facts))
        drafts.setdefault(key, Draft([], facts, datasets=datasets)).runs.append(run)
    return list(drafts.values())


class SharedVariables:
    """Names variables after their fields. Fields that agree in every run share one."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._by_values: dict[Any, str] = {}

    def name(self, steps: Steps, form: str, column: dict[Draft, Fact]) -> str:
        words = [re.sub(r"\W+", "_", step, flags=re.ASCII) for step in steps if isinstance(step, str)]
        words = [word if word[:1].isalpha() else f"v{word}" for word in words if word != "facets"] or [
            "value"
        ]
        key = (words[-1].replace("operator_class", "name"), form, *column.items())
        if key not in self._by_values:
            names = ["_".join(words[-size:]) for size in (1, 2, 3)]
            names += [f"{names[0]}_{number}" for number in range(2, len(self._taken) + 3)]
            # Helpers begin with "is_", and a variable would hide one.
            free = (n for n in names if n not in self._taken and n not in _RESERVED)
            name = next(free)
            name = f"the_{name}" if re.match(r"is_|has_|regex_|not_", name) else name
            self._taken.add(self._by_values.setdefault(key, name))
            self._taken.add(name.removeprefix("the_"))
            for draft, fact in column.items():
                draft.variables[name] = fact.data[form]
        return self._by_values[key]


def take_common(
    drafts: Sequence[Draft],
    reader: FactReader,
    variables: SharedVariables | None,
    *,
    across: str | None = None,
    only: Sequence[str] | None = None,
) -> Blocks:
    """Move into blocks what all these runs' events of a type have.

    With ``variables``, that includes fields whose value differs by run. With ``across``, an attribute of
    ``Run``, a block is made only where the runs differ in it; the rest is better said nearer to them.
    """
    blocks: Blocks = {}
    for name in only or BLOCK_ORDER:
        types = BLOCKS[name]
        cells = [(d, facts) for d in drafts for of, facts in d.facts.items() if types is None or of in types]
        if not cells or (across and len({getattr(draft.run, across) for draft, _ in cells}) < 2):
            continue
        if name == "end" and len({of for draft in drafts for of in draft.facts if of in TERMINAL}) < 2:
            continue
        taken: Facts = {}
        for steps, first in sorted(cells[0][1].items(), key=lambda item: str(item[0])):
            if across and steps[0] in ("inputs", "outputs") and (len(steps) > 1 or types):
                continue
            if across and _goes_further(steps, cells, types):
                continue
            if all(facts.get(steps) is first for _, facts in cells):
                taken[steps] = first
            elif variables and (found := _column(steps, cells)):
                taken[steps] = reader.expression(found[0] % variables.name(steps, *found))
        for _, facts in cells:
            for steps in taken:
                del facts[steps]
        if taken:
            blocks[name] = taken
    return blocks


def _goes_further(steps: Steps, cells: list[tuple[Draft, Facts]], types: frozenset[str] | None) -> bool:
    """Whether each of these runs has the same fact in its other events, which is for ``every_event``."""
    return types is not None and all(
        len(draft.facts) > 1 and all(other.get(steps) is facts.get(steps) for other in draft.facts.values())
        for draft, facts in cells
    )


def _column(steps: Steps, cells: list[tuple[Draft, Facts]]) -> tuple[str, dict[Draft, Fact]] | None:
    """Each run's fact at a path, and the form of expression that can check them all."""
    column: dict[Draft, Fact] = {}
    for draft, facts in cells:
        fact = facts.get(steps)
        if fact is None or column.setdefault(draft, fact) is not fact:
            return None
    return next(
        ((form, column) for form in (PLAIN, SET) if all(form in f.data for f in column.values())), None
    )


def alike(drafts: Sequence[Draft]) -> list[list[Draft]]:
    """Split a job's runs into those that one entry can cover: they differ only in plain values."""

    def shape(facts: Facts) -> frozenset[Any]:
        return frozenset((steps, PLAIN in fact.data or fact) for steps, fact in facts.items())

    groups: dict[Any, list[Draft]] = defaultdict(list)
    endings: dict[Any, dict[Any, int]] = defaultdict(dict)
    for draft in drafts:
        before = frozenset((of, shape(facts)) for of, facts in draft.facts.items() if of not in TERMINAL)
        after = frozenset((of, shape(facts)) for of, facts in draft.facts.items() if of in TERMINAL)
        # Runs that end differently have a block each, so they can share an entry whatever their ends hold.
        seen = endings[before, draft.run.ends]
        groups[draft.base, before, seen.setdefault(after, len(seen))].append(draft)
    return list(groups.values())


def take_named(
    entries: Sequence[Blocks], local: Sequence[frozenset[Fact]], taken: Collection[str]
) -> dict[str, tuple[Blocks, Any]]:
    """Move what several entries repeat into named templates: for each name, its blocks and who uses it.

    ``local`` holds each entry's facts that use its own variables.
    """
    users: dict[tuple[str, Steps, Fact], list[int]] = defaultdict(list)
    for index, blocks in enumerate(entries):
        for name, facts in blocks.items():
            for steps, fact in facts.items():
                if fact not in local[index] and not (steps[0] in ("inputs", "outputs") and len(steps) > 1):
                    users[name, steps, fact].append(index)
    by_users: dict[tuple[int, ...], list[tuple[str, Steps, Fact]]] = defaultdict(list)
    for said, indexes in users.items():
        by_users[tuple(indexes)].append(said)
    named: dict[str, tuple[Blocks, Any]] = {}
    for who, repeated in by_users.items():
        if len(repeated) * (len(who) - 1) < _WORTH_A_NAME:
            continue
        blocks = {}
        for name, steps, fact in repeated:
            blocks.setdefault(name, {})[steps] = fact
            for index in who:
                del entries[index][name][steps]
        named[_name_for([steps for _, steps, _ in repeated], {*named, *taken})] = blocks, who
    return named


def _name_for(paths: list[Steps], taken: Collection[str]) -> str:
    fields = sorted((steps for steps in paths if not str(steps[-1]).startswith("\0")), key=str)
    one_field = len({steps[-1] for steps in fields}) == 1
    parents = Counter(str(steps[-1] if one_field else steps[-2:][0]) for steps in fields)
    stem = re.sub(r"\W+", "_", parents.most_common(1)[0][0]) if parents else "facets"
    return next(
        name for n in range(1, len(taken) + 2) if (name := stem if n == 1 else f"{stem}_{n}") not in taken
    )
