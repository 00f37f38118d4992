"""Pair runs with the rows of ``runs``, and report the differences."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from lineproof.expected.model import COORDINATES, RunExpectation
from lineproof.expected.template.paths import MISSING
from lineproof.expected.template.templates import as_json
from lineproof.matching import existence
from lineproof.matching.assigning import FEW, Want, assign, follow, nearest
from lineproof.matching.context import Compared, MatchContext, differences, label
from lineproof.model.findings import Finding
from lineproof.model.runs import Run
from lineproof.model.values import path_text

_SUGGESTED = 20
_WORDS = {key: name for name, key in COORDINATES.items()}


@dataclass(frozen=True, slots=True)
class RunPair:
    """A row and its run. One of them is none where the other is left over."""

    expectation: RunExpectation | None
    run: Run | None
    compared: Sequence[Compared] = ()
    #: Differences in the run as a whole: its ending, its counts of events, its deferral.
    faults: Sequence[Finding] = ()

    @property
    def distance(self) -> int:
        return len(self.faults) + differences(self.compared)


def pair_runs(context: MatchContext) -> Iterator[RunPair]:
    """Runs that are left over are given only where the file is closed to them."""
    rows: dict[str, list[RunExpectation]] = defaultdict(list)
    for row in context.file.runs:
        rows[row.subject.job].append(row)
    silences = defaultdict(list)
    for silence in context.file.silences:
        silences[silence.subject.job].append(silence)
    pooled = {entry.subject.job for entry in context.file.events if entry.count.most != 0}
    for job in dict.fromkeys([*rows, *context.by_job]):
        if job in rows or (context.file.closed and job not in pooled):
            # A run that should be silent is reported as that.
            quiet = [silence.coordinates for silence in silences[job]]
            runs = [
                run for run in context.by_job.get(job, ()) if not any(context.selects(q, run) for q in quiet)
            ]
            yield from _pair_job(context, rows.get(job, []), runs)


def _pair_job(
    context: MatchContext, rows: Sequence[RunExpectation], runs: Sequence[Run]
) -> Iterator[RunPair]:
    fitting: dict[tuple[int, int], RunPair] = {}

    def compared(row: int, run: int) -> RunPair:
        found = fitting.get((row, run)) or _compare_run(context, rows[row], runs[run])
        # A run that misfits a job's only row is asked for again, as the nearest.
        return fitting.setdefault((row, run), found) if len(rows) == 1 else found

    def fits(row: int, run: int) -> bool:
        if not context.selects(rows[row].coordinates, runs[run]) or (found := compared(row, run)).distance:
            return False
        fitting[row, run] = found
        return True

    def read(run: int, where: Any) -> Any:
        if isinstance(where, str):
            return context.coordinate(runs[run], where)
        types, chain = where
        event = next((event for event in runs[run].events if types is None or event.type in types), None)
        return follow(event.data, chain) if event else MISSING

    def distance(row: int, run: int) -> tuple[int, int]:
        return _wrong_coordinates(context, rows[row], runs[run]), compared(row, run).distance

    assignment = assign(list(_wants(context, rows)), len(runs), read, fits)
    short = []
    for row, given in enumerate(assignment.given):
        yield from (compared(row, run) for run in given)
        # One more than there are runs is enough to leave the row short.
        short += [row] * min(rows[row].count.least - len(given), len(assignment.free) + 1)
    held = [len(given) for given in assignment.given]
    lacking, strays = {}, []
    for row, run in nearest(assignment, short, distance):
        if run is not None and context.selects(rows[row].coordinates, runs[run]):
            held[row] += 1
            yield compared(row, run)
        else:
            lacking[row] = RunPair(rows[row], None)
            strays += [] if run is None else [run]
    yield from lacking.values()
    # A row that may have more runs, as under ">=1", is the one that a run with its coordinates fails to fit.
    with_room: dict[tuple[str, ...], dict[Hashable, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, number in enumerate(held):
        if number + 1 in rows[row].count and row not in lacking:
            known = _known(context, rows[row])
            with_room[tuple(known)][tuple(known.values())].append(row)
    for run in sorted([*strays, *assignment.free]):
        lists = [index[tuple(read(run, key) for key in keys)] for keys, index in with_room.items()]
        able = [(row, among) for among in lists for row in among[-FEW:]]
        if not able:
            yield RunPair(None, runs[run])
            continue
        row, among = min(able, key=lambda option: compared(option[0], run).distance)
        held[row] += 1
        if held[row] + 1 not in rows[row].count:
            among.remove(row)
        yield compared(row, run)


def _known(context: MatchContext, row: RunExpectation) -> dict[str, Any]:
    return {key: value for key, value in row.coordinates.items() if key not in context.unknown}


def _wants(context: MatchContext, rows: Sequence[RunExpectation]) -> Iterator[Want]:
    known = [_known(context, row) for row in rows]
    sharing = Counter(tuple(coordinates.items()) for coordinates in known)
    for number, (row, coordinates) in enumerate(zip(rows, known, strict=True)):
        pins: dict[Hashable, Any] = dict(coordinates.items())
        if sharing[tuple(coordinates.items())] <= FEW:
            yield Want(row.count, row.location, pins, number)
            continue
        # A field that is not emitted may be missing from a run that fits.
        if context.emitted is None:
            certain = {row.ends, *(entry.type for entry in row.counts if entry.count.least)}
            for block in row.blocks:
                if block.types is None or block.types & certain:
                    pins |= {
                        (block.types, chain): value for chain, value in block.template.pins(row.variables)
                    }
        counts = tuple((entry.type, entry.count) for entry in row.counts)
        identity = (
            tuple(coordinates.items()),
            row.ends,
            row.deferred,
            row.blocks,
            counts,
            as_json(row.variables),
        )
        yield Want(row.count, row.location, pins, identity)


def _wrong_coordinates(context: MatchContext, row: RunExpectation, run: Run) -> int:
    return sum(not context.selects({key: value}, run) for key, value in row.coordinates.items())


def _compare_run(context: MatchContext, row: RunExpectation, run: Run) -> RunPair:
    scope = context.scope(row.subject, run, row.variables)
    compared = [
        context.compare(block.template, event, scope)
        for event in run.events
        for block in row.blocks
        if block.types is None or event.type in block.types
    ]
    return RunPair(row, run, [found for found in compared if found.checks], list(_faults(context, row, run)))


def _faults(context: MatchContext, row: RunExpectation, run: Run) -> Iterator[Finding]:
    ends = run.ends or "never"
    wrong_ending = row.ends not in ("any", ends)
    if wrong_ending:
        yield context.finding(
            "wrong-ending",
            f"the run ends in {ends}" if run.ends else "the run never ends",
            run,
            run.end,
            expected="no terminal event" if row.ends == "never" else row.ends,
            actual=run.ends or "no terminal event",
            location=row.location,
        )
    for entry in row.counts:
        number = sum(event.type == entry.type for event in run.events)
        if number not in entry.count and not (wrong_ending and entry.type == row.ends):
            yield context.finding(
                "event-count",
                f"the run has {number or 'no'} {entry.type} event{'s' * (number > 1)}",
                run,
                event_type=entry.type,
                expected=str(entry.count),
                actual=str(number),
                location=entry.location,
            )
    if row.deferred is not None and run.execution and row.deferred != bool(run.execution.deferrals):
        message = f"Airflow recorded that it {'never ' * row.deferred}deferred, and the file says otherwise"
        yield context.finding("execution-mismatch", message, run, location=row.location)


class Pairing:
    """Checks a file's rows, and the runs that are left over. The runs are paired once, for all rows."""

    def __init__(self, context: MatchContext) -> None:
        self._context = context
        self._described = 0

    @cached_property
    def _by_row(self) -> dict[int, list[RunPair]]:
        by_row = defaultdict(list)
        for pair in pair_runs(self._context):
            by_row[id(pair.expectation)].append(pair)
        return by_row

    @cached_property
    def _left_over(self) -> dict[str, list[Run]]:
        by_job = defaultdict(list)
        for run in (pair.run for pair in self._by_row[id(None)] if pair.run):
            by_job[run.job].append(run)
        return by_job

    def check(self, row: RunExpectation) -> Iterator[Finding]:
        context, pairs = self._context, self._by_row[id(row)]
        if not pairs:
            yield from existence.check(context, row.subject, row.location)
        for pair in pairs:
            if pair.run is None:
                self._described += 1
                near = self._candidates(row.subject.job) if self._described <= _SUGGESTED else []
                yield _missing(context, row, sum(pair.run is not None for pair in pairs), near)
                continue
            yield from pair.faults
            yield from context.findings(pair.run, pair.compared)
            types = {event.type for event in pair.run.events}
            context.applied.update(
                block.template.location for block in row.blocks if block.types is None or block.types & types
            )
        if row.deferred is not None and context.ledger is None and any(pair.run for pair in pairs):
            message = f"only a ledger can show whether {row.subject.job} deferred"
            context.skip_field(context.needs_ledger(message, row.location, job=row.subject.job))

    def unexpected(self) -> Iterator[Finding]:
        first_rows = {row.subject.job: row for row in reversed(self._context.file.runs)}
        for job, runs in self._left_over.items():
            yield from (_unexpected(self._context, run, first_rows.get(job)) for run in runs)

    def _candidates(self, job: str) -> list[Run]:
        """The runs that a missing one of this job may have been meant as."""
        by_job = self._context.by_job
        if runs := self._left_over.get(job) or by_job.get(job):
            return runs
        unnamed = [name for name in by_job if name not in self._context.file.jobs]
        return [by_job[name][0] for name in get_close_matches(job, unnamed, n=1)]


def check_state(context: MatchContext) -> Iterator[Finding]:
    """``state: failed``, where neither the ledger's rules nor an entry for the DAG's run check it."""
    file, ledger = context.file, context.ledger
    started = ledger is not None and any(record.dag_id == file.dag for record in ledger.scenarios)
    if started or file.dag is None or file.dag in file.jobs:
        return
    place = file.location
    runs = context.by_job.get(file.dag)
    if not runs:
        yield context.needs_ledger("the DAG run has no events to show that it failed", place, job=file.dag)
    elif (run := runs[-1]).ends != "FAIL":
        message = f"the file says `state: failed`, but the run ends in {run.ends or 'no event'}"
        yield context.finding("wrong-ending", message, run, run.end, location=place)


def _states_if_never_run(context: MatchContext, row: RunExpectation) -> str | None:
    executions = context.executions.get(row.subject.dag or "", {}).get(row.subject.task or "", [])
    if context.file.flat or any(execution.executed for execution in executions):
        return None
    return " and ".join(sorted({execution.state for execution in executions}))


def _missing(context: MatchContext, row: RunExpectation, held: int, near: Sequence[Run]) -> Finding:
    hint = detail = None
    if near:
        closest = sorted(near, key=lambda run: _wrong_coordinates(context, row, run))[:FEW]
        run = min(
            closest,
            key=lambda run: (_wrong_coordinates(context, row, run), _compare_run(context, row, run).distance),
        )
        pair = _compare_run(context, row, run)
        hint = f"The nearest run is {run.label}, at {run.events[0].location}."
        lines = [
            f"{_WORDS.get(key, key)}: expected {as_json(value)}, "
            f"actual {as_json(context.coordinate(run, key))}"
            for key, value in row.coordinates.items()
            if not context.selects({key: value}, run)
        ]
        lines += [fault.message for fault in pair.faults]
        lines += [
            f"{path_text(check.path)} of {event.type}: expected {context.cut(check.expected)}, "
            f"actual {context.shown(check.actual)}"
            for event, checks in pair.compared
            for check in checks
            if check.outcome == "differs"
        ]
        detail = "\n".join(lines) or None
    elif recorded := _states_if_never_run(context, row):
        hint = f"Airflow set the task to {recorded} without running it. If that is right, write `never_runs`."
    elif not context.by_job.get(row.subject.job):
        hint = "This job has no events at all."
        hint += " If that is right, say why with `absent` or `never_runs`." * (not context.file.flat)
    return context.finding(
        "missing-run",
        "too few such runs" if held else "no such run",
        job=row.subject.job,
        run=label(row.subject, row.coordinates),
        expected=f"{row.count} run{'s' * (row.count.least > 1)}",
        actual=str(held),
        location=row.location,
        hint=hint,
        detail=detail,
    )


def _unexpected(context: MatchContext, run: Run, row: RunExpectation | None) -> Finding:
    message = "the file expects no further run of this job" if row else "the file does not mention this run"
    names = {"job": run.job}
    if run.kind != "other" and run.dag:
        names = {"dag": run.dag} if run.dag != context.file.dag or not run.task else {}
        names |= {"task": run.task} if run.task else {}
    facts = {"iteration": run.iteration, "map_index": run.map_index, "try": run.try_number if row else None}
    ending = {} if run.ends == "COMPLETE" else {"ends": run.ends or "never"}
    entry = ", ".join(
        f"{key}: {value}" for key, value in {**names, **facts, **ending}.items() if value is not None
    )
    return context.finding(
        "unexpected-run",
        message,
        run,
        location=row.location if row else context.file.location,
        hint=None if context.file.flat else f"If it is right, add it to `runs`: {{{entry}}}",
    )
