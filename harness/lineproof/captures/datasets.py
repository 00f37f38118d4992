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
_RECENT = 1024


class LineageReader:
    """Memory grows with the distinct datasets and facets, and not with the events that name them."""

    def __init__(self) -> None:
        self._ids: dict[tuple[str, str], DatasetId] = {}
        self._names: dict[str, str] = {}
        self._facets: dict[tuple[object, int], Any] = {}
        # These two are keyed by the identity of their parts, which spares hashing every column again.
        self._datasets: dict[tuple[int, ...], Dataset] = {}
        self._lineages: dict[tuple[int, ...], Lineage] = {}
        self._column_sources: dict[tuple[Any, ...], ColumnSource] = {}
        # Most events repeat the lists of an event shortly before them.
        self._recent_lists: dict[int, tuple[Dataset, ...]] = {}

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
        if (known := self._lineages.get(key)) is None:
            known = self._lineages[key] = Lineage(read, written, errors)
        return known

    def _each(self, datasets: object) -> tuple[Dataset, ...]:
        if not datasets or type(datasets) is not list:
            return ()
        key = hash(orjson.dumps(datasets))
        if (known := self._recent_lists.get(key)) is None:
            if len(self._recent_lists) >= _RECENT:
                self._recent_lists.clear()
            known = self._recent_lists[key] = tuple(map(self._dataset, datasets))
        return known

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
        return tuple(map(self._source, dig_list(parent, key)))

    def _source(self, data: Any) -> ColumnSource:
        try:
            key = data["namespace"], data["name"], data["field"]
            known = self._column_sources.get(key)
        except (KeyError, TypeError):  # the schema rule reports it
            return ColumnSource(self._id(data), dig_text(data, "field") or "")
        if known is None:
            column = self._name(key[2]) if type(key[2]) is str else ""
            known = self._column_sources[key] = ColumnSource(self._id(data), column)
        return known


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
