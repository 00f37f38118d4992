"""Parents and roots agree within a run and across its family."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from lineproof.captures.summary import EventSummary, Relative, RunSummary
from lineproof.model.findings import Finding
from lineproof.rules.evidence import CLOCK_TOLERANCE, Evidence, about, span

_PARENT = "run.facets.parent"
_ROOT = "run.facets.parent.root"


def check(evidence: Evidence) -> Iterator[Finding]:
    for run in evidence.runs:
        if changed := list(_one_family(run)):
            yield from changed
            continue
        parent = evidence.index.named(run.parent)
        for relative, role, path in ((run.parent, "parent", _PARENT), (run.root, "root", _ROOT)):
            if (named := evidence.index.named(relative)) and relative and not is_run_of(named, relative):
                message = f"its {role} facet gives the runId of one job and the name of another"
                rule = "wrong-parent" if role == "parent" else "root-mismatch"
                yield _differs(run, rule, message, path, _relative(named), relative)
        if parent and parent is not run:
            yield from _same_root(run, parent)
    yield from _own_dag_run(evidence)
    yield from _no_cycles(evidence)


def _one_family(run: RunSummary) -> Iterator[Finding]:
    """Facets add up over a run, so an event may leave one out. Airflow's task events never do."""
    parent, root = run.parent, run.root
    for event in run.events:
        if event.parent is None:
            if run.job.kind == "task" and (event.job.detailed or parent is None):
                message = "a task's event has no parent facet, so nothing ties it to its DAG run"
                yield about(run, "missing-parent", message, event, path=_PARENT)
        elif event.by_hand and _names(event.parent, event.root) == _names(parent, root):
            # A state set after a clear names the DAG run's newest pass.
            continue
        elif event.parent != parent:
            message = f"{event.type or 'an event'} names another parent than an earlier event of the same run"
            yield _differs(run, "parent-changed", message, _PARENT, parent, event.parent, event)
        elif event.root != root and (event.root or event.job.detailed):
            message = f"{event.type or 'an event'} names another root than the other events of the same run"
            yield _differs(run, "root-mismatch", message, _ROOT, root, event.root, event)


def _names(*relatives: Relative | None) -> list[object]:
    return [relative and (relative.name, relative.namespace) for relative in relatives]


def _same_root(run: RunSummary, parent: RunSummary) -> Iterator[Finding]:
    root = run.root
    if root is None:
        return
    whose = f"its DAG run {parent.job.name}" if parent.job.kind == "dag" else f"its parent {parent.job.name}"
    if parent.root and root != parent.root:
        yield _differs(run, "root-mismatch", f"it and {whose} name different roots", _ROOT, parent.root, root)
    elif parent.parent is None and root.run_id != parent.run_id and _tells_all(parent):
        message = f"{whose} has no parent and so is the root, but it names another"
        yield _differs(run, "root-mismatch", message, _ROOT, _relative(parent), root)
    elif parent.parent and root.run_id == parent.run_id and not parent.root:
        message = f"it names {whose} as the root, but that run has a parent of its own"
        yield about(run, "root-mismatch", message, path=_ROOT, actual=shown(root))


def _tells_all(run: RunSummary) -> bool:
    """Whether the event that would name its parent is there."""
    return run.events[0].type == "START"


def _own_dag_run(evidence: Evidence) -> Iterator[Finding]:
    dag_runs: dict[object, list[RunSummary]] = defaultdict(list)
    orphans: dict[object, list[RunSummary]] = defaultdict(list)
    for run in evidence.runs:
        if run.job.kind == "dag" and run.job.dag_run_id:
            dag_runs[run.job.dag, run.job.dag_run_id].append(run)
    for run in evidence.runs:
        job, named = run.job, run.parent
        if job.kind != "task" or named is None or job.dag is None:
            continue
        passes = dag_runs.get((job.dag, job.dag_run_id), [])
        own = [dag for dag in passes if _agree(dag.job.clear_number, job.clear_number)]
        parent = evidence.index.named(named)
        if own and parent not in own and not (parent in passes and run.events[0].by_hand):
            message = "its parent is not its own DAG run"
            yield _differs(run, "wrong-parent", message, _PARENT, _relative(own[-1]), named)
        elif (named.name, named.namespace) != (job.dag, job.namespace) or (
            parent and (parent.job.kind == "task" or not _agree(parent.job.dag_run_id, job.dag_run_id))
        ):
            if not parent or is_run_of(parent, named):
                expected = f"this run of {job.dag} in namespace {job.namespace}"
                message = "its parent is not its own DAG run"
                yield about(
                    run, "wrong-parent", message, path=_PARENT, expected=expected, actual=shown(named)
                )
        elif parent:
            yield from _within(run, parent)
        elif job.dag_run_id and job.clear_number is not None:
            orphans[job.dag, job.dag_run_id, job.clear_number].append(run)
    for siblings in orphans.values():
        yield from _siblings_agree(siblings)


def _siblings_agree(siblings: list[RunSummary]) -> Iterator[Finding]:
    """Where the DAG run has no events, its tasks must still name one parent and one root."""
    parent, root = Counter((task.parent, task.root) for task in siblings).most_common(1)[0][0]
    for task in siblings:
        if task.parent != parent:
            message = "it and the other tasks of its DAG run name different parents"
            yield _differs(task, "wrong-parent", message, _PARENT, parent, task.parent)
        elif task.root and root and task.root != root:
            message = "it and the other tasks of its DAG run name different roots"
            yield _differs(task, "root-mismatch", message, _ROOT, root, task.root)


def _within(task: RunSummary, dag: RunSummary) -> Iterator[Finding]:
    if task.execution:
        # The ledger holds each event to its own execution's times, which is stricter.
        return
    first, last = dag.events[0], dag.events[-1]
    for event in task.events:
        if event.time is None or not event.job.detailed:
            continue
        if first.type == "START" and first.time and first.time - event.time > CLOCK_TOLERANCE:
            message = f"{event.type} is dated {span(first.time - event.time)} before its DAG run began"
            yield about(task, "outside-dag-run", message, event, path="eventTime")
        # A task can outlive a DAG run that timed out, but not one that succeeded.
        elif last.type == "COMPLETE" and last.time and event.time - last.time > CLOCK_TOLERANCE:
            message = f"{event.type} is dated {span(event.time - last.time)} after its DAG run completed"
            yield about(task, "outside-dag-run", message, event, path="eventTime")


def _no_cycles(evidence: Evidence) -> Iterator[Finding]:
    reached_from: dict[RunSummary, RunSummary] = {}
    for start in evidence.runs:
        chain: list[RunSummary] = []
        run: RunSummary | None = start
        while run and run not in reached_from:
            reached_from[run] = start
            chain.append(run)
            run = evidence.index.named(run.parent)
        if run and chain and reached_from[run] is start:
            names = [member.job.name for member in chain[chain.index(run) :]]
            names[8:] = ["..."] * (len(names) > 8)
            message = f"the run is its own ancestor: {' -> '.join([*names, run.job.name])}"
            yield about(run, "parent-cycle", message, path=_PARENT)


def _agree(one: object, other: object) -> bool:
    return one is None or other is None or one == other


def is_run_of(run: RunSummary, relative: Relative) -> bool:
    return run.job.name == relative.name and run.job.namespace == relative.namespace


def _relative(run: RunSummary) -> Relative:
    return Relative(run.run_id, run.job.name, run.job.namespace)


def shown(relative: Relative | None) -> str:
    if relative is None:
        return "absent"
    return f"run {relative.run_id} of {relative.name} in namespace {relative.namespace}"


def _differs(
    run: RunSummary,
    rule: str,
    message: str,
    path: str,
    expected: Relative | None,
    actual: Relative | None,
    event: EventSummary | None = None,
) -> Finding:
    return about(run, rule, message, event, path=path, expected=shown(expected), actual=shown(actual))
