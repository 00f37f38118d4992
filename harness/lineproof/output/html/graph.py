"""The jobs and datasets that events name, and what links them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from lineproof.captures.index import RunIndex
from lineproof.captures.summary import RunSummary
from lineproof.model.values import dig


@dataclass(slots=True)
class _Node:
    number: int
    kind: str
    namespace: str
    name: str
    label: str
    runs: list[int] = field(default_factory=list)


class Graph:
    """Edges are ``data`` (read or written), ``order`` (between tasks) or ``parent``."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[bool, str, str], _Node] = {}
        self._edges: dict[tuple[int, int, str], None] = {}

    def add_event(self, data: dict[str, Any]) -> None:
        self._named(data.get("dataset"), "dataset")
        if (job := self._named(data.get("job"), "job")) is None:
            return
        for side in ("inputs", "outputs"):
            for item in _items(data.get(side)):
                if dataset := self._named(item, "dataset"):
                    self._link(*((dataset, job) if side == "inputs" else (job, dataset)), "data")
        # Only the DAG's START lists all tasks, those that emit nothing included.
        tasks = dig(data, "job", "facets", "airflow", "tasks")
        for task, facts in tasks.items() if isinstance(tasks, dict) else ():
            node = self._task(job, task)
            self._link(job, node, "parent")
            for after in _items(dig(facts, "downstream_task_ids")):
                self._link(node, self._task(job, str(after)), "order")

    def add_run(self, trace: RunSummary, traces: RunIndex, number: int) -> None:
        job = trace.job
        node = self._node("job", job.namespace, job.name)
        node.runs.append(number)
        if job.kind != "other":
            node.kind, node.label = "DAG" if job.kind == "dag" else "task", job.task or job.name
        if parent := traces.named(trace.parent):
            self._link(self._node("job", parent.job.namespace, parent.job.name), node, "parent")
        elif (named := trace.parent) and named.name and named.namespace:
            self._link(self._node("job", named.namespace, named.name), node, "parent")

    def as_json(self) -> dict[str, Any]:
        # A task that follows another is already tied to its DAG.
        following = {end for _, end, kind in self._edges if kind == "order"}
        nodes = [
            {"kind": n.kind, "namespace": n.namespace, "name": n.name, "label": n.label, "runs": n.runs}
            for n in self._nodes.values()
        ]
        edges = [edge for edge in self._edges if edge[2] != "parent" or edge[1] not in following]
        return {"nodes": nodes, "edges": edges}

    def _task(self, dag: _Node, task: str) -> _Node:
        node = self._node("job", dag.namespace, f"{dag.name}.{task}")
        node.kind, node.label = "task", task
        return node

    def _named(self, thing: Any, kind: str) -> _Node | None:
        namespace, name = dig(thing, "namespace"), dig(thing, "name")
        return (
            self._node(kind, namespace, name)
            if isinstance(namespace, str) and isinstance(name, str)
            else None
        )

    def _node(self, kind: str, namespace: str, name: str) -> _Node:
        key = (kind == "dataset", namespace, name)
        if key not in self._nodes:
            self._nodes[key] = _Node(len(self._nodes), kind, namespace, name, name)
        return self._nodes[key]

    def _link(self, start: _Node, end: _Node, kind: str) -> None:
        if start is not end:
            self._edges[start.number, end.number, kind] = None


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
