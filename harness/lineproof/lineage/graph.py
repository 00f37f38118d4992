"""Collect the jobs, datasets and columns of captures."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from typing import NamedTuple

from lineproof.captures import Capture
from lineproof.captures.index import RunIndex
from lineproof.captures.secrets import Secrets
from lineproof.captures.summary import JobInfo, Relative, RunSummary
from lineproof.model.datasets import ColumnSource, Dataset, DatasetId, ExtractionError, Lineage
from lineproof.model.ledger import Ledger

Column = ColumnSource
# A longer chain of parents is most likely a cycle.
_MAX_ANCESTORS = 16


class JobId(NamedTuple):
    namespace: str
    name: str


class FlowStep(NamedTuple):
    """What one run read and wrote. Data does not flow from one run of a job to another run of it."""

    job: JobId
    #: The jobs that it ran on behalf of, up to its DAG.
    ancestors: tuple[JobId, ...]
    inputs: tuple[DatasetId, ...]
    outputs: tuple[DatasetId, ...]


@dataclass(slots=True)
class JobNode:
    """``kind`` is ``dag``, ``task`` or ``other``."""

    kind: str = "other"
    task: str | None = None
    operator: str | None = None
    runs: int = 0
    #: The runIds of a task's successful runs in which neither it nor a child run named a dataset.
    runs_without_datasets: list[str] = field(default_factory=list)
    #: How often it succeeded with its events turned off, and how often a stub ran in its place.
    silent: int = 0
    stubbed: int = 0

    def merge(self, other: JobNode) -> None:
        if self.kind == "other":
            self.kind = other.kind
        self.task, self.operator = self.task or other.task, self.operator or other.operator
        self.runs += other.runs
        self.runs_without_datasets += other.runs_without_datasets
        self.silent += other.silent
        self.stubbed += other.stubbed


@dataclass(slots=True)
class Graph:
    """What the events say, with secrets masked. It can be pickled. `Flow` follows its links."""

    jobs: dict[JobId, JobNode] = field(default_factory=dict)
    #: Each dataset, with the columns that a schema gives it, in order.
    datasets: dict[DatasetId, dict[str, None]] = field(default_factory=dict)
    steps: set[FlowStep] = field(default_factory=set)
    #: Pairs of a parent and a child.
    parents: set[tuple[JobId, JobId]] = field(default_factory=set)
    symlinks: set[tuple[DatasetId, DatasetId]] = field(default_factory=set)
    #: Pairs of a source and its target. The target is a whole dataset for a filter, a join or a sort.
    column_links: set[tuple[Column, Column | DatasetId]] = field(default_factory=set)
    extraction_errors: set[tuple[JobId, ExtractionError]] = field(default_factory=set)
    #: Jobs outside Airflow that have a run with no parent facet.
    unparented: set[JobId] = field(default_factory=set)
    #: Pairs of a job and the parent that it names, whose run is not in the same capture.
    outside_parents: set[tuple[JobId, JobId]] = field(default_factory=set)
    #: The runIds of such parents, where the child run named a dataset.
    outside_runs_with_datasets: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, captures: Sequence[Capture]) -> Graph:
        graph, secrets = cls(), Secrets(s for one in captures if one.ledger for s in one.ledger.secrets)
        for capture in captures:
            _Reader(graph, capture.index(), secrets.mask).read(capture.ledger)
        return graph

    def merge(self, other: Graph) -> None:
        for key, job in other.jobs.items():
            self.jobs.setdefault(key, JobNode()).merge(job)
        for dataset, columns in other.datasets.items():
            self.datasets.setdefault(dataset, {}).update(columns)
        for one in fields(self):
            if isinstance(own := getattr(self, one.name), set):
                own.update(getattr(other, one.name))


class _Reader:
    """Adds one capture to a graph."""

    def __init__(self, graph: Graph, index: RunIndex, mask: Callable[[str], str]) -> None:
        self._graph, self._index, self._mask = graph, index, cache(mask)
        # Events that repeat a facet share one object, which is read once. Keeping it keeps its id unique.
        self._facets_read: dict[tuple[DatasetId, int], object] = {}
        self._dataset_id = cache(self._masked_id)

    def read(self, ledger: Ledger | None) -> None:
        with_datasets: set[str] = set()
        for run in self._index.by_id.values():
            key, ancestors = self._job(run.job), self._ancestors(run)
            self._graph.jobs[key].runs += 1
            self._note_parent(run, key, ancestors)
            if self._step(key, ancestors, run.lineage):
                with_datasets.update((run.run_id, *(one.run_id or "" for one in ancestors)))
        self._graph.outside_runs_with_datasets |= {
            one for one in with_datasets if one not in self._index.by_id
        }
        for run in self._index.by_id.values():
            if run.job.kind == "task" and run.run_id not in with_datasets and self._succeeded(run):
                job = self._graph.jobs[self._job_id(run.job)]
                if run.execution and run.execution.stubbed:
                    job.stubbed += 1
                else:
                    job.runs_without_datasets.append(run.run_id)
        for event in self._index.static:
            if event.job:
                self._step(self._job(event.job), [], event.lineage)
            else:
                self._datasets(event.lineage.outputs)
        if ledger:
            self._silent_tasks(ledger)

    def _job_id(self, job: JobInfo | Relative) -> JobId:
        return JobId(self._mask(job.namespace or ""), self._mask(job.name or ""))

    def _job(self, info: JobInfo) -> JobId:
        key = self._job_id(info)
        task, operator = (text and self._mask(text) for text in (info.task, info.operator))
        self._graph.jobs.setdefault(key, JobNode()).merge(JobNode(info.kind, task, operator))
        return key

    def _ancestors(self, run: RunSummary) -> list[Relative]:
        """The chain ends at a DAG run: a task that triggers a DAG does not do that DAG's work."""
        found: list[Relative] = []
        while run.job.kind != "dag" and (named := run.parent) and len(found) < _MAX_ANCESTORS:
            if (above := self._index.named(named)) is None:
                return [*found, named]
            found.append(Relative(above.run_id, above.job.name, above.job.namespace))
            run = above
        return found

    def _note_parent(self, run: RunSummary, key: JobId, ancestors: Sequence[Relative]) -> None:
        if (named := run.parent) is None or not named.name:
            if run.job.kind == "other":
                self._graph.unparented.add(key)
            return
        parent = self._job_id(ancestors[0] if ancestors else named)
        self._graph.jobs.setdefault(parent, JobNode())
        self._graph.parents.add((parent, key))
        if run.job.kind == "other" and self._index.named(named) is None:
            self._graph.outside_parents.add((key, parent))

    def _succeeded(self, run: RunSummary) -> bool:
        """A skipped task ends with COMPLETE too."""
        if run.execution:
            return run.execution.state == "success" and run.execution.executed
        skipped = self._index.skipped.get(run.parent.run_id or "", ()) if run.parent else ()
        return run.end is not None and run.end.type == "COMPLETE" and run.job.task not in skipped

    def _silent_tasks(self, ledger: Ledger) -> None:
        namespace = min(
            (key.namespace for key, job in self._graph.jobs.items() if job.kind != "other"), default=""
        )
        for one in ledger.executions:
            if one.silenced and one.executed and one.state == "success":
                name = f"{one.dag_id}.{one.task_id}"
                key = self._job(JobInfo(name, namespace, "task", task=one.task_id, operator=one.operator))
                self._graph.jobs[key].silent += 1

    def _step(self, job: JobId, ancestors: Sequence[Relative], lineage: Lineage) -> bool:
        """Whether it names any dataset."""
        for message, statement in lineage.extraction_errors:
            error = ExtractionError(self._mask(message), statement and self._mask(statement))
            self._graph.extraction_errors.add((job, error))
        inputs, outputs = self._datasets(lineage.inputs), self._datasets(lineage.outputs)
        if inputs or outputs:
            self._graph.steps.add(FlowStep(job, tuple(map(self._job_id, ancestors)), inputs, outputs))
        return bool(inputs or outputs)

    def _datasets(self, datasets: Iterable[Dataset]) -> tuple[DatasetId, ...]:
        return tuple(sorted({self._dataset(one) for one in datasets if one.id.name}))

    def _dataset(self, dataset: Dataset) -> DatasetId:
        key, graph = self._dataset_id(dataset.id), self._graph
        columns = graph.datasets.setdefault(key, {})
        if dataset.symlinks and self._is_new(key, dataset.symlinks):
            graph.symlinks.update((key, self._dataset_id(other)) for other in dataset.symlinks if other.name)
        if dataset.columns and self._is_new(key, dataset.columns):
            columns.update(dict.fromkeys(map(self._mask, dataset.columns)))
        if (lineage := dataset.column_lineage) and self._is_new(key, lineage):
            for name, sources in lineage.fields:
                self._link_columns(sources, Column(key, self._mask(name)))
            self._link_columns(lineage.dataset, key)
        return key

    def _link_columns(self, sources: Iterable[ColumnSource], target: Column | DatasetId) -> None:
        for dataset, column in sources:
            if dataset.name and column:
                source = Column(self._dataset_id(dataset), self._mask(column))
                self._graph.datasets.setdefault(source.dataset, {})
                self._graph.column_links.add((source, target))

    def _masked_id(self, key: DatasetId) -> DatasetId:
        masked = DatasetId(self._mask(key.namespace), self._mask(key.name))
        return key if masked == key else masked

    def _is_new(self, key: DatasetId, facet: object) -> bool:
        known = (key, id(facet)) in self._facets_read
        self._facets_read[key, id(facet)] = facet
        return not known
