"""The identities that ``symlinks`` facets declare to be one dataset."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import TypeVar

from lineproof.lineage.graph import Graph
from lineproof.model.datasets import DatasetId

_Node = TypeVar("_Node", bound=Hashable)


def reachable(start: Iterable[_Node], neighbours: Callable[[_Node], Iterable[_Node]]) -> set[_Node]:
    """All that is one or more links away from ``start``."""
    found: set[_Node] = set()
    waiting = list(start)
    while waiting:
        for node in neighbours(waiting.pop()):
            if node not in found:
                found.add(node)
                waiting.append(node)
    return found


def linked_identities(symlinks: Collection[tuple[DatasetId, DatasetId]]) -> dict[DatasetId, DatasetId]:
    """For each linked identity, the one that stands for its dataset: the first, sorted, with a symlink."""
    linked: dict[DatasetId, list[DatasetId]] = defaultdict(list)
    for one, other in symlinks:
        linked[one].append(other)
        linked[other].append(one)
    main: dict[DatasetId, DatasetId] = {}
    for dataset in sorted({one for one, _ in symlinks}):
        if dataset not in main:
            main.update(dict.fromkeys(reachable([dataset], linked.__getitem__), dataset))
    return main


def main_identities(graph: Graph) -> dict[DatasetId, DatasetId]:
    """Like `linked_identities`, for every identity in the graph."""
    return {dataset: dataset for dataset in graph.datasets} | linked_identities(graph.symlinks)
