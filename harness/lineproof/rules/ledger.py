"""Each execution that Airflow recorded has one run, with its outcome, and each run has an execution."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from lineproof.captures.join import Record, apart, job_name, position_of
from lineproof.captures.summary import Position, RunSummary
from lineproof.model.findings import Finding
from lineproof.model.ledger import Execution
from lineproof.model.runs import TERMINAL, describe
from lineproof.rules.allowances import cut_off_by_timeout
from lineproof.rules.evidence import CLOCK_TOLERANCE, Evidence, about, span
from lineproof.rules.upstream import known_bug

_ENDINGS = {"success": "COMPLETE", "skipped": "COMPLETE", "failed": "FAIL", "up_for_retry": "FAIL"}


def check(evidence: Evidence) -> Iterator[Finding]:
    ledger = evidence.ledger
    if ledger is None:
        return
    runs_of: dict[int, list[RunSummary]] = defaultdict(list)
    for run in (part for shared in evidence.runs for part in apart(evidence.index, shared)):
        for record in run.records:
            runs_of[id(record)].append(run)
        if not run.records and run.job.kind != "other":
            what = "DAG run" if run.job.kind == "dag" else "execution"
            where = f" in DAG run {run.job.dag_run_id}" if run.job.dag_run_id and what != "DAG run" else ""
            yield about(run, "run-without-execution", f"Airflow recorded no such {what}{where}")
    scenarios = {(r.dag_id, r.dag_run_id): r.scenario for r in ledger.dag_runs}
    records: list[Record] = [*ledger.dag_runs, *ledger.executions]
    overriding = {id(record) for later in evidence.index.overrides.values() for record in later}
    for record in records:
        if id(record) in overriding:
            continue
        runs = runs_of.get(id(record), [])
        scenario = scenarios.get((record.dag_id, record.dag_run_id))
        if not runs:
            if _must_emit(record) and (scenario not in evidence.aborted or record.state in _ENDINGS):
                yield _no_run(record, scenario, evidence)
        elif record.silenced:
            yield about(runs[0], "silenced-run", f"it emitted events, but is meant not to: {record.silenced}")
        elif len(runs) > 1:
            yield _split(record, runs)
        elif len(runs[0].records) == 1:
            yield from _coordinates(runs[0], record)
            # A task that a timeout skipped runs on, and ends as and when it would have.
            if not cut_off_by_timeout(runs[0], evidence):
                yield from _outcome(runs[0], record, evidence)
                yield from _times(runs[0], record)


def label_of(record: Record) -> str:
    """A DAG run or an execution in a user's words."""
    return describe(job_name(record), *(position_of(record) if isinstance(record, Execution) else Position()))


def from_another_run(evidence: Evidence) -> Finding | None:
    """One finding in place of many, if the ledger fits none of Airflow's runs in the capture."""
    runs = [run for run in evidence.runs if run.job.kind != "other"]
    if not (evidence.ledger and evidence.ledger.dag_runs and runs):
        return None
    joined = [run for run in runs if run.records]
    if not joined:
        told = {(run.job.dag, run.job.dag_run_id) for run in runs}
        if any((record.dag_id, record.dag_run_id) in told for record in evidence.ledger.dag_runs):
            return None
        recorded, job = evidence.ledger.dag_runs[0], runs[0].job
        problem = f"it records {recorded.dag_run_id!r} of {recorded.dag_id!r}"
        problem += f", and the events are of {job.dag_run_id or 'a run'!r} of {job.dag or job.name!r}"
    elif len(joined) > 1 and all(any(_times(run, run.records[0])) for run in joined):
        problem = "every run is dated at another time than it records"
    else:
        return None
    hint = "Put the ledger that was saved with these events beside them, or remove this one."
    return Finding("wrong-ledger", f"the ledger is from another run: {problem}", hint=hint)


def _must_emit(record: Record) -> bool:
    if record.silenced:
        return False
    if not isinstance(record, Execution) or record.executed:
        return True
    return record.marked and record.state in ("success", "failed")


def _no_run(record: Record, scenario: str | None, evidence: Evidence) -> Finding:
    what = "execution" if isinstance(record, Execution) else "DAG run"
    message, bug = f"Airflow recorded this {what} as {record.state}, but it emitted no events", None
    if isinstance(record, Execution) and not record.executed:
        message = f"its state was set to {record.state} by hand, but no event says so"
        bug = "task-mark-not-reported"
    elif record.state == "skipped":
        bug = "skip-before-start"
    finding = Finding(
        "execution-without-run", message, scenario=scenario, job=job_name(record), run=label_of(record)
    )
    return known_bug(finding, evidence, bug)


def _split(record: Record, runs: list[RunSummary]) -> Finding:
    what = "execution" if isinstance(record, Execution) else "DAG run"
    parts = [f"{' and '.join(str(event.type) for event in t.events[:3])} under {t.run_id}" for t in runs[:4]]
    message = f"one {what} has {len(runs):,} runIds: {'; '.join(parts)}"
    return about(runs[1], "runid-split", message)


def _outcome(run: RunSummary, record: Record, evidence: Evidence) -> Iterator[Finding]:
    if isinstance(record, Execution) and not record.executed:
        # Only a person, or the scheduler when it fails a task, ends a task that no worker began.
        first = run.events[0].type
        if first == "START" or not (record.marked or record.state in ("failed", "up_for_retry")):
            message = f"it sent {first}, but Airflow recorded that it never ran ({record.state})"
            yield about(run, "run-without-execution", message)
            return
    ends = [event for event in run.events if event.type in TERMINAL]
    overrides = evidence.index.overrides.get(id(record), [])
    if ends and len(ends) <= len(overrides):
        yield from (_no_run(o, run.scenario, evidence) for o in overrides[len(ends) - 1 :] if _must_emit(o))
    # A task that is marked while it runs may send its own end first.
    verdicts = ends[-1 - len(overrides) :]
    states: list[Record] = [record, *overrides]
    for end, state in zip(verdicts, (recorded.state for recorded in states), strict=False):
        if (ending := _ENDINGS.get(state)) and end.type != ending:
            message = f"Airflow recorded {state}, but the run ends in {end.type}"
            yield about(
                run, "wrong-outcome", message, end, path="eventType", expected=ending, actual=end.type
            )


def _coordinates(run: RunSummary, record: Record) -> Iterator[Finding]:
    """The join has matched the try and the map index. It matched the loop's coordinates by time alone."""
    if not isinstance(record, Execution):
        return
    for event in run.events:
        for name, key in (("iteration", "index"), ("trajectory", "trajectory")):
            told, recorded = getattr(event.position, name), getattr(record, name)
            if told is not None and recorded is not None and told != recorded:
                path = f"run.facets.airflow.taskInstance.loop.{key}"
                message = f"Airflow recorded {name} {recorded}, but the event says {told}"
                yield about(
                    run,
                    "wrong-iteration",
                    message,
                    event,
                    path=path,
                    expected=str(recorded),
                    actual=str(told),
                )


def _times(run: RunSummary, record: Record) -> Iterator[Finding]:
    if isinstance(record, Execution) and record.marked:
        return
    # A try that gave up its worker may keep the start of its last resumption only.
    resumed = isinstance(record, Execution) and (record.deferrals or record.reschedules)
    first_end = next((event for event in run.events if event.type in TERMINAL), None)
    for event in run.events:
        recorded, verb = (record.start, "began") if event.type == "START" else (record.end, "ended")
        if event.time is None or recorded is None or (event.type != "START" and event is not first_end):
            continue
        if abs(gap := event.time - recorded) > CLOCK_TOLERANCE and not (resumed and event.type == "START"):
            when = f"{span(abs(gap))} {'after' if gap > 0 else 'before'}"
            message = f"{event.type} is dated {when} Airflow recorded that it {verb}"
            yield about(run, "wrong-time", message, event, path="eventTime")
