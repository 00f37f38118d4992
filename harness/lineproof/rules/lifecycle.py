"""Each run starts once and ends once, in that order, as one job."""

from __future__ import annotations

import json
from collections.abc import Iterator

from lineproof.captures.join import job_name, position_of
from lineproof.captures.summary import EventSummary, Position, RunSummary, subject
from lineproof.model.findings import Finding
from lineproof.model.ledger import Execution
from lineproof.model.runs import TERMINAL, describe
from lineproof.rules import allowances
from lineproof.rules.evidence import Evidence, about, span

_FIRST_WITH_LOOPS = (3, 4)
_LISTED = 6
_TASK_INSTANCE = "run.facets.airflow.taskInstance"
_COORDINATE_PATHS = ("loop.index", "map_index", "try_number", "loop.trajectory")
_PLURALS = {
    "iteration": "iterations",
    "map_index": "map indexes",
    "try_number": "tries",
    "trajectory": "trajectories",
}


def check(evidence: Evidence) -> Iterator[Finding]:
    for trace in evidence.runs:
        if reused := _reused(trace, evidence):
            # Its events are several runs' events, so nothing else about them can be judged.
            yield reused
            continue
        marks, duplicates = _deduplicated(trace, evidence)
        yield from duplicates
        starts = [mark for mark in marks if mark.type == "START"]
        ends = [mark for mark in marks if mark.type in TERMINAL]
        yield from _one_start(trace, starts, ends, evidence)
        yield from _one_end(trace, ends, evidence)
        yield from _time_order(trace, marks, starts, ends)
        yield from _one_subject(trace, marks)


def executions_of(trace: RunSummary) -> list[tuple[str, str | None, Position]]:
    """The job, DAG run and coordinates of each execution that used this runId."""
    if len(trace.records) > 1:
        return [
            (job_name(r), r.dag_run_id, position_of(r) if isinstance(r, Execution) else Position())
            for r in trace.records
        ]
    attempts = trace.attempts()
    if len(attempts) > 1:
        subjects = [subject(marks) for marks in attempts]
        # A START that names another job and never ends is a changed name, not another execution.
        ended = sum(any(mark.type in TERMINAL for mark in marks) for marks in attempts)
        if ended > 1 or len({job.name for job, _ in subjects}) == 1:
            return [(job.name, job.dag_run_id, position) for job, position in subjects]
    return [(trace.job.name, trace.job.dag_run_id, trace.position)]


def _reused(trace: RunSummary, evidence: Evidence) -> Finding | None:
    if len(trace.events) < 3 and len(trace.records) < 2 and trace.events[0].type != trace.events[-1].type:
        return None
    executions = executions_of(trace)
    if len(executions) < 2:
        return None
    names, dag_runs, positions = zip(*executions, strict=True)
    differing = [
        _PLURALS[field] for field in Position._fields if len({getattr(p, field) for p in positions}) > 1
    ]
    one_job = len(set(names)) == 1
    labels = [
        describe("" if one_job else name, *position).removeprefix(", ") for name, _, position in executions
    ]
    which = "; ".join(labels[:_LISTED]) + (f"; and {len(labels) - _LISTED:,} more" * (len(labels) > _LISTED))
    count = f"{len(executions):,} {'executions' if trace.job.kind == 'task' else 'runs'} have this one"
    if not one_job:
        message = f"different jobs share runIds: {count} ({which})"
    elif len(set(dag_runs) - {None}) > 1:
        message = f"different DAG runs share runIds: {count}"
    elif differing:
        message = f"{' and '.join(differing)} share runIds: {count} ({which})"
    elif trace.job.kind == "task" and evidence.airflow >= _FIRST_WITH_LOOPS and not trace.records:
        message = f"iterations share runIds: {count}, each with the same try and map index, as in a task loop"
    else:
        message = f"the runId is used again after its run ended: {count}"
    again = [mark for mark in trace.events if mark.type == "START"][1:]
    hint = "A consumer merges them into one run. The producer must give each its own runId."
    return about(trace, "runid-reused", message, again[0] if again else None, hint=hint)


def _deduplicated(trace: RunSummary, evidence: Evidence) -> tuple[list[EventSummary], list[Finding]]:
    first: dict[object, EventSummary] = {}
    findings = []
    for mark in trace.events:
        original = first.setdefault((mark.time, mark.type, mark.digest), mark)
        if original is not mark and not _is_resumption(trace, mark, evidence):
            message = (
                f"the same {mark.type or 'untyped'} event was delivered twice, first at {original.location}"
            )
            findings.append(about(trace, "duplicate-event", message, mark))
    return list(first.values()), findings


def _is_resumption(trace: RunSummary, mark: EventSummary, evidence: Evidence) -> bool:
    """A resumed task can repeat its START to the letter, but only a ledger can vouch for that."""
    if mark.type != "START" or not trace.execution or not trace.execution.deferrals:
        return False
    return sum(m.type == "START" for m in trace.events) <= allowances.starts_allowed(trace, evidence)


def _one_start(
    trace: RunSummary, starts: list[EventSummary], ends: list[EventSummary], evidence: Evidence
) -> Iterator[Finding]:
    if len(starts) > 1 and len(starts) > (allowed := allowances.starts_allowed(trace, evidence)):
        message, hint = f"START was sent {len(starts):,} times for one run", None
        if allowed > 1:
            message += f", and Airflow recorded {allowed - 1:.0f} deferral{'s' * (allowed > 2)}"
        elif trace.job.kind == "task" and allowances.resumes_with_start(evidence) and not trace.execution:
            message += ", and nothing shows that the task deferred"
            hint = (
                "A task that defers sends START again when it resumes. If this one defers, "
                f"waive it: --waive repeated-start {trace.job.name} 'the task defers'"
            )
        elif trace.job.kind == "task":
            hint = "A sensor in reschedule mode must send START on its first poke only."
        yield about(trace, "repeated-start", message, starts[1], hint=hint)
    if starts or (trace.job.kind == "task" and ends and allowances.ended_from_outside(trace)):
        return
    what = "the DAG run" if trace.job.kind == "dag" else "the run"
    types = dict.fromkeys(mark.type or "untyped" for mark in trace.events)
    message = f"{what} has no START event, only {', '.join(types)}"
    if trace.job.kind == "task" and trace.events[0].type == "FAIL":
        stage = allowances.failed_while(trace, evidence)
        if stage == "rendering":
            return
        if stage is None and not trace.execution:
            hint = "That is right if one of its templates failed to render, which the event does not show."
            yield about(trace, "missing-start", message, severity="warning", hint=hint)
            return
    yield about(trace, "missing-start", message)


def _one_end(trace: RunSummary, ends: list[EventSummary], evidence: Evidence) -> Iterator[Finding]:
    if not ends:
        if trace.scenario not in evidence.aborted and not allowances.skipped_itself_unheard(trace, evidence):
            what = "the DAG run" if trace.job.kind == "dag" else "the run"
            message = f"{what} never ends: it has no COMPLETE, FAIL or ABORT event"
            if trace.records:
                reason = getattr(trace.records[0], "reason", None)
                message += f", though Airflow recorded {trace.records[0].state}"
                message += f" ({reason.replace('_', ' ')})" if reason else ""
            if allowances.cut_off_by_timeout(trace, evidence):
                hint = "Its DAG run timed out, and Airflow then skips tasks without telling the provider."
                yield about(trace, "missing-end", message, severity="warning", hint=hint)
            else:
                yield about(trace, "missing-end", message)
    elif len(ends) > 1 and (extra := allowances.extra_ends(trace, ends, evidence)):
        types = ", ".join(str(mark.type) for mark in ends[:_LISTED]) + ", ..." * (len(ends) > _LISTED)
        yield about(trace, "repeated-end", f"the run has {len(ends):,} terminal events: {types}", extra[0])


def _time_order(
    trace: RunSummary, marks: list[EventSummary], starts: list[EventSummary], ends: list[EventSummary]
) -> Iterator[Finding]:
    began = starts[0].time if starts else None
    ended = ends[-1].time if ends else None
    for mark in marks:
        if mark.time is None:
            continue
        if began is not None and mark.time < began:
            message = f"{mark.type or 'an event'} is dated {span(began - mark.time)} before START"
            yield about(trace, "time-order", message, mark, path="eventTime")
        elif ended is not None and mark.time > ended and (began is None or began <= ended):
            message = f"{mark.type or 'an event'} is dated {span(mark.time - ended)} after {ends[-1].type}"
            if mark.type in ("START", "RUNNING"):
                yield about(trace, "time-order", message, mark, path="eventTime")
            else:
                yield about(trace, "event-after-end", message, mark, path="eventTime", severity="warning")


def _one_subject(trace: RunSummary, marks: list[EventSummary]) -> Iterator[Finding]:
    first = marks[0]
    detailed = next((mark for mark in marks if mark.job.detailed), first)
    for mark in marks:
        if mark.job is first.job and mark.position is first.position:
            continue
        changes: list[tuple[str, EventSummary, str, object, object]] = [
            ("job-changed", first, "job.name", first.job.name, mark.job.name),
            ("job-changed", first, "job.namespace", first.job.namespace, mark.job.namespace),
        ]
        if mark.job.detailed and mark.job.name == detailed.job.name:
            facet = "run.facets.airflow" if mark.job.kind == "task" else "run.facets.airflowDagRun"
            paths = [f"{facet}.dagRun.run_id", *(f"{_TASK_INSTANCE}.{p}" for p in _COORDINATE_PATHS)]
            before, after = ((m.job.dag_run_id, *m.position) for m in (detailed, mark))
            changes += [
                ("execution-changed", detailed, path, old, new)
                for path, old, new in zip(paths, before, after, strict=True)
                # The scheduler, which sends some terminal events, does not know a worker's loop facts.
                if ".loop." not in path or None not in (old, new)
            ]
        for rule, earlier, path, old, new in changes:
            if old != new:
                what = "job" if rule == "job-changed" else "execution"
                message = (
                    f"{mark.type or 'an event'} names another {what} than {earlier.type} of the same run"
                )
                yield about(trace, rule, message, mark, path=path, expected=_shown(old), actual=_shown(new))


def _shown(value: object) -> str:
    return "absent" if value is None else json.dumps(value, ensure_ascii=False)
