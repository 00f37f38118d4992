"""Jobs that should emit nothing. Silence alone proves nothing: the ledger must show what the task did."""

from __future__ import annotations

from collections.abc import Iterator

from lineproof.expected.document import suggestion
from lineproof.expected.model import Silence
from lineproof.matching import existence
from lineproof.matching.context import MatchContext, label
from lineproof.model.findings import Finding
from lineproof.model.ledger import Execution


def check(context: MatchContext, silence: Silence) -> Iterator[Finding]:
    subject, place = silence.subject, silence.location
    name = label(subject, silence.coordinates)
    emitting = [
        run for run in context.by_job.get(subject.job, ()) if context.selects(silence.coordinates, run)
    ]
    for run in emitting:
        message = f"it has events, and should have none: {silence.reason}"
        actual = ", ".join(event.type or "an event" for event in run.events)
        yield context.finding(
            "unexpected-run", message, run, expected="no events", actual=actual, location=place
        )
    if emitting:
        return
    if subject.dag is None or context.ledger is None:
        errors = [found for found in existence.check(context, subject, place) if found.severity == "error"]
        yield from errors
        if subject.dag and not errors:
            did = "really ran" if silence.executes else "never ran"
            message = f"{name} has no events, but only a ledger can show that it {did}"
            yield context.needs_ledger(message, place, job=subject.job)
        return
    if subject.task:
        wrong = _contradiction(silence, subject.task, context.executions.get(subject.dag, {}))
    else:
        ran = subject.dag in context.executions
        wrong = None if ran else ("this DAG never ran, so its silence proves nothing", None)
    if wrong:
        message, hint = wrong
        yield context.finding(
            "execution-mismatch", message, job=subject.job, run=name, location=place, hint=hint
        )


def _contradiction(
    silence: Silence, task: str, tasks: dict[str, list[Execution]]
) -> tuple[str, str | None] | None:
    """The message and the hint, if the ledger contradicts the entry."""
    if task not in tasks:
        return "Airflow recorded no such task", suggestion(task, tasks) if tasks else None
    wanted = silence.coordinates.items()
    selected = [e for e in tasks[task] if all(getattr(e, key) == v for key, v in wanted)]
    executed = any(execution.executed for execution in selected)
    if silence.executes and not executed:
        states = " and ".join(sorted({execution.state for execution in selected}))
        message = (
            f"the task never ran{f' (it ended {states})' if states else ''}, so its silence proves nothing"
        )
        return message, "If it is not meant to run, write `never_runs` in place of `absent`."
    if executed and not silence.executes:
        return (
            "the task did run, and emitted nothing",
            "If that is right, write `absent` in place of `never_runs`.",
        )
    return None
