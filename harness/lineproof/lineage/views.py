"""The whole graph, or the part around one dataset or column, in the form that every output shows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from lineproof.lineage.flow import Direction, Flow, Nodes
from lineproof.lineage.gaps import Gap, find_gaps
from lineproof.lineage.graph import Column, FlowStep, JobId, JobNode
from lineproof.model.datasets import DatasetId


@dataclass(frozen=True, slots=True)
class View:
    """All in sorted order, apart from a dataset's columns, which keep the order of its schema."""

    jobs: dict[JobId, JobNode]
    #: Each dataset, with its columns.
    datasets: dict[DatasetId, list[str]]
    aliases: Mapping[DatasetId, list[DatasetId]]
    #: For each job, the datasets that it reads and that it writes.
    reads: dict[JobId, list[DatasetId]]
    writes: dict[JobId, list[DatasetId]]
    #: Pairs of a parent and a child.
    parents: list[tuple[JobId, JobId]]
    column_links: list[tuple[Column, Column]]
    indirect_links: list[tuple[Column, DatasetId]]
    gaps: list[Gap]


def whole(flow: Flow) -> View:
    graph = flow.graph
    return View(
        dict(sorted(graph.jobs.items())),
        {dataset: list(columns) for dataset, columns in flow.columns.items()},
        flow.aliases,
        *_reads_and_writes(flow.steps, lambda _: True),
        sorted(graph.parents),
        flow.column_links,
        flow.indirect_links,
        find_gaps(graph),
    )


def around(flow: Flow, starts: Mapping[Direction, Nodes]) -> View:
    """What is upstream of some datasets or columns, and what is downstream of some."""
    steps: set[FlowStep] = set()
    datasets: set[DatasetId] = set()
    columns: set[Column] = set()
    for direction, start in starts.items():
        reached = start.datasets | flow.reach(start, direction).datasets
        steps |= flow.steps_from(start.datasets, direction)
        own = start.columns | flow.columns_from(start.columns, direction)
        datasets |= reached | {column.dataset for column in own}
        columns |= own | set(flow.columns_of(reached))
    links = [link for link in flow.column_links if columns.issuperset(link)]
    if any(start.columns for start in starts.values()):
        sources: dict[DatasetId, set[DatasetId]] = defaultdict(set)
        for source, target in links:
            sources[target.dataset].add(source.dataset)
        steps.update(
            step
            for step in flow.steps
            if any(not sources[one].isdisjoint(step.inputs) for one in step.outputs)
        )
    jobs = {job for step in steps for job in (step.job, *step.ancestors) if job in flow.graph.jobs}
    return View(
        {job: flow.graph.jobs[job] for job in sorted(jobs)},
        {one: [name for name in flow.columns[one] if (one, name) in columns] for one in sorted(datasets)},
        flow.aliases,
        *_reads_and_writes(steps, datasets.__contains__),
        sorted(pair for pair in flow.graph.parents if jobs.issuperset(pair)),
        links,
        [(column, of) for column, of in flow.indirect_links if column in columns and of in datasets],
        # A gap anywhere may hide a part of the answer.
        find_gaps(flow.graph),
    )


def _reads_and_writes(
    steps: Iterable[FlowStep], keep: Callable[[DatasetId], bool]
) -> tuple[dict[JobId, list[DatasetId]], dict[JobId, list[DatasetId]]]:
    sides: tuple[dict[JobId, set[DatasetId]], ...] = defaultdict(set), defaultdict(set)
    for step in steps:
        for side, datasets in zip(sides, (step.inputs, step.outputs), strict=True):
            side[step.job].update(filter(keep, datasets))
    reads, writes = ({job: sorted(side[job]) for job in sorted(side) if side[job]} for side in sides)
    return reads, writes
