"""What Airflow really does that the specification does not foresee. Each allowance is narrow."""

from __future__ import annotations

import math

from lineproof.captures.index import stage_of_failure
from lineproof.captures.summary import EventSummary, RunSummary
from lineproof.rules.evidence import Evidence

# The first releases to tell a listener, and so to emit an event, when a task skips itself.
_AIRFLOW_REPORTS_SKIPS = (3, 1, 8)
_PROVIDER_REPORTS_SKIPS = (2, 10)
# Until this release the provider's listener kept silent for a task that resumes.
_PROVIDER_REPEATS_START = (2, 1)


def resumes_with_start(evidence: Evidence) -> bool:
    return not () < evidence.provider < _PROVIDER_REPEATS_START


def starts_allowed(trace: RunSummary, evidence: Evidence) -> float:
    """A task that defers sends START again each time it resumes."""
    if trace.job.kind != "task" or not resumes_with_start(evidence):
        return 1
    if trace.execution and trace.execution.deferrals:
        return 1 + trace.execution.deferrals
    declared = trace.job.name in evidence.deferred_jobs
    return math.inf if declared or any(mark.job.deferrable for mark in trace.events) else 1


def extra_ends(trace: RunSummary, ends: list[EventSummary], evidence: Evidence) -> list[EventSummary]:
    """Setting a task's state by hand sends another terminal event. These are not explained by that."""
    if execution := trace.execution:
        overrides = len(evidence.traces.overrides.get(id(execution), ()))
        return ends[1 + overrides + (execution.marked and execution.executed) :]
    return [mark for mark in ends[1:] if not (mark.by_hand and trace.job.detailed)]


def cut_off_by_timeout(trace: RunSummary, evidence: Evidence) -> bool:
    """When a DAG run times out, the scheduler skips its unfinished tasks and tells no listener."""
    execution = trace.execution
    return bool(
        execution
        and execution.state == "skipped"
        and (execution.dag_id, execution.dag_run_id, execution.clear_number) in evidence.timed_out
    )


def ended_from_outside(trace: RunSummary) -> bool:
    """A person or the scheduler can end a task that no worker began."""
    execution = trace.execution
    if execution and execution.executed and not execution.marked and execution.state != "failed":
        return False
    return bool(execution and not execution.executed) or all(mark.by_hand for mark in trace.events)


def failed_while(trace: RunSummary, evidence: Evidence) -> str | None:
    """A task whose templates do not render fails before it sends START."""
    log = trace.execution.log if trace.execution else None
    return evidence.traces.failed_while.get(trace.run_id) or stage_of_failure(log or "")


def skipped_itself_unheard(trace: RunSummary, evidence: Evidence) -> bool:
    """On older releases, nothing tells the provider that a running task skipped itself."""
    unheard = (
        () < evidence.airflow < _AIRFLOW_REPORTS_SKIPS or () < evidence.provider < _PROVIDER_REPORTS_SKIPS
    )
    if not unheard or trace.job.kind != "task":
        return False
    if trace.execution:
        return trace.execution.state == "skipped"
    dag = evidence.traces.named(trace.parent)
    return dag is not None and trace.job.task in evidence.traces.skipped.get(dag.run_id, ())
