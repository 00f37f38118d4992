"""Dividing a capture into the parts that are judged, and reported, one by one."""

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
    """One scenario of a ledger or, without a ledger, the DAGs that one expected file speaks of."""

    name: str
    dag: str | None
    traces: list[RunSummary]
    files: list[ExpectedFile] = field(default_factory=list)
    record: ScenarioRecord | None = None
    #: This scenario's records alone.
    ledger: Ledger | None = None
    #: Flat files that the DAG's own checking operator stands in for.
    replaced: list[ExpectedFile] = field(default_factory=list)

    @property
    def live_files(self) -> list[ExpectedFile]:
        """Those whose ``requires`` the versions at hand meet."""
        return [file for file in self.files if not file.skip]

    @property
    def skip(self) -> str | None:
        return None if self.live_files or not self.files else self.files[0].skip


def divide(traces: RunIndex, ledger: Ledger | None, expected: Sequence[ExpectedFile]) -> list[ScenarioPart]:
    """A file that nothing in the capture answers to is in no part."""
    if not (ledger and ledger.scenarios):
        return _by_file(traces, ledger, expected)
    everything = list(traces.by_id.values())
    whole = [
        ScenarioPart(file.path.stem, None, everything, [file], ledger=ledger)
        for file in expected
        if not file.dag
    ]
    return _by_scenario(traces, ledger, expected) + whole


def _by_scenario(traces: RunIndex, ledger: Ledger, expected: Sequence[ExpectedFile]) -> list[ScenarioPart]:
    runs = _grouped(traces.by_id.values(), lambda trace: trace.scenario)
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
        applying = [file for dag in (record.dag_id, *triggered) for file in files[dag]]
        # An operator names its flat file itself, and knows the counts that the file lacks.
        replaced = [file for file in applying if file.flat and record.operator_checks]
        applying = [file for file in applying if not (file.flat and replaced)] + _operator_files(
            record, ledger
        )
        parts.append(ScenarioPart(name, record.dag_id, runs[name], applying, record, own, replaced))
    return parts


def _operator_files(record: ScenarioRecord, ledger: Ledger) -> list[ExpectedFile]:
    if not record.operator_checks:
        return []
    from lineproof.expected import from_operator

    return [
        from_operator(check, airflow=ledger.airflow, provider=ledger.provider)
        for check in record.operator_checks
    ]


def _by_file(traces: RunIndex, ledger: Ledger | None, expected: Sequence[ExpectedFile]) -> list[ScenarioPart]:
    by_dag = _grouped(traces.by_id.values(), lambda trace: trace.job.dag)
    dag_of_job = {trace.job.name: trace.job.dag for trace in traces.by_id.values()}
    parts = []
    spoken_of: set[str | None] = {None}
    for file in expected:
        named = {dag_of_job[job] for job in file.jobs if job in dag_of_job}
        # A flat file names jobs alone: its DAG is only a guess from its own name.
        present = file.dag is None or file.dag in by_dag or (named if file.flat else None in named)
        if present:
            dags = {*file.dags, *named} if file.dag else set(by_dag)
            own = [trace for dag in sorted(dags, key=str) for trace in by_dag.get(dag, ())]
            parts.append(ScenarioPart(file.dag or file.path.stem, file.dag, own, [file], ledger=ledger))
            spoken_of |= dags if file.dag else named
    return parts + [
        ScenarioPart(dag, dag, own, ledger=ledger)
        for dag, own in by_dag.items()
        if dag and dag not in spoken_of
    ]


def _grouped(
    items: Iterable[_Item], key: Callable[[_Item], str | None]
) -> defaultdict[str | None, list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
