"""Each execution that Airflow recorded has one run, with its outcome, and each run has an execution."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from lineproof.captures.join import Record, job_name, position_of
from lineproof.captures.summary import Position, RunSummary
from lineproof.model.findings import Finding
from lineproof.model.ledger import Execution
from lineproof.model.runs import TERMINAL, describe
from lineproof.rules.allowances import cut_off_by_timeout
from lineproof.rules.evidence import CLOCK_TOLERANCE, Evidence, about, span

_ENDINGS = {"success": "COMPLETE", "skipped": "COMPLETE", "failed": "FAIL", "up_for_retry": "FAIL"}
# The first releases in which a state set by hand gives an event.
_AIRFLOW_REPORTS_MARKS = (3, 0)
_PROVIDER_REPORTS_MARKS = (2, 2)


def check(evidence: Evidence) -> Iterator[Finding]:
    ledger = evidence.ledger
    if ledger is None:
        return
    runs_of: dict[int, list[RunSummary]] = defaultdict(list)
    for trace in evidence.runs:
        for record in trace.records:
            runs_of[id(record)].append(trace)
        if not trace.records and trace.job.kind != "other":
            what = "DAG run" if trace.job.kind == "dag" else "execution"
            where = (
                f" in DAG run {trace.job.dag_run_id}" if trace.job.dag_run_id and what != "DAG run" else ""
            )
            yield about(trace, "run-without-execution", f"Airflow recorded no such {what}{where}")
    scenarios = {(run.dag_id, run.dag_run_id): run.scenario for run in ledger.dag_runs}
    records: list[Record] = [*ledger.dag_runs, *ledger.executions]
    overriding = {id(record) for later in evidence.traces.overrides.values() for record in later}
    for record in records:
        if id(record) in overriding:
            continue
        traces = runs_of.get(id(record), [])
        scenario = scenarios.get((record.dag_id, record.dag_run_id))
        if not traces:
            if _must_emit(record, evidence) and (
                scenario not in evidence.aborted or record.state in _ENDINGS
            ):
                yield _vanished(record, scenario)
        elif record.silenced:
            yield about(
                traces[0], "silenced-run", f"it emitted events, but is meant not to: {record.silenced}"
            )
        elif len(traces) > 1:
            yield _split(record, traces)
        elif len(traces[0].records) == 1:
            yield from _coordinates(traces[0], record)
            # A task that a timeout skipped runs on, and ends as and when it would have.
            if not cut_off_by_timeout(traces[0], evidence):
                yield from _outcome(traces[0], record, evidence)
                yield from _times(traces[0], record)


def label_of(record: Record) -> str:
    """A DAG run or an execution in a user's words."""
    return describe(job_name(record), *(position_of(record) if isinstance(record, Execution) else Position()))


def _must_emit(record: Record, evidence: Evidence) -> bool:
    if record.silenced:
        return False
    if not isinstance(record, Execution) or record.executed:
        return True
    heard = evidence.airflow >= _AIRFLOW_REPORTS_MARKS and evidence.provider >= _PROVIDER_REPORTS_MARKS
    return record.marked and record.state in ("success", "failed") and heard


def _vanished(record: Record, scenario: str | None) -> Finding:
    what = "execution" if isinstance(record, Execution) else "DAG run"
    message = f"Airflow recorded this {what} as {record.state}, but it emitted no events"
    if isinstance(record, Execution) and not record.executed:
        message = f"its state was set to {record.state} by hand, but no event says so"
    return Finding(
        "execution-without-run",
        message,
        scenario=scenario,
        job=job_name(record),
        run=label_of(record),
    )


def _split(record: Record, traces: list[RunSummary]) -> Finding:
    what = "execution" if isinstance(record, Execution) else "DAG run"
    parts = [f"{' and '.join(str(mark.type) for mark in t.events[:3])} under {t.run_id}" for t in traces[:4]]
    message = f"one {what} has {len(traces):,} runIds: {'; '.join(parts)}"
    return about(traces[1], "runid-split", message)


def _outcome(trace: RunSummary, record: Record, evidence: Evidence) -> Iterator[Finding]:
    if isinstance(record, Execution) and not record.executed and trace.events[0].type == "START":
        message = f"it sent START, but Airflow recorded that it never ran ({record.state})"
        yield about(trace, "run-without-execution", message)
        return
    ends = [mark for mark in trace.events if mark.type in TERMINAL]
    overrides = evidence.traces.overrides.get(id(record), [])
    if ends and len(ends) <= len(overrides):
        yield from (
            _vanished(o, trace.scenario) for o in overrides[len(ends) - 1 :] if _must_emit(o, evidence)
        )
    # A task that is marked while it runs may send its own end first.
    verdicts = ends[-1 - len(overrides) :]
    states: list[Record] = [record, *overrides]
    for end, state in zip(verdicts, (recorded.state for recorded in states), strict=False):
        if (ending := _ENDINGS.get(state)) and end.type != ending:
            message = f"Airflow recorded {state}, but the run ends in {end.type}"
            yield about(
                trace, "wrong-outcome", message, end, path="eventType", expected=ending, actual=end.type
            )


def _coordinates(trace: RunSummary, record: Record) -> Iterator[Finding]:
    """The join has matched the try and the map index. The loop's coordinates it left to time."""
    if not isinstance(record, Execution):
        return
    for mark in trace.events:
        for name, key in (("iteration", "index"), ("trajectory", "trajectory")):
            told, recorded = getattr(mark.position, name), getattr(record, name)
            if told is not None and recorded is not None and told != recorded:
                path = f"run.facets.airflow.taskInstance.loop.{key}"
                message = f"Airflow recorded {name} {recorded}, but the event says {told}"
                yield about(
                    trace,
                    "wrong-iteration",
                    message,
                    mark,
                    path=path,
                    expected=str(recorded),
                    actual=str(told),
                )


def _times(trace: RunSummary, record: Record) -> Iterator[Finding]:
    if isinstance(record, Execution) and record.marked:
        return
    # A try that gave up its worker may keep the start of its last stint only.
    resumed = isinstance(record, Execution) and (record.deferrals or record.reschedules)
    first_end = next((mark for mark in trace.events if mark.type in TERMINAL), None)
    for mark in trace.events:
        recorded, verb = (record.start, "began") if mark.type == "START" else (record.end, "ended")
        if mark.time is None or recorded is None or (mark.type != "START" and mark is not first_end):
            continue
        if abs(gap := mark.time - recorded) > CLOCK_TOLERANCE and not (resumed and mark.type == "START"):
            when = f"{span(abs(gap))} {'after' if gap > 0 else 'before'}"
            message = f"{mark.type} is dated {when} Airflow recorded that it {verb}"
            yield about(trace, "wrong-time", message, mark, path="eventTime")
