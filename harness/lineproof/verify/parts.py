"""Divide a capture into the parts that are verified, and reported, one by one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeVar

from lineproof.captures.index import RunIndex
from lineproof.captures.summary import RunSummary
from lineproof.model.ledger import Ledger, ScenarioRecord

if TYPE_CHECKING:
    from lineproof.expected import ExpectedFile

_Item = TypeVar("_Item")


@dataclass(slots=True)
class ScenarioPart:
    """One scenario of a ledger or, without a ledger, the DAGs that one expected file names."""

    name: str
    dag: str | None
    runs: list[RunSummary]
    files: list[ExpectedFile] = field(default_factory=list)
    record: ScenarioRecord | None = None
    #: This scenario's records alone.
    ledger: Ledger | None = None
    #: Flat files whose templates the DAG's own test operator already checks.
    replaced: list[ExpectedFile] = field(default_factory=list)
    #: The DAG's named scenarios, if the capture does not say which of them it is of.
    ambiguous: list[ExpectedFile] = field(default_factory=list)

    @property
    def live_files(self) -> list[ExpectedFile]:
        """Those whose ``requires`` the capture's versions meet."""
        return [file for file in self.files if not file.skip]

    @property
    def skip(self) -> str | None:
        return None if self.live_files or not self.files else self.files[0].skip


def divide(index: RunIndex, ledger: Ledger | None, expected: Sequence[ExpectedFile]) -> list[ScenarioPart]:
    """A file whose scenario is not in the capture is in no part."""
    if not (ledger and ledger.scenarios):
        return _by_file(index, ledger, expected)
    everything = list(index.by_id.values())
    whole = [
        ScenarioPart(file.name, None, everything, [file], ledger=ledger) for file in expected if not file.dag
    ]
    return _by_scenario(index, ledger, expected) + whole


def _by_scenario(index: RunIndex, ledger: Ledger, expected: Sequence[ExpectedFile]) -> list[ScenarioPart]:
    runs = _grouped(index.by_id.values(), lambda run: run.scenario)
    files = _grouped(expected, lambda file: file.dag)
    scenario_of = {(run.dag_id, run.dag_run_id): run.scenario for run in ledger.dag_runs}
    dag_runs = _grouped(ledger.dag_runs, lambda run: run.scenario)
    executions = _grouped(ledger.executions, lambda e: scenario_of.get((e.dag_id, e.dag_run_id)))
    logs = _grouped(ledger.logs or (), lambda record: record.scenario)
    started = {record.dag_id for record in ledger.scenarios}
    parts = []
    for record in ledger.scenarios:
        name = record.name
        own = replace(
            ledger,
            scenarios=(record,),
            dag_runs=tuple(dag_runs[name]),
            executions=tuple(executions[name]),
            logs=None if ledger.logs is None else tuple(logs[name]),
        )
        # The file of a DAG that only ever runs when triggered applies wherever it was triggered.
        triggered = sorted({run.dag_id for run in own.dag_runs} - started)
        applying = [file for file in files[record.dag_id] if file.applies_to(name)]
        applying += [file for dag in triggered for file in files[dag] if not file.scenario]
        part = ScenarioPart(name, record.dag_id, runs[name], [], record, own)
        operators = _operator_files(record, ledger)
        for file in applying:
            (part.replaced if _checked_by(file, operators) else part.files).append(file)
        part.files += operators
        parts.append(part)
    return parts


def _operator_files(record: ScenarioRecord, ledger: Ledger) -> list[ExpectedFile]:
    if not record.operator_checks:
        return []
    from lineproof.expected import from_operator

    return [
        from_operator(check, airflow=ledger.airflow, provider=ledger.provider)
        for check in record.operator_checks
    ]


def _checked_by(file: ExpectedFile, operators: Sequence[ExpectedFile]) -> bool:
    """Whether the operators have each template of a flat file. They also know the counts, which it lacks."""
    if not (file.flat and operators):
        return False
    theirs = _grouped((entry for own in operators for entry in own.events), lambda e: (e.subject.job, e.type))
    return all(
        any(other.templates == entry.templates for other in theirs[entry.subject.job, entry.type])
        for entry in file.events
    )


def _by_file(index: RunIndex, ledger: Ledger | None, expected: Sequence[ExpectedFile]) -> list[ScenarioPart]:
    by_dag = _grouped(index.by_id.values(), lambda run: run.job.dag)
    dag_of_job = {run.job.name: run.job.dag for run in index.by_id.values()}
    scenarios = _grouped((file for file in expected if not file.skip), lambda file: file.dag)
    parts = []
    covered: set[object] = {None}
    for file in expected:
        if file.scenario and any(other is not file for other in scenarios[file.dag]):
            continue
        named = {dag_of_job[job] for job in file.jobs if job in dag_of_job}
        # A flat file names jobs alone: its DAG is only a guess from its own name.
        if file.dag is None or file.dag in by_dag or (named if file.flat else None in named):
            dags = {*file.dags, *named} if file.dag else set(by_dag)
            own = [run for dag in sorted(dags, key=str) for run in by_dag.get(dag, ())]
            parts.append(ScenarioPart(file.name, file.dag, own, [file], ledger=ledger))
            covered |= dags if file.dag else named
    return parts + [
        ScenarioPart(str(dag), str(dag), own, ledger=ledger, ambiguous=scenarios[dag])
        for dag, own in by_dag.items()
        if dag not in covered
    ]


def _grouped(items: Iterable[_Item], key: Callable[[_Item], object]) -> defaultdict[object, list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
