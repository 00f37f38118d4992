"""The datasets that an event or a run names, with the facets that lineage is made of."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class DatasetId(NamedTuple):
    """A dataset's identity. A part that is missing or is no string is empty."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.name} in {self.namespace}"


class ColumnSource(NamedTuple):
    """A column that column lineage names as a source."""

    dataset: DatasetId
    column: str


class ColumnLineage(NamedTuple):
    """The ``columnLineage`` facet."""

    #: Each target column, with its sources.
    fields: tuple[tuple[str, tuple[ColumnSource, ...]], ...] = ()
    #: Sources that affect the whole dataset, as in a filter or a join.
    dataset: tuple[ColumnSource, ...] = ()


class Dataset(NamedTuple):
    """A dataset and its facets. None means that the facet was not sent; a deleted facet is empty."""

    id: DatasetId
    symlinks: tuple[DatasetId, ...] | None = None
    #: The names in the ``schema`` facet. A nested field follows its parent, as ``address.city``.
    columns: tuple[str, ...] | None = None
    column_lineage: ColumnLineage | None = None

    @property
    def ids(self) -> tuple[DatasetId, ...]:
        """Every identity that it goes by: its own, then its symlinks."""
        return (self.id, *(self.symlinks or ()))


class ExtractionError(NamedTuple):
    """One entry of the ``extractionError`` facet."""

    message: str
    #: What the producer could not read, usually a SQL statement.
    task: str | None = None


class Lineage(NamedTuple):
    """What one event, or all the events of a run together, say about datasets."""

    inputs: tuple[Dataset, ...] = ()
    outputs: tuple[Dataset, ...] = ()
    extraction_errors: tuple[ExtractionError, ...] = ()


NO_LINEAGE = Lineage()


def accumulate(events: Iterable[Lineage]) -> Lineage:
    """Add up events given in time order. As in the specification, a later facet replaces an earlier one."""
    inputs: dict[DatasetId, Dataset] = {}
    outputs: dict[DatasetId, Dataset] = {}
    errors: dict[ExtractionError, None] = {}
    for event in events:
        for known, datasets in ((inputs, event.inputs), (outputs, event.outputs)):
            for dataset in datasets:
                earlier = known.get(dataset.id)
                known[dataset.id] = dataset if earlier is None else _updated(earlier, dataset)
        errors.update(dict.fromkeys(event.extraction_errors))
    return Lineage(tuple(inputs.values()), tuple(outputs.values()), tuple(errors))


def _updated(earlier: Dataset, later: Dataset) -> Dataset:
    if earlier is later:
        return later
    return Dataset._make(old if new is None else new for old, new in zip(earlier, later, strict=True))
