"""How each scenario went, apart from its events: whether it hung or failed, and what the provider logged."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from lineproof.model.findings import Finding, Location
from lineproof.model.ledger import ENDED, Execution, Ledger, LogRecord, ScenarioRecord
from lineproof.rules.ledger import label_of

_WARNING_LEVELS = frozenset({"WARNING", "ERROR", "CRITICAL"})
_LOGS_SHOWN = 3
_STUB = "replace what it executes with a stub in its expected file: stubs: [{{task: {task}}}]"
_UNREACHABLE = re.compile(
    r"Connection(Refused|Reset)?Error|Connect(ion)?Timeout|EndpointConnectionError|NoCredentialsError|gaierror"
    r"|(?i:connection refused|could not (connect|translate host)|name or service not known|timed out)"
    r"|Timeout(Error)?\b|AirflowNotFoundException: The conn_id"
)
# These report a setting, and an optional package that older clients look for. Neither is a fault.
_NOTICES = ("OpenLineage debug_mode is enabled", "ImportError occurred when trying to import numpy")


def ended_as_expected(
    scenario: ScenarioRecord, ledger: Ledger, expected: str, location: Location | None
) -> Iterator[Finding]:
    """``ledger`` holds this scenario's records only. ``expected`` is the state it should end in."""
    if scenario.aborted:
        cause, _, rest = scenario.aborted.partition("\n")
        unfinished = [execution for execution in ledger.executions if execution.state not in ENDED]
        yield Finding(
            "scenario-aborted",
            f"the scenario was cut short: {cause}",
            scenario=scenario.name,
            job=scenario.dag_id,
            detail=rest or _logs(unfinished or ledger.executions),
            hint=_waiting_hint(unfinished),
        )
    own = (scenario.dag_id, scenario.dag_run_id)
    passes = [run for run in ledger.dag_runs if (run.dag_id, run.dag_run_id) == own]
    last = max(passes, key=lambda run: run.clear_number, default=None)
    actual = last.state if last else "never started"
    # A DAG run that ended all the same is still checked, or a waiver of the above would hide its state.
    if scenario.aborted and actual not in ENDED:
        return
    if actual == expected:
        if not any((execution.dag_id, execution.dag_run_id) == own for execution in ledger.executions):
            yield Finding(
                "no-task-ran",
                "the DAG run has no task instances, so no task was tested",
                scenario=scenario.name,
                job=scenario.dag_id,
                hint="Its logical date may be outside the DAG's start_date and end_date. "
                "Set `dag_run: {logical_date: DATE}` in its expected file.",
            )
        return
    failed = _failed_last_tries(ledger.executions) if actual == "failed" else []
    message = (
        f"the DAG run ended as {actual}, not {expected}" if last else "Airflow recorded no run of the DAG"
    )
    if last and last.reason:
        message += f": it {last.reason.replace('_', ' ')}"
    elif failed:
        message += f": {'; '.join(map(label_of, failed[:_LOGS_SHOWN]))} failed"
        message += f", and {len(failed) - _LOGS_SHOWN:,} more" * (len(failed) > _LOGS_SHOWN)
    yield Finding(
        "dag-state",
        message,
        scenario=scenario.name,
        job=scenario.dag_id,
        expected=expected,
        actual=actual,
        location=location,
        detail=_logs(failed),
        hint=_failure_hint(failed) if actual == "failed" else None,
    )


def _waiting_hint(unfinished: Sequence[Execution]) -> str | None:
    waiting = next((execution for execution in unfinished if execution.executed), None)
    if waiting is None:
        return None
    return (
        "If it only needs longer, raise `timeout` in its expected file or in [tool.lineproof]. "
        f"If it waits for something that is not there, {_STUB.format(task=waiting.task_id)}"
    )


def _failure_hint(failed: Sequence[Execution]) -> str:
    for execution in failed:
        if not execution.stubbed and _UNREACHABLE.search(execution.log or ""):
            return f"If the task needs a service that is out of reach, {_STUB.format(task=execution.task_id)}"
    return "If it is meant to fail, write `state: failed` in its expected file."


def refused_events(scenario: ScenarioRecord) -> Iterator[Finding]:
    for reason in scenario.refused:
        message = f"an event was sent, but could not be captured: {reason}"
        yield Finding("event-refused", message, scenario=scenario.name, job=scenario.dag_id)


def _failed_last_tries(executions: Sequence[Execution]) -> list[Execution]:
    last: dict[object, Execution] = {}
    for e in sorted(executions, key=lambda e: (e.clear_number, e.try_number)):
        last[e.dag_id, e.dag_run_id, e.task_id, e.iteration, e.map_index] = e
    return [execution for execution in last.values() if execution.state == "failed"]


def _logs(executions: Sequence[Execution]) -> str | None:
    logs = [f"log of {label_of(e)}:\n{e.log.rstrip()}" for e in executions if e.log]
    return "\n\n".join(logs[:_LOGS_SHOWN]) or None


def provider_warnings(scenario: ScenarioRecord, unexpected: Iterable[LogRecord]) -> Iterator[Finding]:
    """The provider swallows its own exceptions, so a warning is often the only sign of lost lineage."""
    warnings = (r for r in unexpected if r.level in _WARNING_LEVELS and not r.message.startswith(_NOTICES))
    for record, times in Counter(warnings).items():
        headline, _, rest = record.message.strip().partition("\n")
        dag = record.dag_id or scenario.dag_id
        job = f"{dag}.{record.task_id}" if record.task_id else dag
        repeats = f" {times:,} times" if times > 1 else ""
        yield Finding(
            "provider-warning",
            f"{record.logger} logged {record.level}{repeats}: {headline.strip()}",
            scenario=scenario.name,
            job=job,
            detail="\n".join(filter(None, [rest, record.exception])) or None,
            hint="If the scenario is meant to cause this, expect it under `logs` in its expected file.",
        )
