"""Check column lineage against the inputs and the schemas of its run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cached_property
from itertools import chain, islice

from lineproof.model.datasets import Dataset, DatasetId
from lineproof.model.findings import Finding
from lineproof.model.stores import name_parts
from lineproof.rules.dataset_names import shown

_LISTED = 5


class _Schema:
    def __init__(self, columns: Iterable[str]) -> None:
        self.columns = dict.fromkeys(columns)

    @cached_property
    def _folded(self) -> set[str]:
        return set(map(_folded, self.columns))

    @cached_property
    def _parents(self) -> set[str]:
        return {column.rpartition(".")[0] for column in self.columns}

    def missing(self, columns: Iterable[str]) -> list[str]:
        """A dataset with no schema lacks nothing."""
        known = self.columns
        return [name for name in columns if name not in known and not self._covers(name)] if known else []

    def _covers(self, column: str) -> bool:
        """A schema may give a struct as one column, and lineage then names a field inside it."""
        parent = column.partition(".")[0]
        return column == "*" or (parent in self.columns and parent not in self._parents)

    def has_in_other_case(self, column: str) -> bool:
        return _folded(column) in self._folded


class Inputs:
    """The inputs of a run, by any of their identities."""

    def __init__(self, datasets: Iterable[Dataset], main: Mapping[DatasetId, DatasetId]) -> None:
        self._main = main
        self._datasets: dict[DatasetId, list[Dataset]] = defaultdict(list)
        for dataset in datasets:
            self._datasets[main.get(dataset.id, dataset.id)].append(dataset)
        self._schemas: dict[DatasetId, _Schema] = {}

    def schema(self, source: DatasetId) -> _Schema | None:
        """None if it is no input."""
        source = self._main.get(source, source)
        if source not in self._schemas and source in self._datasets:
            self._schemas[source] = _Schema(chain(*(one.columns or () for one in self._datasets[source])))
        return self._schemas.get(source)

    @cached_property
    def _ids(self) -> list[DatasetId]:
        return [key for datasets in self._datasets.values() for one in datasets for key in one.ids]

    @cached_property
    def _by_folded(self) -> dict[tuple[str, str], DatasetId]:
        return {(key.namespace.casefold(), _folded(key.name)): key for key in self._ids}

    @cached_property
    def _by_table(self) -> dict[str, DatasetId]:
        return {_table(key): key for key in self._ids}

    def not_among(self, source: DatasetId, output: DatasetId) -> Finding:
        message = f"the column lineage of {shown(output)} reads {shown(source)}, which is no input of the run"
        other_case = self._by_folded.get((source.namespace.casefold(), _folded(source.name)))
        if similar := other_case or self._by_table.get(_table(source)):
            hint = f"The input {shown(similar)} may be the same table. Both need the same name."
        else:
            hint = "An input is missing, or a CTE or an alias was taken for a table."
        return Finding("column-source-not-input", message, "warning" if other_case else "error", hint=hint)


def check_columns(output: Dataset, inputs: Inputs | None) -> Iterator[Finding]:
    """``inputs`` is None for a dataset event, which has none."""
    if not (lineage := output.column_lineage):
        return
    targets = [column for column, _ in lineage.fields]
    yield from _unknown(targets, _Schema(output.columns or ()), output.id, "writes", "its own schema")
    if inputs is None:
        return
    read: dict[DatasetId, dict[str, None]] = defaultdict(dict)
    for source, column in chain(lineage.dataset, *(sources for _, sources in lineage.fields)):
        read[source][column] = None
    for source, columns in read.items():
        if (schema := inputs.schema(source)) is None:
            yield inputs.not_among(source, output.id)
        elif schema.missing(columns):
            yield from _unknown(columns, schema, output.id, "reads", f"the schema of {shown(source)}")


def _unknown(
    columns: Iterable[str], schema: _Schema, output: DatasetId, verb: str, where: str
) -> Iterator[Finding]:
    if not (missing := schema.missing(columns)):
        return
    start = f"the column lineage of {shown(output)} {verb}"
    expected = f"one of {_listed(schema.columns)}"
    if absent := [column for column in missing if not schema.has_in_other_case(column)]:
        close = get_close_matches(absent[0], list(islice(schema.columns, 200)), n=1)
        hint = f"The schema has {close[0]!r}." if close else None
        message = f"{start} {_listed(absent)}, which {where} lacks"
        yield Finding("unknown-column", message, expected=expected, hint=hint)
    if recased := [column for column in missing if schema.has_in_other_case(column)]:
        message = f"{start} {_listed(recased)}, which {where} has with other letter case or quotes"
        yield Finding("unknown-column", message, "warning", expected=expected)


def _folded(name: str) -> str:
    return ".".join(name_parts(name.casefold()))


def _table(dataset: DatasetId) -> str:
    return name_parts(dataset.name.casefold())[-1]


def _listed(columns: Collection[str]) -> str:
    more = len(columns) - _LISTED
    return ", ".join(map(repr, islice(columns, _LISTED))) + (f" and {more:,} more" if more > 0 else "")
