"""Parents and roots agree within a run and across its family."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from lineproof.captures.trace import Mark, Relative, Trace
from lineproof.model.findings import Finding
from lineproof.rules.evidence import CLOCK_TOLERANCE, Evidence, about, span

_PARENT = "run.facets.parent"
_ROOT = "run.facets.parent.root"


def check(evidence: Evidence) -> Iterator[Finding]:
    for trace in evidence.runs:
        if changed := list(_one_family(trace)):
            yield from changed
            continue
        parent = evidence.traces.named(trace.parent)
        for relative, role, path in ((trace.parent, "parent", _PARENT), (trace.root, "root", _ROOT)):
            if (named := evidence.traces.named(relative)) and relative and not _is(named, relative):
                message = f"its {role} facet gives the runId of one job and the name of another"
                rule = "wrong-parent" if role == "parent" else "root-mismatch"
                yield _differs(trace, rule, message, path, _relative(named), relative)
        if parent and parent is not trace:
            yield from _same_root(trace, parent)
    yield from _own_dag_run(evidence)
    yield from _no_cycles(evidence)


def _one_family(trace: Trace) -> Iterator[Finding]:
    """Facets add up over a run, so an event may leave one out. Airflow's task events never do."""
    parent, root = trace.parent, trace.root
    for mark in trace.marks:
        if mark.parent is None:
            if trace.job.kind == "task" and (mark.job.detailed or parent is None):
                message = "a task's event has no parent facet, so nothing ties it to its DAG run"
                yield about(trace, "missing-parent", message, mark, path=_PARENT)
        elif mark.by_hand and _names(mark.parent, mark.root) == _names(parent, root):
            # A state set after a clear names the DAG run's newest pass.
            continue
        elif mark.parent != parent:
            message = f"{mark.type or 'an event'} names another parent than an earlier event of the same run"
            yield _differs(trace, "parent-changed", message, _PARENT, parent, mark.parent, mark)
        elif mark.root != root and (mark.root or mark.job.detailed):
            message = f"{mark.type or 'an event'} names another root than the other events of the same run"
            yield _differs(trace, "root-mismatch", message, _ROOT, root, mark.root, mark)


def _names(*relatives: Relative | None) -> list[object]:
    return [relative and (relative.name, relative.namespace) for relative in relatives]


def _same_root(trace: Trace, parent: Trace) -> Iterator[Finding]:
    root = trace.root
    if root is None:
        return
    whose = f"its DAG run {parent.job.name}" if parent.job.kind == "dag" else f"its parent {parent.job.name}"
    if parent.root and root != parent.root:
        yield _differs(
            trace, "root-mismatch", f"it and {whose} name different roots", _ROOT, parent.root, root
        )
    elif parent.parent is None and root.run_id != parent.run_id and _tells_all(parent):
        message = f"{whose} has no parent and so is the root, but it names another"
        yield _differs(trace, "root-mismatch", message, _ROOT, _relative(parent), root)
    elif parent.parent and root.run_id == parent.run_id and not parent.root:
        message = f"it names {whose} as the root, but that run has a parent of its own"
        yield about(trace, "root-mismatch", message, path=_ROOT, actual=_shown(root))


def _tells_all(trace: Trace) -> bool:
    """Whether the event that would name its parent is there."""
    return trace.marks[0].type == "START"


def _own_dag_run(evidence: Evidence) -> Iterator[Finding]:
    dag_runs: dict[object, list[Trace]] = defaultdict(list)
    orphans: dict[object, list[Trace]] = defaultdict(list)
    for trace in evidence.runs:
        if trace.job.kind == "dag" and trace.job.dag_run_id:
            dag_runs[trace.job.dag, trace.job.dag_run_id].append(trace)
    for trace in evidence.runs:
        job, named = trace.job, trace.parent
        if job.kind != "task" or named is None or job.dag is None:
            continue
        passes = dag_runs.get((job.dag, job.dag_run_id), [])
        own = [dag for dag in passes if _agree(dag.job.clear_number, job.clear_number)]
        parent = evidence.traces.named(named)
        if own and parent not in own and not (parent in passes and trace.marks[0].by_hand):
            message = "its parent is not its own DAG run"
            yield _differs(trace, "wrong-parent", message, _PARENT, _relative(own[-1]), named)
        elif (named.name, named.namespace) != (job.dag, job.namespace) or (
            parent and (parent.job.kind == "task" or not _agree(parent.job.dag_run_id, job.dag_run_id))
        ):
            if not parent or _is(parent, named):
                expected = f"this run of {job.dag} in namespace {job.namespace}"
                message = "its parent is not its own DAG run"
                yield about(
                    trace, "wrong-parent", message, path=_PARENT, expected=expected, actual=_shown(named)
                )
        elif parent:
            yield from _within(trace, parent)
        elif job.dag_run_id and job.clear_number is not None:
            orphans[job.dag, job.dag_run_id, job.clear_number].append(trace)
    for siblings in orphans.values():
        yield from _siblings_agree(siblings)


def _siblings_agree(siblings: list[Trace]) -> Iterator[Finding]:
    """Where the DAG run has no events, its tasks must still name one parent and one root."""
    parent, root = Counter((task.parent, task.root) for task in siblings).most_common(1)[0][0]
    for task in siblings:
        if task.parent != parent:
            message = "it and the other tasks of its DAG run name different parents"
            yield _differs(task, "wrong-parent", message, _PARENT, parent, task.parent)
        elif task.root and root and task.root != root:
            message = "it and the other tasks of its DAG run name different roots"
            yield _differs(task, "root-mismatch", message, _ROOT, root, task.root)


def _within(task: Trace, dag: Trace) -> Iterator[Finding]:
    if task.execution:
        # The ledger holds each event to its own execution's times, which is stricter.
        return
    first, last = dag.marks[0], dag.marks[-1]
    for mark in task.marks:
        if mark.time is None or not mark.job.detailed:
            continue
        if first.type == "START" and first.time and first.time - mark.time > CLOCK_TOLERANCE:
            message = f"{mark.type} is dated {span(first.time - mark.time)} before its DAG run began"
            yield about(task, "outside-dag-run", message, mark, path="eventTime")
        # A task can outlive a DAG run that timed out, but not one that succeeded.
        elif last.type == "COMPLETE" and last.time and mark.time - last.time > CLOCK_TOLERANCE:
            message = f"{mark.type} is dated {span(mark.time - last.time)} after its DAG run completed"
            yield about(task, "outside-dag-run", message, mark, path="eventTime")


def _no_cycles(evidence: Evidence) -> Iterator[Finding]:
    reached_from: dict[Trace, Trace] = {}
    for start in evidence.runs:
        chain: list[Trace] = []
        trace: Trace | None = start
        while trace and trace not in reached_from:
            reached_from[trace] = start
            chain.append(trace)
            trace = evidence.traces.named(trace.parent)
        if trace and chain and reached_from[trace] is start:
            names = [member.job.name for member in chain[chain.index(trace) :]]
            names[8:] = ["..."] * (len(names) > 8)
            message = f"the run is its own ancestor: {' -> '.join([*names, trace.job.name])}"
            yield about(trace, "parent-cycle", message, path=_PARENT)


def _agree(one: object, other: object) -> bool:
    return one is None or other is None or one == other


def _is(trace: Trace, relative: Relative) -> bool:
    return trace.job.name == relative.name and trace.job.namespace == relative.namespace


def _relative(trace: Trace) -> Relative:
    return Relative(trace.run_id, trace.job.name, trace.job.namespace)


def _shown(relative: Relative | None) -> str:
    if relative is None:
        return "absent"
    return f"run {relative.run_id} of {relative.name} in namespace {relative.namespace}"


def _differs(
    trace: Trace,
    rule: str,
    message: str,
    path: str,
    expected: Relative | None,
    actual: Relative | None,
    mark: Mark | None = None,
) -> Finding:
    return about(trace, rule, message, mark, path=path, expected=_shown(expected), actual=_shown(actual))
