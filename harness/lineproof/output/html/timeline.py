"""Arrange runs as nested rows: DAG run, loop iteration, task, map index, try."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from lineproof.captures.index import RunIndex
from lineproof.captures.summary import JobInfo, RunSummary
from lineproof.expected.versions import within

# A longer chain of parents is most likely a cycle.
_MAX_ANCESTORS = 8


class Row(NamedTuple):
    depth: int
    label: str
    #: The run's place in the page's list; none for a row that only groups others.
    run: int | None
    #: The span of this row and all below it.
    began: float | None
    ended: float | None


@dataclass(slots=True, eq=False)
class _Node:
    label: str
    run: int | None = None
    began: float = math.inf
    ended: float = -math.inf
    #: Map indexes and tries are listed by number; all else in order of time.
    number: int = 0
    children: list[_Node] = field(default_factory=list)
    groups: dict[object, _Node] = field(default_factory=dict)

    def group(self, label: str, number: int = 0, key: object = None) -> _Node:
        if (key or label) not in self.groups:
            self.children.append(self.groups.setdefault(key or label, _Node(label, number=number)))
        return self.groups[key or label]


def inferred_iterations(run_index: RunIndex) -> dict[str, int]:
    """By runId, the iterations that no ledger or event gives: one begins where a task's tries start over."""
    if not within(run_index.airflow, ">=3.4"):
        return {}
    unplaced = [
        t for t in run_index.by_id.values() if t.job.detailed and t.job.kind == "task" and not t.records
    ]
    latest: dict[object, tuple[int, int]] = {}
    found: dict[JobInfo, dict[str, int]] = defaultdict(dict)
    for summary in sorted(unplaced, key=lambda summary: summary.events[0].time or 0):
        at = summary.position
        if at.iteration is None and at.try_number is not None:
            iteration, tried = latest.get((summary.job, at.map_index), (1, -1))
            iteration += at.try_number <= tried
            latest[summary.job, at.map_index] = iteration, at.try_number
            found[summary.job][summary.run_id] = iteration
    return {run_id: at for runs in found.values() if max(runs.values()) > 1 for run_id, at in runs.items()}


def timeline(run_index: RunIndex, numbers: Mapping[str, int], inferred: Mapping[str, int]) -> Iterator[Row]:
    """The rows of one capture. ``numbers`` gives each runId's place in the page's list."""
    top = _Node("")
    nodes = {run_id: _node(summary, numbers[run_id]) for run_id, summary in run_index.by_id.items()}
    for run_id, summary in run_index.by_id.items():
        node, job, parent = nodes[run_id], summary.job, _parent(summary, run_index)
        above = nodes[parent.run_id] if parent else top
        if job.kind == "task":
            if not parent:
                above = top.group(_dag_label(summary), key=(summary.scenario, job.dag, job.dag_run_id))
            above = _place_task(summary, inferred.get(run_id), node, above)
        above.children.append(node)
    for root in _settle(top).children:
        yield from _rows(root, 0)


def _node(summary: RunSummary, number: int) -> _Node:
    times = [event.time for event in summary.events if event.time is not None]
    label = _dag_label(summary) if summary.job.kind == "dag" else summary.job.name
    return _Node(label, number, min(times, default=math.inf), max(times, default=-math.inf))


def _dag_label(summary: RunSummary) -> str:
    job = summary.job
    scenario = summary.scenario if summary.scenario != job.dag else None
    cleared = f"clear {job.clear_number}" if job.clear_number else None
    return " · ".join(filter(None, (job.dag or "unknown DAG", scenario, cleared, job.dag_run_id)))


def _parent(summary: RunSummary, run_index: RunIndex) -> RunSummary | None:
    """The run to list this one under. A DAG run stands at the top, even one that a task triggered."""
    ancestor = summary
    for _ in range(_MAX_ANCESTORS):
        above = None if ancestor.job.kind == "dag" else run_index.named(ancestor.parent)
        if above is None:
            return None if ancestor is summary else run_index.named(summary.parent)
        ancestor = above
    return None


def _place_task(summary: RunSummary, inferred: int | None, node: _Node, above: _Node) -> _Node:
    """Label a task's run, and return the group that it belongs in."""
    at, task = summary.position, summary.job.task or summary.job.name
    iteration = f"{inferred} (inferred)" if inferred else at.iteration
    if iteration is not None:
        # A loop is a task group, so its tasks' ids begin alike.
        loop, _, inner = task.partition(".")
        trajectory = f"trajectory {at.trajectory}" if (at.trajectory or 1) > 1 else None
        above = above.group(f"loop {loop}") if inner else above
        above = above.group(", ".join(filter(None, (trajectory, f"iteration {iteration}"))))
        task = inner or task
    above = above.group(task)
    if at.map_index is not None:
        above = above.group(f"map index {at.map_index}", at.map_index + 1)
    node.label, node.number = f"try {'?' if at.try_number is None else at.try_number}", at.try_number or 0
    return above


def _settle(node: _Node) -> _Node:
    """Order the rows below a node, and widen its span to hold them."""
    node.children = sorted(
        map(_settle, node.children), key=lambda child: (child.number, child.began, child.label)
    )
    for child in node.children:
        node.began, node.ended = min(node.began, child.began), max(node.ended, child.ended)
    return node


def _rows(node: _Node, depth: int) -> Iterator[Row]:
    label = node.label
    # A group of one run is that run: a task that was tried once takes one row.
    while depth and node.run is None and len(node.children) == 1 and (only := node.children[0]).number:
        node, label = only, label if only.label == "try 1" else f"{label}, {only.label}"
    timed = node.began <= node.ended
    yield Row(depth, label, node.run, node.began if timed else None, node.ended if timed else None)
    for child in node.children:
        yield from _rows(child, depth + 1)
