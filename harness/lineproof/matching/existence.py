"""A check that no events satisfy proves nothing unless the task that it names exists."""

from __future__ import annotations

from collections.abc import Iterator

from lineproof.expected.document import suggestion
from lineproof.expected.model import Subject
from lineproof.matching.context import MatchContext
from lineproof.model.findings import Finding, Location


def check(context: MatchContext, subject: Subject, location: Location) -> Iterator[Finding]:
    """An error if the job cannot exist, and an unchecked finding if the capture cannot tell."""
    if context.by_job.get(subject.job):
        return
    tasks, job = context.tasks, subject.job
    dag = subject.dag or max((dag for dag in tasks if job.startswith(f"{dag}.")), key=len, default=None)
    if dag is None or (job == dag and (dag in tasks or dag == context.file.dag)):
        return
    if dag in tasks:
        task = job.removeprefix(f"{dag}.")
        # A job that a task starts, such as a query, is named after that task.
        if not any(f"{task}.".startswith(f"{known}.") for known in tasks[dag]):
            yield context.finding(
                "no-such-task",
                f"the DAG has no task {task!r}, so this check cannot fail",
                job=job,
                location=location,
                hint=suggestion(task, tasks[dag]) if tasks[dag] else None,
            )
    elif context.project_jobs is None:
        yield context.needs_ledger(f"the capture does not show that {job} exists", location, job=job)
    elif job not in context.project_jobs:
        what = "task" if dag in context.project_jobs else "DAG"
        message = f"the project has no such {what}, so this check cannot fail"
        hint = suggestion(job, context.project_jobs)
        yield context.finding("no-such-task", message, job=job, location=location, hint=hint)
