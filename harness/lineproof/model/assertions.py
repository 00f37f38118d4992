"""What a project asserts about its lineage, across all of its DAGs."""

from __future__ import annotations

from dataclasses import dataclass

from lineproof.model.findings import Location


@dataclass(frozen=True, slots=True)
class NodeSelector:
    """Picks jobs, datasets, or columns of datasets. In each field, ``*`` stands for any text."""

    job: str | None = None
    dataset: str | None = None
    #: Only together with ``dataset``.
    column: str | None = None
    namespace: str | None = None

    def __str__(self) -> str:
        thing = f"job {self.job!r}" if self.job is not None else f"dataset {self.dataset!r}"
        column = "" if self.column is None else f"column {self.column!r} of "
        return column + thing + ("" if self.namespace is None else f" in {self.namespace!r}")


@dataclass(frozen=True, slots=True)
class Feeds:
    """Data flows from ``source`` to ``target``, in any number of steps."""

    source: NodeSelector
    target: NodeSelector
    location: Location


@dataclass(frozen=True, slots=True)
class HasLineage:
    """Each task whose job name matches has an input or an output, in its own runs or their child runs."""

    job: str
    location: Location


Assertion = Feeds | HasLineage
