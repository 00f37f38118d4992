"""Read the datasets of events, keeping one copy of whatever several events repeat."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import orjson

from lineproof.model.datasets import (
    NO_LINEAGE,
    ColumnLineage,
    ColumnSource,
    Dataset,
    DatasetId,
    ExtractionError,
    Lineage,
)
from lineproof.model.values import dig, dig_dict, dig_list, dig_text

_Value = TypeVar("_Value")


class LineageReader:
    """Memory grows with the distinct datasets and facets, and not with the events that name them."""

    def __init__(self) -> None:
        self._ids: dict[tuple[str, str], DatasetId] = {}
        self._names: dict[str, str] = {}
        self._facets: dict[tuple[object, int], Any] = {}
        # These two are keyed by the identity of their parts, which spares hashing every column again.
        self._datasets: dict[tuple[int, ...], Dataset] = {}
        self._lineages: dict[tuple[int, ...], Lineage] = {}

    def read(self, event: dict[str, Any], run_facets: dict[str, Any]) -> Lineage:
        """The lineage of an event of any kind. The dataset of a dataset event counts as an output."""
        inputs, outputs = event.get("inputs"), event.get("outputs")
        if "dataset" in event and "job" not in event:
            outputs = [event["dataset"]]
        if not (inputs or outputs or "extractionError" in run_facets):
            return NO_LINEAGE
        read, written = self._each(inputs), self._each(outputs)
        errors = self._facet(run_facets, "extractionError", _extraction_errors) or ()
        key = (len(read), id(errors), *map(id, read), *map(id, written))
        return self._lineages.setdefault(key, Lineage(read, written, errors))

    def _each(self, datasets: object) -> tuple[Dataset, ...]:
        return tuple(map(self._dataset, datasets)) if type(datasets) is list else ()

    def _dataset(self, data: Any) -> Dataset:
        facets = dig_dict(data, "facets")
        parts = (
            self._id(data),
            self._facet(facets, "symlinks", self._symlinks),
            self._facet(facets, "schema", self._columns),
            self._facet(facets, "columnLineage", self._column_lineage),
        )
        key = tuple(map(id, parts))
        if (known := self._datasets.get(key)) is None:
            known = self._datasets[key] = Dataset(*parts)
        return known

    def _facet(self, facets: dict[str, Any], name: str, parse: Callable[[Any], _Value]) -> _Value | None:
        facet = facets.get(name)
        if type(facet) is not dict:
            return None
        key = name, hash(orjson.dumps(facet))
        known: _Value | None = self._facets.get(key)
        if known is None:
            known = self._facets[key] = parse({} if facet.get("_deleted") is True else facet)
        return known

    def _id(self, data: Any) -> DatasetId:
        key = dig_text(data, "namespace") or "", dig_text(data, "name") or ""
        if (known := self._ids.get(key)) is None:
            known = DatasetId(self._name(key[0]), key[1])
            self._ids[known] = known
        return known

    def _name(self, text: str) -> str:
        return self._names.setdefault(text, text)

    def _symlinks(self, facet: Any) -> tuple[DatasetId, ...]:
        return tuple(map(self._id, dig_list(facet, "identifiers")))

    def _columns(self, facet: Any) -> tuple[str, ...]:
        return tuple(map(self._name, _column_names(facet, "")))

    def _column_lineage(self, facet: Any) -> ColumnLineage:
        fields = dig_dict(facet, "fields").items()
        return ColumnLineage(
            tuple((self._name(column), self._sources(field, "inputFields")) for column, field in fields),
            self._sources(facet, "dataset"),
        )

    def _sources(self, parent: Any, key: str) -> tuple[ColumnSource, ...]:
        return tuple(
            ColumnSource(self._id(source), self._name(dig_text(source, "field") or ""))
            for source in dig_list(parent, key)
        )


def _column_names(parent: Any, prefix: str) -> Iterator[str]:
    for field in dig_list(parent, "fields"):
        if (name := dig_text(field, "name")) is not None:
            yield prefix + name
            if field.get("fields"):
                yield from _column_names(field, f"{prefix}{name}.")


def _extraction_errors(facet: Any) -> tuple[ExtractionError, ...]:
    errors = tuple(
        ExtractionError(dig_text(error, "errorMessage") or "no reason given", dig_text(error, "task"))
        for error in dig_list(facet, "errors")
    )
    # Some producers send the facet with every run, and count no failure in it.
    return errors or ((ExtractionError("no reason given"),) if dig(facet, "failedTasks") else ())
