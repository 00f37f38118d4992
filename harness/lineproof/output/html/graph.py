"""The lineage graph as the page draws it, with the order of each DAG's tasks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from itertools import groupby
from typing import Any

from lineproof.captures.summary import JobInfo
from lineproof.lineage.gaps import TITLES
from lineproof.lineage.graph import Column, JobId, JobNode
from lineproof.lineage.views import View
from lineproof.model.values import dig_dict, dig_list

_KINDS = {"dag": "DAG", "task": "task", "other": "job"}


class PageGraph:
    """Edges are ``data`` (read or written), ``order``, ``parent``, ``column`` or ``indirect``."""

    def __init__(self, view: View, mask: Callable[[str], str]) -> None:
        self._view, self._mask = view, mask
        self._jobs = dict(view.jobs)
        self._runs: dict[JobId, list[int]] = defaultdict(list)
        self._parents = dict.fromkeys(view.parents)
        self._order: dict[tuple[JobId, JobId], None] = {}

    def add_run(self, job: JobInfo, number: int) -> None:
        self._runs[self._id(job.namespace, job.name)].append(number)

    def add_tasks(self, dag: JobInfo, event: dict[str, Any]) -> None:
        """Only a DAG run's START lists all its tasks, those that emit nothing included."""
        for task, facts in dig_dict(event, "job", "facets", "airflow", "tasks").items():
            key = self._task(dag, task)
            self._parents[self._id(dag.namespace, dag.name), key] = None
            for after in dig_list(facts, "downstream_task_ids"):
                self._order[key, self._task(dag, str(after))] = None

    def as_json(self) -> dict[str, Any]:
        view = self._view
        nodes = [self._job_node(key, job) for key, job in self._jobs.items()]
        jobs = {key: at for at, key in enumerate(self._jobs)}
        datasets, columns = {}, {}
        for dataset, names in view.datasets.items():
            datasets[dataset] = len(nodes)
            aliases = [str(alias) for alias in view.aliases[dataset]]
            nodes.append({"kind": "dataset", **dataset._asdict(), "label": dataset.name, "aliases": aliases})
            for name in names:
                columns[Column(dataset, name)] = len(nodes)
                nodes.append({"kind": "column", "label": name, "dataset": datasets[dataset]})
        # A task that follows another is already tied to its DAG.
        following = {after for _, after in self._order}
        edges = [
            *((jobs[a], jobs[b], "parent") for a, b in self._parents if a != b and b not in following),
            *((jobs[a], jobs[b], "order") for a, b in self._order if a != b),
            *((datasets[one], jobs[job], "data") for job, read in view.reads.items() for one in read),
            *((jobs[job], datasets[one], "data") for job, written in view.writes.items() for one in written),
            *((columns[a], columns[b], "column") for a, b in view.column_links),
            *((columns[a], datasets[b], "indirect") for a, b in view.indirect_links),
        ]
        gaps = [
            (TITLES[kind], [gap.message for gap in some])
            for kind, some in groupby(view.gaps, lambda gap: gap.kind)
        ]
        return {"nodes": nodes, "edges": edges, "gaps": gaps}

    def _job_node(self, key: JobId, job: JobNode) -> dict[str, Any]:
        shown = {"label": job.task or key.name, "operator": job.operator, "runs": self._runs.get(key)}
        return {"kind": _KINDS[job.kind], **key._asdict(), **shown}

    def _id(self, namespace: str, name: str) -> JobId:
        return JobId(self._mask(namespace), self._mask(name))

    def _task(self, dag: JobInfo, task: str) -> JobId:
        key = self._id(dag.namespace, f"{dag.name}.{task}")
        self._jobs.setdefault(key, JobNode("task", task))
        return key
