"""Each run starts once and ends once, in that order, as one job."""

from __future__ import annotations

import json
from collections.abc import Iterator

from lineproof.captures.join import apart, job_name, position_of
from lineproof.captures.summary import EventSummary, Position, RunSummary, subject
from lineproof.model.findings import Finding
from lineproof.model.ledger import Execution
from lineproof.model.runs import TERMINAL, describe
from lineproof.model.upstream import TASK_LOOPS
from lineproof.rules import allowances
from lineproof.rules.evidence import Evidence, about, span
from lineproof.rules.upstream import known_bug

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
    for run in evidence.runs:
        reused = _reused(run, evidence)
        if reused is None:
            yield from _check_run(run, evidence)
            continue
        yield reused
        # Its events are several runs' events, which can be checked only if the ledger tells them apart.
        parts = apart(evidence.index, run)
        for part in parts if len(parts) > 1 else ():
            yield from _check_run(part, evidence)


def _check_run(run: RunSummary, evidence: Evidence) -> Iterator[Finding]:
    events, duplicates = _deduplicated(run, evidence)
    yield from duplicates
    starts = [event for event in events if event.type == "START"]
    ends = [event for event in events if event.type in TERMINAL]
    yield from _one_start(run, starts, ends, evidence)
    yield from _one_end(run, ends, evidence)
    yield from _time_order(run, events, starts, ends)
    yield from _one_subject(run, events)


def executions_of(run: RunSummary) -> list[tuple[str, str | None, Position]]:
    """The job, DAG run and coordinates of each execution that used this runId."""
    if len(run.records) > 1:
        return [
            (job_name(r), r.dag_run_id, position_of(r) if isinstance(r, Execution) else Position())
            for r in run.records
        ]
    attempts = run.attempts()
    if len(attempts) > 1:
        subjects = [subject(events) for events in attempts]
        # A START that names another job and never ends is a changed name, not another execution.
        ended = sum(any(event.type in TERMINAL for event in events) for events in attempts)
        if ended > 1 or len({job.name for job, _ in subjects}) == 1:
            return [(job.name, job.dag_run_id, position) for job, position in subjects]
    return [(run.job.name, run.job.dag_run_id, run.position)]


def _reused(run: RunSummary, evidence: Evidence) -> Finding | None:
    if len(run.events) < 3 and len(run.records) < 2 and run.events[0].type != run.events[-1].type:
        return None
    executions = executions_of(run)
    if len(executions) < 2:
        return None
    names, dag_runs, positions = zip(*executions, strict=True)
    differing = [field for field in Position._fields if len({getattr(p, field) for p in positions}) > 1]
    one_job = len(set(names)) == 1
    labels = [
        describe("" if one_job else name, *position).removeprefix(", ") for name, _, position in executions
    ]
    which = "; ".join(labels[:_LISTED]) + (f"; and {len(labels) - _LISTED:,} more" * (len(labels) > _LISTED))
    count = f"{len(executions):,} {'executions' if run.job.kind == 'task' else 'runs'} have this one"
    if not one_job:
        message = f"different jobs share runIds: {count} ({which})"
    elif len(set(dag_runs) - {None}) > 1:
        message = f"different DAG runs share runIds: {count}"
    elif differing:
        message = f"{' and '.join(_PLURALS[field] for field in differing)} share runIds: {count} ({which})"
    elif run.job.kind == "task" and evidence.versions.reach(TASK_LOOPS) and not run.records:
        differing = ["iteration"]
        message = f"iterations share runIds: {count}, each with the same try and map index, as in a task loop"
    else:
        message = f"the runId is used again after its run ended: {count}"
    again = [event for event in run.events if event.type == "START"][1:]
    hint = "A consumer merges them into one run. The producer must give each its own runId."
    finding = about(run, "runid-reused", message, again[0] if again else None, hint=hint)
    causes = {"iteration": "loop-shares-run-id", "map_index": "mapped-shares-run-id"}
    return known_bug(finding, evidence, *(causes.get(field) for field in differing if one_job))


def _deduplicated(run: RunSummary, evidence: Evidence) -> tuple[list[EventSummary], list[Finding]]:
    first: dict[object, EventSummary] = {}
    findings = []
    for event in run.events:
        original = first.setdefault((event.time, event.type, event.digest), event)
        if original is not event and not _is_resumption(run, event, evidence):
            message = (
                f"the same {event.type or 'untyped'} event was delivered twice, first at {original.location}"
            )
            findings.append(about(run, "duplicate-event", message, event))
    return list(first.values()), findings


def _is_resumption(run: RunSummary, event: EventSummary, evidence: Evidence) -> bool:
    """A resumed task can repeat its START exactly, but only a ledger can show that it resumed."""
    if event.type != "START" or not run.execution or not run.execution.deferrals:
        return False
    return sum(m.type == "START" for m in run.events) <= allowances.starts_allowed(run, evidence)


def _one_start(
    run: RunSummary, starts: list[EventSummary], ends: list[EventSummary], evidence: Evidence
) -> Iterator[Finding]:
    if len(starts) > 1 and len(starts) > (allowed := allowances.starts_allowed(run, evidence)):
        message, hint = f"START was sent {len(starts):,} times for one run", None
        if allowed > 1:
            message += f", and Airflow recorded {allowed - 1:.0f} deferral{'s' * (allowed > 2)}"
        elif run.job.kind == "task" and allowances.resumes_with_start(evidence) and not run.execution:
            message += ", and nothing shows that the task deferred"
            hint = (
                "A task that defers sends START again when it resumes. If this one defers, "
                f"waive it: --waive repeated-start {run.job.name} 'the task defers'"
            )
        elif run.execution and not run.execution.reschedules:
            message += ", and Airflow recorded no deferral" * (not run.execution.deferrals)
        elif run.job.kind == "task":
            hint = "A sensor in reschedule mode must send START on its first poke only."
        finding = about(run, "repeated-start", message, starts[1], hint=hint)
        yield known_bug(finding, evidence, "start-on-each-poke" if run.job.kind == "task" else None)
    if (
        starts
        or _is_continuous(run)
        or (run.job.kind == "task" and ends and allowances.ended_from_outside(run))
    ):
        return
    what = "the DAG run" if run.job.kind == "dag" else "the run"
    types = dict.fromkeys(event.type or "untyped" for event in run.events)
    message = f"{what} has no START event, only {', '.join(types)}"
    if run.job.kind == "task" and run.events[0].type == "FAIL":
        stage = allowances.failed_while(run, evidence)
        if stage == "rendering":
            return
        if stage == "preparing":
            yield known_bug(about(run, "missing-start", message), evidence, "failure-before-start")
            return
        if stage is None and not run.execution:
            hint = "That is right if one of its templates failed to render, which the event does not show."
            yield about(run, "missing-start", message, severity="warning", hint=hint)
            return
    bug = "dag-start-missing" if run.job.kind == "dag" else None
    yield known_bug(about(run, "missing-start", message), evidence, bug)


def _is_continuous(run: RunSummary) -> bool:
    """A STREAMING or SERVICE job may start before the capture and go on after it. No Airflow run does."""
    return run.job.kind == "other" and any(event.job.continuous for event in run.events)


def _possible_bugs(run: RunSummary, evidence: Evidence) -> Iterator[str]:
    """The upstream bugs that would leave this run without an end."""
    if allowances.dag_run_marked(run, evidence):
        if run.job.kind == "dag":
            yield "dag-mark-not-reported"
        elif run.execution and run.execution.marked:
            yield "dag-mark-leaves-tasks"
    if allowances.cut_off_by_timeout(run, evidence):
        yield "timeout-leaves-tasks"
    if allowances.killed_in_last_try(run, evidence):
        yield "kill-not-reported"
    if allowances.skipped_itself(run, evidence):
        yield "skip-not-reported"
    record = evidence.dag_run_of(run)
    if run.job.kind == "dag" and (record is None or record.reason == "timed_out"):
        yield "timeout-not-reported"


def _one_end(run: RunSummary, ends: list[EventSummary], evidence: Evidence) -> Iterator[Finding]:
    if not ends:
        if run.scenario not in evidence.aborted and not _is_continuous(run):
            what = "the DAG run" if run.job.kind == "dag" else "the run"
            message = f"{what} never ends: it has no COMPLETE, FAIL or ABORT event"
            if run.records:
                reason = getattr(run.records[0], "reason", None)
                message += f", though Airflow recorded {run.records[0].state}"
                message += f" ({reason.replace('_', ' ')})" if reason else ""
            yield known_bug(about(run, "missing-end", message), evidence, *_possible_bugs(run, evidence))
    elif len(ends) > 1 and (extra := allowances.extra_ends(run, ends, evidence)):
        types = ", ".join(str(event.type) for event in ends[:_LISTED]) + ", ..." * (len(ends) > _LISTED)
        yield about(run, "repeated-end", f"the run has {len(ends):,} terminal events: {types}", extra[0])


def _time_order(
    run: RunSummary, events: list[EventSummary], starts: list[EventSummary], ends: list[EventSummary]
) -> Iterator[Finding]:
    began = starts[0].time if starts else None
    ended = ends[-1].time if ends else None
    for event in events:
        if event.time is None:
            continue
        if began is not None and event.time < began:
            if event.type == "OTHER":  # the specification allows it, as for a run that waits for resources
                continue
            message = f"{event.type or 'an event'} is dated {span(began - event.time)} before START"
            yield about(run, "time-order", message, event, path="eventTime")
        elif ended is not None and event.time > ended and (began is None or began <= ended):
            message = f"{event.type or 'an event'} is dated {span(event.time - ended)} after {ends[-1].type}"
            if event.type in ("START", "RUNNING"):
                yield about(run, "time-order", message, event, path="eventTime")
            else:
                yield about(run, "event-after-end", message, event, path="eventTime", severity="warning")


def _one_subject(run: RunSummary, events: list[EventSummary]) -> Iterator[Finding]:
    first = events[0]
    detailed = next((event for event in events if event.job.detailed), first)
    for event in events:
        if event.job is first.job and event.position is first.position:
            continue
        changes: list[tuple[str, EventSummary, str, object, object]] = [
            ("job-changed", first, "job.name", first.job.name, event.job.name),
            ("job-changed", first, "job.namespace", first.job.namespace, event.job.namespace),
        ]
        if event.job.detailed and event.job.name == detailed.job.name:
            facet = "run.facets.airflow" if event.job.kind == "task" else "run.facets.airflowDagRun"
            paths = [f"{facet}.dagRun.run_id", *(f"{_TASK_INSTANCE}.{p}" for p in _COORDINATE_PATHS)]
            before, after = ((m.job.dag_run_id, *m.position) for m in (detailed, event))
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
                    f"{event.type or 'an event'} names another {what} than {earlier.type} of the same run"
                )
                yield about(run, rule, message, event, path=path, expected=_shown(old), actual=_shown(new))


def _shown(value: object) -> str:
    return "absent" if value is None else json.dumps(value, ensure_ascii=False)
