"""Evaluate a project's lineage assertions on the graph of all its scenarios."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches

from lineproof.lineage.flow import Flow, Nodes
from lineproof.lineage.gaps import jobs_with_lineage
from lineproof.lineage.graph import Graph, JobNode
from lineproof.model.assertions import Assertion, Feeds, NodeSelector
from lineproof.model.findings import CheckResult, Finding
from lineproof.model.globs import glob_match

_LISTED = 10


def check(graph: Graph, assertions: Sequence[Assertion]) -> Iterator[CheckResult]:
    """One result for each assertion. The graph must hold the events of every scenario."""
    if not assertions:
        return
    flow, have = Flow(graph), {job.name for job in jobs_with_lineage(graph)}
    for one in assertions:
        findings = _feeds(flow, one) if isinstance(one, Feeds) else _has_lineage(graph, have, one.job)
        yield replace(check_of(one), findings=tuple(replace(f, location=one.location) for f in findings))


def check_of(assertion: Assertion) -> CheckResult:
    """The assertion's name and place, with no findings yet."""
    if isinstance(assertion, Feeds):
        return CheckResult(f"lineage: {assertion.source} feeds {assertion.target}", assertion.location)
    return CheckResult(f"lineage: {assertion.job!r} has lineage", assertion.location)


def _feeds(flow: Flow, assertion: Feeds) -> list[Finding]:
    """Every match of the source must feed a match of the target, and every match of the target be fed."""
    source, target = assertion.source, assertion.target
    finding = Finding(
        "lineage-not-connected", f"{source} does not feed {target}", job=target.job or source.job
    )
    sources, targets = flow.select(source), flow.select(target)
    for selector, found in ((source, sources), (target, targets)):
        if not found:
            message = f"{finding.message}: no event names {selector}"
            return [replace(finding, message=message, hint=suggestion(flow, selector))]
    by_column = bool(sources.columns or targets.columns)
    reach = flow.reach_by_column if by_column else flow.reach
    downstream, upstream = reach(sources, "downstream"), reach(targets, "upstream")
    unfed, idle = targets - downstream, sources - upstream
    if not (unfed or idle):
        return []
    if unfed == targets:
        lines = [_listing("the source feeds", downstream), _listing("the target is fed by", upstream)]
    else:
        sides = (("these feed no target", idle), ("no source feeds these", unfed))
        lines = [_listing(title, nodes) for title, nodes in sides if nodes]
    hint = "Only columnLineage facets link columns. " * by_column + "lineproof lineage shows the whole graph."
    return [replace(finding, detail="\n".join(lines), hint=hint)]


def _listing(title: str, nodes: Nodes) -> str:
    labels = (Nodes(columns=nodes.columns) or nodes).labels()
    if len(labels) > _LISTED:
        labels[_LISTED:] = [f"and {len(labels) - _LISTED:,} more"]
    return "\n  ".join([f"{title}:", *labels]) if labels else f"{title} nothing"


def suggestion(flow: Flow, selector: NodeSelector) -> str | None:
    if selector.namespace and (elsewhere := flow.select(replace(selector, namespace=None))):
        return f"There is {elsewhere.labels()[0]}, in another namespace."
    if selector.job is not None:
        return _did_you_mean(selector.job, (job.name for job in flow.graph.jobs))
    if selector.column is not None and (of := flow.select(replace(selector, column=None))):
        names = [column.column for column in flow.columns_of(of.datasets)]
        return _did_you_mean(selector.column, names) if names else "No event gives that dataset's columns."
    return _did_you_mean(selector.dataset or "", (dataset.name for dataset in flow.aliases))


def _did_you_mean(name: str, known: Iterable[str]) -> str | None:
    names = sorted(set(known))
    longer = [one for one in names if f".{one}".casefold().endswith(f".{name}".casefold())]
    close = longer or get_close_matches(name, names, 1)
    return f"Did you mean {close[0]!r}?" if close else None


def _has_lineage(graph: Graph, have: set[str], pattern: str) -> Iterator[Finding]:
    tasks: dict[str, JobNode] = {}
    for key, job in graph.jobs.items():
        if job.kind != "dag" and glob_match(key.name, pattern):
            tasks.setdefault(key.name, JobNode()).merge(job)
    findings = [
        finding for name in sorted(tasks) if (finding := _missing(graph, name, tasks[name], name in have))
    ]
    yield from findings
    undecided = not findings and have.isdisjoint(tasks)
    if undecided and tasks:
        yield Finding("lineage-missing", "it names no dataset, and no run of it succeeded", job=pattern)
    elif undecided:
        hint = _did_you_mean(pattern, (key.name for key, job in graph.jobs.items() if job.kind != "dag"))
        yield Finding("lineage-missing", "no task of that name has events", job=pattern, hint=hint)


def _missing(graph: Graph, name: str, job: JobNode, has_some: bool) -> Finding | None:
    without = [one for one in job.runs_without_datasets if one not in graph.outside_runs_with_datasets]
    if without or (job.kind == "other" and job.runs and not has_some):
        message = "it has no input and no output, in its own events or those of a child run"
        if has_some:
            message = f"{len(without):,} of its {job.runs:,} runs succeeded with no input and no output"
        hint = "Give the task inlets and outlets, or have its operator or hook report its datasets."
        return Finding("lineage-missing", message, job=name, run_id=min(without, default=None), hint=hint)
    if job.silent and not has_some:
        return Finding("lineage-missing", "it ran with its events turned off, so it has no lineage", job=name)
    if job.stubbed and not has_some:
        message = "a stub ran in its place, so its lineage is unknown"
        return Finding("lineage-missing", message, "unchecked", job=name)
    return None
