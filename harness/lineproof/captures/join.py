"""Join runs to the ledger by names, coordinates and time. RunIds are under test, so they are not used."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lineproof.captures.index import RunIndex
from lineproof.captures.summary import EventSummary, Position, RunSummary, subject
from lineproof.model.ledger import DagRunRecord, Execution, Ledger

Record = Execution | DagRunRecord
# Job name, DAG run id, map index and try. An event that does not give one of them has ... there.
_Key = tuple[object, ...]


class _Attempt(NamedTuple):
    run: RunSummary
    time: float
    started: bool
    events: list[EventSummary]


def job_name(record: Record) -> str:
    """The OpenLineage job that a DAG run or an execution belongs to."""
    return f"{record.dag_id}.{record.task_id}" if isinstance(record, Execution) else record.dag_id


def position_of(execution: Execution) -> Position:
    return Position(execution.iteration, execution.map_index, execution.try_number, execution.trajectory)


def join(index: RunIndex, ledger: Ledger | None) -> None:
    """Give each run its records, its coordinates and its scenario."""
    _fill_dag_run_ids(index)
    if ledger is not None:
        _join_records(index, "dag", ledger.dag_runs)
        _join_records(index, "task", _originals(ledger.executions, index.overrides))
        scenarios = {(run.dag_id, run.dag_run_id): run.scenario for run in ledger.dag_runs}
        for run in index.by_id.values():
            if run.records:
                _apply_record(run, run.records[0])
            run.scenario = scenarios.get((run.job.dag or "", run.job.dag_run_id or ""))
    _inherit(index)
    if ledger is not None and len(ledger.scenarios) == 1:
        for run in index.by_id.values():
            run.scenario = ledger.scenarios[0].name


def apart(index: RunIndex, run: RunSummary) -> list[RunSummary]:
    """The runs that there would be if each execution had its own runId, where the ledger can tell."""
    shares = index.shares.get(run.run_id, [])
    if len(shares) < 2 or sum(len(events) for events, _ in shares) != len(run.events):
        return [run]
    parts = [RunSummary(run.run_id, events, *subject(events), run.scenario, (one,)) for events, one in shares]
    for part in parts:
        _apply_record(part, part.records[0])
    return parts


def _fill_dag_run_ids(index: RunIndex) -> None:
    """A run whose events lack Airflow's facets is of the same DAG run as its parent or its tasks."""
    for kind in ("dag", "task"):
        for task in index.by_id.values():
            dag = index.named(task.parent) if task.job.kind == "task" else None
            if dag and dag.job.kind == "dag" and dag.job.dag == task.job.dag:
                target, other = (dag, task) if kind == "dag" else (task, dag)
                if target.job.dag_run_id is None:
                    target.job = target.job._replace(dag_run_id=other.job.dag_run_id)


def _originals(executions: Sequence[Execution], overrides: dict[int, list[Execution]]) -> list[Execution]:
    """Setting a finished try's state by hand makes another record of it, but not another run."""
    latest: dict[_Key, Execution] = {}
    originals = []
    for execution in executions:
        key = job_name(execution), execution.dag_run_id, position_of(execution)
        if execution.marked and not execution.executed and key in latest:
            overrides.setdefault(id(latest[key]), []).append(execution)
            continue
        originals.append(execution)
        if execution.executed or execution.marked:
            latest[key] = execution
    return originals


def _join_records(index: RunIndex, kind: str, records: Sequence[Record]) -> None:
    groups: dict[_Key, list[_Attempt]] = defaultdict(list)
    for run in index.by_id.values():
        if run.job.kind != kind:
            continue
        for events in run.attempts():
            job, position = subject(events)
            name = f"{job.dag}.{job.task}" if job.dag and job.task else job.name
            given = (
                (position.map_index, position.try_number) if kind == "task" and job.detailed else (..., ...)
            )
            key = (name, job.dag_run_id or run.job.dag_run_id or ..., *given)
            groups[key].append(_Attempt(run, events[0].time or 0.0, events[0].type == "START", events))

    shapes = {tuple(part is ... for part in key) for key in groups}
    candidates: dict[_Key, list[Record]] = defaultdict(list)
    for record in sorted(records, key=_began):
        given = (record.map_index, record.try_number) if isinstance(record, Execution) else (..., ...)
        parts = (job_name(record), record.dag_run_id, *given)
        for key in {
            tuple(... if unknown else p for p, unknown in zip(parts, s, strict=True)) for s in shapes
        }:
            candidates[key].append(record)

    taken: set[int] = set()
    # The runs with the most complete keys are paired first.
    for key in sorted(groups, key=lambda key: key.count(...)):
        for attempt, record in _pairs(groups[key], candidates.get(key, []), taken):
            taken.add(id(record))
            if not any(record is known for known in attempt.run.records):
                attempt.run.records += (record,)
                if attempt.events is not attempt.run.events:
                    index.shares.setdefault(attempt.run.run_id, []).append((attempt.events, record))
    for run in index.by_id.values():
        if len(run.records) > 1:
            run.records = tuple(sorted(run.records, key=_began))


def _pairs(
    attempts: list[_Attempt], records: list[Record], taken: set[int]
) -> Iterator[tuple[_Attempt, Record]]:
    """Pair attempts and records that only time tells apart: iterations, trajectories and clears."""
    emitting = [r for r in records if not isinstance(r, Execution) or r.executed or r.marked] or records
    free = [record for record in emitting if id(record) not in taken]
    attempts.sort(key=lambda attempt: attempt.time)
    if len(free) == len(attempts) and all(attempt.started for attempt in attempts):
        # Order alone decides, so a worker's clock may be off.
        yield from zip(attempts, free, strict=True)
        return
    waiting = dict(enumerate(attempts))
    for _, number, record in sorted(_nearby(waiting, free), key=lambda option: option[:2]):
        if number in waiting and id(record) not in taken:
            yield waiting.pop(number), record
    # What is left is a second run for some record, which the ledger rules report.
    for _, number, record in sorted(_nearby(waiting, emitting), key=lambda option: option[:2]):
        if number in waiting:
            yield waiting.pop(number), record


def _nearby(attempts: dict[int, _Attempt], records: list[Record]) -> Iterator[tuple[float, int, Record]]:
    """For each attempt, the records around its time that could be its own, with tchild distance."""
    starts = [_began(record) for record in records]
    for number, attempt in attempts.items():
        at = bisect(starts, attempt.time)
        around = records[max(0, at - 2) : at + 2]
        distances = [max(_began(r) - attempt.time, attempt.time - (r.end or _began(r)), 0) for r in around]
        for distance, record in zip(distances, around, strict=True):
            # An event dated inside one execution is not a neighbour's, even if that one has no run.
            if distance == 0 or min(distances) > 0 or not attempt.started:
                yield distance, number, record


def _began(record: Record) -> float:
    return record.start or record.end or 0.0


def _apply_record(run: RunSummary, record: Record) -> None:
    task = None
    if isinstance(record, Execution):
        task, run.position = record.task_id, position_of(record)
    job = run.job._replace(
        dag=record.dag_id, dag_run_id=record.dag_run_id, task=task, clear_number=record.clear_number
    )
    if job != run.job:
        run.job = job


def _inherit(index: RunIndex) -> None:
    """A run that a task began, such as a query or a Spark job, belongs where that task does."""
    settled: set[str] = set()
    for run in index.by_id.values():
        chain: list[RunSummary] = []
        ancestor: RunSummary | None = run
        while ancestor and ancestor.job.kind == "other" and ancestor.run_id not in settled:
            settled.add(ancestor.run_id)
            chain.append(ancestor)
            ancestor = index.named(ancestor.parent) or index.named(ancestor.root)
        if ancestor and ancestor.job.dag:
            for child in chain:
                child.scenario = ancestor.scenario
                child.job = child.job._replace(dag=ancestor.job.dag, dag_run_id=ancestor.job.dag_run_id)
