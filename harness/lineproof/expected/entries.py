"""Read the entries of ``runs`` and ``events``: their rows, and the checks that apply to each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

from lineproof.expected.checks import BUILT_IN, CheckReader, words_in_expressions
from lineproof.expected.document import Table, listed, plain
from lineproof.expected.inheriting import Inheritance
from lineproof.expected.model import (
    COORDINATES,
    CheckSet,
    EventCount,
    EventExpectation,
    RunExpectation,
    SharedFile,
    Silence,
    Subject,
)
from lineproof.expected.schema import ROW_KEYS
from lineproof.expected.template.compiling import check_variables, compile_template, variables_used
from lineproof.expected.template.counts import NONE, ONE, SOME, Count, parse_count
from lineproof.expected.versions import Versions
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.normalize.relations import NAMES

__all__ = ["BUILT_IN", "EntryReader", "positions", "subjects", "words_in_expressions"]

MAX_RUNS = 200_000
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


def _kinds_named(value: Any) -> Iterator[str]:
    """The kinds of job that entries name, through ``each`` and any condition."""
    for table in listed(value):
        if isinstance(table, Table) and not any(key in table for key in _SILENCES):
            yield from [key for key in ("task", "job", "dag") if key in table][:1]
            for key in ("each", "$cases", "$value"):
                yield from _kinds_named(table.get(key))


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


class EntryReader:
    """Reads the entries of one document. ``words`` are the names that its expressions use."""

    def __init__(self, document: Table, versions: Versions, words: set[str], shared: SharedFile) -> None:
        self.document = document
        self.versions = versions
        self.dag: str | None = document.get("dag")
        self.total = 0
        self._inheritance = Inheritance()
        self.checks = CheckReader(document, words | shared.words, shared)
        layers = [shared.sections] * document.get("shared", True) + [self.checks.sections]

        def common(*keys: str) -> CheckSet:
            return sum((layer[key] for layer in layers for key in keys if key in layer), CheckSet())

        self.common = {
            "job": common("all_runs"),
            "task": common("all_runs", "all_tasks"),
            "dag": common("all_runs", "all_dags"),
        }

    def runs(self, entry: Table) -> Iterator[RunExpectation | Silence]:
        if any(key in entry for key in _SILENCES):
            yield from self._silences(entry)
            return
        demanded = [key for key in ("start", "running", "other") if key in entry]
        counted = entry.get("counts", ())
        own = self.checks.read(entry) + CheckSet(
            counts=tuple(
                EventCount(k.upper(), SOME, entry.at(k)) for k in demanded if k.upper() not in counted
            )
        )
        by_kind: dict[str, CheckSet] = {}
        for subject, coordinates, row, place in self._rows(entry):
            kind = _kind(subject)
            if kind not in by_kind:
                combined = self.common[kind] + own if entry.get("shared", True) else own
                by_kind[kind] = replace(combined, blocks=self._inheritance.blocks(combined))
            checks = by_kind[kind]
            variables = {**self.checks.variables, **checks.variables}
            variables |= {key: plain(row[key]) for key in row if key not in ROW_KEYS}
            if checks.used.keys() - variables.keys() - BUILT_IN - NAMES:
                check_variables(dict(checks.used), BUILT_IN | set(variables), self._for_run(checks, place))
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

    @staticmethod
    def _for_run(checks: CheckSet, place: Location) -> str:
        same_file = all(used.file == place.file for used in checks.used.values())
        return f" for the run on line {place.line}" if same_file else f" for the run at {place}"

    def own_dag_run(self) -> RunExpectation:
        """What is expected of the run of the file's DAG when no entry speaks of it."""
        entry = Table(self.document.at("dag"))
        entry.put("dag", self.dag)
        if any("kill" not in step for step in self.document.get("steps", ())):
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

    def check_shared(self, expectations: Sequence[RunExpectation], written: Table) -> None:
        """Shared checks reach runs only through entries, so without one they would pass unmade.

        ``written`` is the document before its conditions were resolved: an entry for other versions counts.
        """
        kinds = {_kind(expectation.subject) for expectation in expectations}
        if self.versions.choices:
            kinds |= set(_kinds_named(written.get("runs")))
            kinds |= {"dag"} if isinstance(written.get("closed"), Table) else set()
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
            self.checks.check_variable_names(given, ROW_KEYS)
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
