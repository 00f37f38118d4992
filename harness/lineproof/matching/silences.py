"""Jobs that should emit nothing. Silence alone proves nothing: the ledger must show what the task did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from lineproof.expected.document import suggestion
from lineproof.expected.model import Silence
from lineproof.matching.context import MatchContext, label
from lineproof.model.findings import Finding
from lineproof.model.ledger import Execution


def check(context: MatchContext) -> Iterator[Finding]:
    if not context.file.silences:
        return
    passes = [
        r
        for r in (context.ledger.dag_runs if context.ledger else ())
        if context.scenario in (None, r.scenario)
    ]
    ours = {(record.dag_id, record.dag_run_id) for record in passes}
    executions: dict[str, dict[str, list[Execution]]] = defaultdict(lambda: defaultdict(list))
    for execution in context.ledger.executions if context.ledger else ():
        if context.scenario is None or (execution.dag_id, execution.dag_run_id) in ours:
            executions[execution.dag_id][execution.task_id].append(execution)
    for silence in context.file.silences:
        subject, name = silence.subject, label(silence.subject, silence.coordinates)
        noisy = [
            run for run in context.by_job.get(subject.job, ()) if context.selects(silence.coordinates, run)
        ]
        for run in noisy:
            message = f"it has events, and should have none: {silence.reason}"
            actual = ", ".join(event.type or "an event" for event in run.events)
            yield context.finding(
                "unexpected-run", message, run, expected="no events", actual=actual, location=silence.location
            )
        if noisy or subject.dag is None:
            continue
        if context.ledger is None:
            did = "really ran" if silence.executes else "never ran"
            message = f"{name} has no events, but only a ledger can show that it {did}"
            context.needs_ledger(message, silence.location, job=subject.job)
            continue
        if subject.task:
            wrong = _contradiction(silence, subject.task, executions[subject.dag])
        else:
            ran = any(record.dag_id == subject.dag for record in passes)
            wrong = None if ran else ("this DAG never ran, so its silence proves nothing", None)
        if wrong:
            message, hint = wrong
            place = silence.location
            yield context.finding(
                "execution-mismatch", message, job=subject.job, run=name, location=place, hint=hint
            )


def _contradiction(
    silence: Silence, task: str, tasks: dict[str, list[Execution]]
) -> tuple[str, str | None] | None:
    if task not in tasks:
        return "Airflow recorded no such task", suggestion(task, tasks) if tasks else None
    wanted = silence.coordinates.items()
    selected: Sequence[Execution] = [e for e in tasks[task] if all(getattr(e, key) == v for key, v in wanted)]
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
