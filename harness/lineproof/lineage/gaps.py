"""The places where lineage is missing or broken."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from lineproof.lineage.graph import Graph, JobId
from lineproof.lineage.identities import find_splits

#: The kinds of gap, in the order that they are shown.
TITLES = {
    "no-lineage": "Tasks with no lineage, by operator",
    "unparsed-sql": "SQL that did not parse",
    "no-parent": "Child jobs with no parent",
    "split-identity": "Split identities",
}
_LONGEST_STATEMENT = 200


class Gap(NamedTuple):
    kind: str
    #: One line, to be read under the kind's title.
    message: str
    jobs: tuple[str, ...]
    #: The same facts as data.
    details: dict[str, Any]


def find_gaps(graph: Graph) -> list[Gap]:
    return [*_no_lineage(graph), *_unparsed(graph), *_no_parent(graph), *_splits(graph)]


def jobs_with_lineage(graph: Graph) -> set[JobId]:
    """Those with a run that names a dataset, itself or in a child run."""
    return {job for step in graph.steps for job in (step.job, *step.ancestors)}


def _no_lineage(graph: Graph) -> Iterator[Gap]:
    """A task that never succeeded had no chance to show its lineage, and is left out."""
    have = jobs_with_lineage(graph)
    tasks: dict[str, set[str]] = defaultdict(set)
    for key, job in graph.jobs.items():
        if key not in have and (job.runs_without_datasets or job.silent):
            tasks[job.operator or "unknown operator"].add(key.name)
    for operator, found in sorted(tasks.items(), key=lambda item: (-len(item[1]), item[0])):
        names = tuple(sorted(found))
        yield Gap("no-lineage", f"{operator}: {', '.join(names)}", names, {"operator": operator})


def _unparsed(graph: Graph) -> Iterator[Gap]:
    for job, (error, statement) in sorted(graph.extraction_errors, key=str):
        line = " ".join((statement or "").split())
        line = line[:_LONGEST_STATEMENT] + "..." * (len(line) > _LONGEST_STATEMENT)
        message = f"{job.name}: {error}" + (f", in: {line}" if line else "")
        yield Gap("unparsed-sql", message, (job.name,), {"error": error, "statement": statement})


def _no_parent(graph: Graph) -> Iterator[Gap]:
    for job, parent in sorted(graph.outside_parents):
        if not graph.jobs[parent].runs:
            message = f"{job.name}: its parent {parent.name} has no events"
            yield Gap("no-parent", message, (job.name,), {"parent": parent.name})
    # Where there is no Airflow, some job has to be at the top.
    if any(job.kind != "other" for job in graph.jobs.values()):
        for job in sorted(graph.unparented):
            yield Gap(
                "no-parent", f"{job.name}: no parent facet ties it to a task", (job.name,), {"parent": None}
            )


def _splits(graph: Graph) -> Iterator[Gap]:
    for split in find_splits(graph):
        jobs = tuple(dict.fromkeys((*split.jobs, *split.other_jobs)))
        yield Gap(
            "split-identity", str(split), jobs, {"datasets": [split.one._asdict(), split.other._asdict()]}
        )
