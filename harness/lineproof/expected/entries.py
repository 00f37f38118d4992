"""The entries of ``runs`` and ``events``: their rows, and the templates that apply to each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any

from lineproof.expected.document import Table, listed, plain, suggestion
from lineproof.expected.model import (
    BLOCKS,
    COORDINATES,
    Block,
    EventCount,
    EventExpectation,
    RunExpectation,
    Silence,
    Subject,
)
from lineproof.expected.schema import ROW_KEYS
from lineproof.expected.template.compiling import check_variables, compile_template, variables_used
from lineproof.expected.template.counts import NONE, ONE, SOME, Count, parse_count
from lineproof.expected.template.evaluating import FROM_RUN
from lineproof.expected.template.expressions import is_expression
from lineproof.expected.template.helpers import HELPERS
from lineproof.expected.versions import Versions
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location

MAX_RUNS = 200_000
#: The variables that every template of a run can use.
BUILT_IN = FROM_RUN | {"dag", "task", "job", "ends", *COORDINATES}
_NAMES = ("task", "dag", "job")
_SILENCES = ("absent", "never_runs")
_ENDING_BLOCKS = ("complete", "fail", "abort")


def subjects(table: Mapping[str, Any], own_dag: str | None, place: Location) -> list[Subject]:
    """The jobs that ``task``, ``dag`` and ``job`` name; with none of them, the file's own DAG."""
    if "job" in table:
        if "task" in table or "dag" in table:
            raise LineproofError("`job` is the whole name, so it cannot stand with `task` or `dag`", place)
        return [Subject(job) for job in listed(table["job"])]
    dags = listed(table.get("dag", own_dag))
    if dags == [None]:
        raise LineproofError("the file has no `dag`, so this entry needs a `dag` or a `job`", place)
    if "task" not in table:
        return [Subject(dag, dag) for dag in dags]
    return [Subject(f"{dag}.{task}", dag, task) for dag in dags for task in listed(table["task"])]


def _kind(subject: Subject) -> str:
    return "task" if subject.task else "dag" if subject.dag else "job"


def positions(value: Any, place: Location) -> list[int | None]:
    """The values of a coordinate, with each range written out."""
    found: list[int | None] = []
    for item in listed(value):
        if not isinstance(item, str):
            found.append(item)
            continue
        first, last = map(int, item.split(".."))
        if not 0 <= last - first < MAX_RUNS - len(found):
            raise LineproofError(f"the range {item} must rise, and hold at most {MAX_RUNS:,} numbers", place)
        found += range(first, last + 1)
    return found


def words_in_expressions(value: Any) -> set[str]:
    """Every word that could be a variable, under any version."""
    if isinstance(value, dict | list):
        return set().union(*map(words_in_expressions, value.values() if isinstance(value, dict) else value))
    return set(re.findall(r"\w+", value)) if is_expression(value) else set()


@dataclass(frozen=True)
class _Checks:
    """What one entry, shared section or named template says, with all that it uses."""

    blocks: tuple[Block, ...] = ()
    counts: tuple[EventCount, ...] = ()
    variables: dict[str, Any] = field(default_factory=dict)
    used: dict[str, Location] = field(default_factory=dict)

    def __add__(self, other: _Checks) -> _Checks:
        return _Checks(
            tuple({id(block): block for block in self.blocks + other.blocks}.values()),
            tuple(dict.fromkeys(self.counts + other.counts)),
            self.variables | other.variables,
            other.used | self.used,
        )


class Entries:
    """Reads the entries of one document."""

    def __init__(self, document: Table, versions: Versions, words: set[str]) -> None:
        self.document = document
        self.versions = versions
        self.words = words
        self.dag: str | None = document.get("dag")
        self.named: dict[str, _Checks | None] = {}
        self.total = 0
        for name in document.get("templates", ()):
            self._named(name, document["templates"].at(name))
        everyone, tasks, dags = (
            self._checks(document[key]) if key in document else _Checks()
            for key in ("all_runs", "all_tasks", "all_dags")
        )
        self.shared = {"job": everyone, "task": everyone + tasks, "dag": everyone + dags}

    def runs(self, entry: Table) -> Iterator[RunExpectation | Silence]:
        if any(key in entry for key in _SILENCES):
            yield from self._silences(entry)
            return
        demanded = [key for key in ("start", "running", "other") if key in entry]
        counted = entry.get("counts", ())
        own = self._checks(entry) + _Checks(
            counts=tuple(
                EventCount(k.upper(), SOME, entry.at(k)) for k in demanded if k.upper() not in counted
            )
        )
        by_kind: dict[str, _Checks] = {}
        for subject, coordinates, row, place in self._rows(entry):
            kind = _kind(subject)
            if kind not in by_kind:
                by_kind[kind] = self.shared[kind] + own if entry.get("shared", True) else own
            checks = by_kind[kind]
            variables = checks.variables | {key: plain(row[key]) for key in row if key not in ROW_KEYS}
            if any(name not in variables and name not in BUILT_IN for name in checks.used):
                check_variables(checks.used, BUILT_IN | set(variables), f" for the run on line {place.line}")
            variables |= {name: coordinates[key] for name, key in COORDINATES.items() if key in coordinates}
            yield RunExpectation(
                subject,
                place,
                parse_count(row["count"], place) if "count" in row else ONE,
                coordinates,
                row.get("ends", self._usual_ending(subject)),
                row.get("deferred"),
                checks.blocks,
                checks.counts,
                variables,
            )

    def own_dag_run(self) -> RunExpectation:
        """What is expected of the run of the file's DAG when no entry speaks of it."""
        entry = Table(self.document.at("dag"))
        entry.put("dag", self.dag)
        if self.document.get("steps"):
            entry.update(count=">=1", ends="any")
        (expectation,) = self.runs(entry)
        assert isinstance(expectation, RunExpectation)
        return expectation

    def events(self, entry: Table) -> Iterator[EventExpectation]:
        self._needs_a_name(entry, entry.place)
        if "absent" in entry and ("match" in entry or "count" in entry):
            raise LineproofError("`absent` cannot stand with `match` or `count`", entry.at("absent"))
        templates = tuple(compile_template(table, table.place) for table in listed(entry.get("match", [])))
        check_variables(variables_used(templates), BUILT_IN)
        count = NONE if "absent" in entry else Count(len(templates) or 1, len(templates) or 1)
        if "count" in entry:
            count = parse_count(entry["count"], entry.at("count"))
        reason, deferred = entry.get("absent"), entry.get("deferred", False)
        for subject, kind in product(subjects(entry, self.dag, entry.place), listed(entry["type"])):
            yield EventExpectation(subject, entry.place, kind, count, templates, reason, deferred)

    def check_endings(self, entry: Table, expectations: list[RunExpectation]) -> None:
        """A block for an ending that no row has would look like a check, and be none."""
        endings = {expectation.ends for expectation in expectations}
        for key in _ENDING_BLOCKS:
            if key in entry and endings and not endings & {key.upper(), "any"}:
                advice = f"Add `ends: {key.upper()}`, or write `end`"
                raise LineproofError(f"no run of this entry ends in {key.upper()}. {advice}", entry.at(key))

    def check_shared(self, expectations: Sequence[RunExpectation]) -> None:
        """Shared checks reach runs only through entries, so without one they would pass unmade."""
        kinds = {_kind(expectation.subject) for expectation in expectations}
        for key, reached in (
            ("all_runs", kinds),
            ("all_tasks", "task" in kinds),
            ("all_dags", "dag" in kinds),
        ):
            if key in self.document and not reached:
                message = f"`{key}` applies to entries of `runs`, and there is none for it"
                raise LineproofError(message, self.document.at(key))

    def _usual_ending(self, subject: Subject) -> str:
        failed = subject.job == self.dag and self.document.get("state") == "failed"
        return "FAIL" if failed else "COMPLETE"

    def _silences(self, entry: Table) -> Iterator[Silence]:
        key = next(key for key in _SILENCES if key in entry)
        allowed = {key, "each", "when", *_NAMES, *COORDINATES}
        for table in (entry, *listed(entry.get("each", []))):
            for other in table:
                if other not in allowed:
                    message = f"`{key}` says that there are no events, so `{other}` would check nothing"
                    raise LineproofError(message, table.at(other))
        for subject, coordinates, _, place in self._rows(entry):
            if key == "never_runs" and subject.task is None:
                raise LineproofError("`never_runs` is for a task. Write `absent`", place)
            yield Silence(subject, place, entry[key], key == "absent", coordinates)

    def _rows(self, entry: Table) -> Iterator[tuple[Subject, dict[str, Any], dict[str, Any], Location]]:
        defaults = {key: value for key, value in entry.items() if key in ROW_KEYS}
        for given in listed(entry.get("each", Table(entry.place))):
            if not self.versions.choose(given, "when"):
                continue
            self._check_names(given, ROW_KEYS)
            row, place = defaults | given, given.place
            self._needs_a_name(row, place)
            named = subjects(row, self.dag, place)
            axes: dict[str, list[Any]]
            axes = {key: positions(row[name], place) for name, key in COORDINATES.items() if name in row}
            if "namespace" in row:
                axes["namespace"] = [row["namespace"]]
            self.total += len(named) * prod(map(len, axes.values()))
            if self.total > MAX_RUNS:
                raise LineproofError(f"the file stands for more than {MAX_RUNS:,} runs. Use `count`", place)
            for subject, *values in product(named, *axes.values()):
                yield subject, dict(zip(axes, values, strict=True)), row, place

    @staticmethod
    def _needs_a_name(table: Mapping[str, Any], place: Location) -> None:
        if not any(key in table for key in _NAMES):
            raise LineproofError("this entry needs a `task`, a `dag` or a `job`", place)

    def _check_names(self, table: Table, keys: frozenset[str] = frozenset()) -> None:
        for name in table:
            if name in keys:
                continue
            if name in BUILT_IN or name in HELPERS:
                raise LineproofError(f"{name!r} is built in. Give the variable another name", table.at(name))
            if name not in self.words:
                advice = suggestion(name, keys | self.words)
                advice = advice if advice.startswith("Did") else "Use it or remove it."
                raise LineproofError(f"no template uses the variable {name!r}. {advice}", table.at(name))

    def _checks(self, table: Table) -> _Checks:
        blocks = tuple(
            Block(BLOCKS[key], compile_template(table[key], table.at(key))) for key in table if key in BLOCKS
        )
        counts, variables = (table.get(key, Table(table.place)) for key in ("counts", "vars"))
        self._check_names(variables)
        own = _Checks(
            blocks,
            tuple(
                EventCount(kind, parse_count(n, counts.at(kind)), counts.at(kind))
                for kind, n in counts.items()
            ),
            plain(variables),
            variables_used(block.template for block in blocks),
        )
        return (
            sum((self._named(name, table.at("use")) for name in listed(table.get("use", []))), _Checks())
            + own
        )

    def _named(self, name: str, place: Location) -> _Checks:
        templates = self.document.get("templates", {})
        if name not in templates:
            raise LineproofError(f"`templates` has no {name!r}. {suggestion(name, templates)}", place)
        if name not in self.named:
            if list(self.named.values()).count(None) > 50:
                raise LineproofError("templates use one another more than 50 levels deep", place)
            self.named[name] = None
            self.named[name] = self._checks(templates[name])
        if (checks := self.named[name]) is None:
            raise LineproofError(f"the template {name!r} uses itself", place)
        return checks
