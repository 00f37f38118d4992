"""Recognize the cases in which Airflow departs from the plain START-then-end cycle."""

from __future__ import annotations

import math
from operator import attrgetter

from lineproof.captures.index import stage_of_failure
from lineproof.captures.summary import EventSummary, RunSummary
from lineproof.model.upstream import RESUMES_WITH_START
from lineproof.rules.evidence import Evidence


def resumes_with_start(evidence: Evidence) -> bool:
    return not evidence.versions.precede(RESUMES_WITH_START)


def starts_allowed(run: RunSummary, evidence: Evidence) -> float:
    """A task that defers sends START again each time it resumes."""
    if run.job.kind != "task" or not resumes_with_start(evidence):
        return 1
    if run.execution:
        return 1 + run.execution.deferrals
    declared = run.job.name in evidence.deferred_jobs
    return math.inf if declared or any(event.job.deferrable for event in run.events) else 1


def extra_ends(run: RunSummary, ends: list[EventSummary], evidence: Evidence) -> list[EventSummary]:
    """Setting a task's state by hand sends another terminal event. These are not explained by that."""
    if execution := run.execution:
        overrides = len(evidence.index.overrides.get(id(execution), ()))
        return ends[1 + overrides + (execution.marked and execution.executed) :]
    if run.job.kind == "dag" and dag_run_marked(run, evidence):
        return ends[2:]
    return [event for event in ends[1:] if not (event.by_hand and run.job.detailed)]


def dag_run_marked(run: RunSummary, evidence: Evidence) -> bool:
    record = evidence.dag_run_of(run)
    return bool(record and record.marked)


def cut_off_by_timeout(run: RunSummary, evidence: Evidence) -> bool:
    """When a DAG run times out, the scheduler skips its unfinished tasks and tells no listener."""
    if not (run.execution and run.execution.state == "skipped"):
        return False
    record = evidence.dag_run_of(run)
    return bool(record and record.reason == "timed_out")


def killed_in_last_try(run: RunSummary, evidence: Evidence) -> bool:
    """The scheduler reports a killed task only when it retries it, or when the worker died too."""
    killed = run.execution
    if not (killed and killed.killed == "task" and evidence.ledger):
        return False
    same = attrgetter("dag_id", "dag_run_id", "task_id", "map_index", "iteration", "clear_number")
    return not any(
        same(e) == same(killed) and e.try_number > killed.try_number for e in evidence.ledger.executions
    )


def ended_from_outside(run: RunSummary) -> bool:
    """A person or the scheduler can end a task that no worker began."""
    execution = run.execution
    if execution and execution.executed and not execution.marked and execution.state != "failed":
        return False
    return bool(execution and not execution.executed) or all(event.by_hand for event in run.events)


def failed_while(run: RunSummary, evidence: Evidence) -> str | None:
    """A task whose templates do not render fails before it sends START."""
    log = run.execution.log if run.execution else None
    return evidence.index.failed_while.get(run.run_id) or stage_of_failure(log or "")


def skipped_itself(run: RunSummary, evidence: Evidence) -> bool:
    """Whether a task that began was then skipped, by the ledger or else by its DAG run's last event."""
    if run.job.kind != "task":
        return False
    if run.execution:
        return run.execution.state == "skipped"
    dag = evidence.index.named(run.parent)
    return dag is not None and run.job.task in evidence.index.skipped.get(dag.run_id, ())
