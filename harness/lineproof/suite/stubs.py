"""Find the stubs that match no task. A mistyped one would let the task reach the real service."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches

from lineproof.engine.messages import DagFacts, Discovery
from lineproof.engine.task_plugin.stubs import selects
from lineproof.model.findings import Finding
from lineproof.model.ledger import Ledger
from lineproof.model.scenario import Scenario, Stub

#: For each DAG id and task id, the names of the operator's classes.
Tasks = dict[tuple[str, str], Collection[str]]


def reachable(scenario: Scenario, dags: Mapping[str, DagFacts], named: Iterable[str] = ()) -> list[DagFacts]:
    """The DAGs that may run in a scenario. ``named`` are those that its file names."""
    started = (dag for dag, facts in dags.items() if facts.waits_for_assets)
    ids = list(dict.fromkeys([scenario.dag_id, *scenario.setup.before, *named, *started]))
    for dag in ids:
        ids += [target for target in dags[dag].triggers if target not in ids] if dag in dags else []
    return [dags[dag] for dag in ids if dag in dags]


def tasks_of(dags: Iterable[DagFacts], ledger: Ledger | None = None) -> Tasks:
    """The tasks that parsing found, and those that only the scenario's own setup brought about."""
    ran: Tasks = {(e.dag_id, e.task_id): {e.operator or ""} for e in (ledger.executions if ledger else ())}
    return ran | {(dag.dag_id, task): classes for dag in dags for task, classes in dag.tasks.items()}


def reads_setup(scenario: Scenario, dags: Iterable[DagFacts], discovery: Discovery) -> bool:
    """Whether the DAGs' code names one of the setup's variables, and so may have other tasks under it."""
    names = [name.encode() for name in (*scenario.setup.variables, *scenario.setup.env)]
    files = {file for dag in dags for file in (dag.file, *discovery.imports.get(dag.file, ())) if names}
    return any(
        name in text for text in (file.read_bytes() for file in files if file.is_file()) for name in names
    )


def unused(stubs: Iterable[Stub], tasks: Tasks, job: str | None = None) -> Iterator[Finding]:
    """``job`` is the DAG whose file has the stubs, or none for the shared file."""
    taken: set[tuple[str, str]] = set()
    for stub in stubs:
        matched = {key for key, classes in tasks.items() if selects(stub, *key, classes)}
        if not matched - taken:
            what = " and ".join(
                f"{k} {v!r}" for k, v in (("task", stub.task), ("operator", stub.operator)) if v
            )
            problem = "only tasks that an earlier stub replaces" if matched else "no task"
            hint = None if matched else _suggestion(stub, tasks)
            message = f"the stub for {what} matches {problem}"
            yield Finding("unused-stub", message, job=job, location=stub.location, hint=hint)
        taken |= matched


def _suggestion(stub: Stub, tasks: Tasks) -> str:
    close = get_close_matches(stub.task or "", {task for _, task in tasks} - {stub.task}, n=1)
    classes = {name for names in tasks.values() for name in names}
    if stub.operator and stub.operator not in classes:
        close = get_close_matches(stub.operator, classes, n=1)
    return f"Did you mean {close[0]!r}?" if close else "Correct it, or remove it."
