"""Follow a graph's links, with each dataset under one identity."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from lineproof.lineage.graph import Column, FlowStep, Graph, JobId
from lineproof.lineage.symlinks import main_identities, reachable
from lineproof.model.assertions import NodeSelector
from lineproof.model.datasets import ColumnSource, DatasetId
from lineproof.model.globs import glob_match

Direction = Literal["upstream", "downstream"]


@dataclass(frozen=True, slots=True)
class Nodes:
    """Some jobs, datasets and columns. They are kept apart, since a job and a dataset can be equal tuples."""

    jobs: set[JobId] = field(default_factory=set)
    datasets: set[DatasetId] = field(default_factory=set)
    columns: set[Column] = field(default_factory=set)

    def __bool__(self) -> bool:
        return bool(self.jobs or self.datasets or self.columns)

    def __sub__(self, other: Nodes) -> Nodes:
        return Nodes(self.jobs - other.jobs, self.datasets - other.datasets, self.columns - other.columns)

    def labels(self) -> list[str]:
        return sorted(
            [
                *(f"job {job.name!r}" for job in self.jobs),
                *(f"dataset {one.name!r} in {one.namespace!r}" for one in self.datasets),
                *(f"column {name!r} of {of.name!r} in {of.namespace!r}" for of, name in self.columns),
            ]
        )


class Flow:
    """A graph with its symlinks resolved. Every query takes time linear in the size of the graph."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        main = main_identities(graph)
        #: Each dataset, with its other identities.
        self.aliases: dict[DatasetId, list[DatasetId]] = {one: [] for one in sorted(set(main.values()))}
        #: The columns of each dataset: those of its schema, then those that only column lineage names.
        self.columns: dict[DatasetId, dict[str, None]] = {one: {} for one in self.aliases}
        for identity in sorted(main):
            self.columns[main[identity]].update(graph.datasets.get(identity, {}))
            if main[identity] != identity:
                self.aliases[main[identity]].append(identity)
        self.steps = sorted({self._resolved(step, main) for step in graph.steps})
        self._link_columns(main)
        self._steps_from: dict[Direction, dict[DatasetId, list[FlowStep]]] = {
            "downstream": defaultdict(list),
            "upstream": defaultdict(list),
        }
        for step in self.steps:
            for direction, steps in self._steps_from.items():
                for dataset in step.inputs if direction == "downstream" else step.outputs:
                    steps[dataset].append(step)

    def _resolved(self, step: FlowStep, main: dict[DatasetId, DatasetId]) -> FlowStep:
        inputs, outputs = (tuple(sorted({main[one] for one in side})) for side in (step.inputs, step.outputs))
        return step._replace(inputs=inputs, outputs=outputs)

    def _link_columns(self, main: dict[DatasetId, DatasetId]) -> None:
        # A SQL parser keeps the letter case of the query, and a schema has that of the database.
        in_schema = {one: {name.casefold(): name for name in names} for one, names in self.columns.items()}

        def resolved(column: Column) -> Column:
            dataset, name = main[column.dataset], column.column
            if name not in self.columns[dataset]:
                name = in_schema[dataset].get(name.casefold(), name)
            return Column(dataset, name)

        links = self.graph.column_links
        #: Pairs of a source column and the column that it feeds.
        self.column_links = sorted(
            {(resolved(a), resolved(b)) for a, b in links if isinstance(b, ColumnSource)}
        )
        #: Pairs of a column and a dataset whose rows it filters, joins or sorts.
        self.indirect_links = sorted(
            {(resolved(a), main[b]) for a, b in links if not isinstance(b, ColumnSource)}
        )
        self._columns_from: dict[Direction, dict[Column, list[Column]]] = {
            "downstream": defaultdict(list),
            "upstream": defaultdict(list),
        }
        for source, target in self.column_links:
            self._columns_from["downstream"][source].append(target)
            self._columns_from["upstream"][target].append(source)
        linked = {column for link in self.column_links for column in link}
        for dataset, name in sorted(linked | {column for column, _ in self.indirect_links}):
            self.columns[dataset][name] = None

    def select(self, selector: NodeSelector) -> Nodes:
        def fits(identity: JobId | DatasetId, name: str) -> bool:
            return glob_match(identity.name, name) and glob_match(
                identity.namespace, selector.namespace or "*"
            )

        if selector.job is not None:
            return Nodes(jobs={job for job in self.graph.jobs if fits(job, selector.job)})
        datasets = {
            dataset
            for dataset, aliases in self.aliases.items()
            if any(fits(identity, selector.dataset or "") for identity in (dataset, *aliases))
        }
        if selector.column is None:
            return Nodes(datasets=datasets)
        return Nodes(
            columns={one for one in self.columns_of(datasets) if glob_match(one.column, selector.column)}
        )

    def columns_of(self, datasets: Iterable[DatasetId]) -> Iterator[Column]:
        return (Column(dataset, name) for dataset in datasets for name in self.columns[dataset])

    def steps_from(self, datasets: Iterable[DatasetId], direction: Direction) -> set[FlowStep]:
        """The steps that the data of these datasets passes through, after them or before them."""
        found: dict[int, FlowStep] = {}

        def next_datasets(dataset: DatasetId) -> Iterator[DatasetId]:
            for step in self._steps_from[direction].get(dataset, ()):
                if id(step) not in found:
                    found[id(step)] = step
                    yield from _far_side(step, direction)

        reachable(datasets, next_datasets)
        return set(found.values())

    def reach(self, start: Nodes, direction: Direction) -> Nodes:
        """The jobs and datasets that these feed, or that feed these. A job includes its child runs."""
        own = [step for step in self.steps if not start.jobs.isdisjoint((step.job, *step.ancestors))]
        first = {dataset for step in own for dataset in _far_side(step, direction)}
        steps = self.steps_from(first | start.datasets, direction)
        return Nodes(
            {job for step in steps for job in (step.job, *step.ancestors)},
            first | {dataset for step in steps for dataset in _far_side(step, direction)},
        )

    def columns_from(self, columns: Iterable[Column], direction: Direction) -> set[Column]:
        return reachable(columns, lambda column: self._columns_from[direction].get(column, ()))

    def reach_by_column(self, start: Nodes, direction: Direction) -> Nodes:
        """Like `reach`, through column lineage alone. A dataset stands for any of its columns."""
        columns = start.columns | set(self.columns_of(start.datasets))
        filters = self._filters_of(start.datasets) if direction == "upstream" else set()
        reached = filters | self.columns_from(columns | filters, direction)
        datasets = {column.dataset for column in reached}
        if direction == "downstream":
            datasets |= {of for column, of in self.indirect_links if column in reached or column in columns}
        return Nodes(datasets=datasets, columns=reached)

    def _filters_of(self, datasets: Collection[DatasetId]) -> set[Column]:
        return {column for column, dataset in self.indirect_links if dataset in datasets}


def _far_side(step: FlowStep, direction: Direction) -> tuple[DatasetId, ...]:
    return step.outputs if direction == "downstream" else step.inputs
