"""A run's dependencies and its parent name runs that exist."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from lineproof.captures.summary import Dependencies, Relative, RunSummary
from lineproof.model.findings import Finding, Severity
from lineproof.rules.evidence import Evidence, about, span
from lineproof.rules.family import is_run_of, shown

_PATH = "run.facets.jobDependencies"
_LISTED = 3


def check(evidence: Evidence) -> Iterator[Finding]:
    links = _Links(evidence)
    for run in evidence.runs:
        yield from links.parent(run)
        for event in run.events:
            if dependencies := event.details.dependencies:
                yield from list(_unchanged(run, dependencies)) or links.dependencies(run, dependencies)
                break


def _unchanged(run: RunSummary, first: Dependencies) -> Iterator[Finding]:
    """Facets add up over a run, so an event may leave this one out. Airflow's DAG events never do."""
    for event in run.events:
        said = event.details.dependencies
        if said == first or (said is None and not (run.job.kind == "dag" and event.job.detailed)):
            continue
        what = "other jobDependencies than an earlier" if said else "no jobDependencies, unlike another"
        message = f"{event.type or 'an event'} has {what} event of the same run"
        expected, actual = _only_in(first, said), _only_in(said, first)
        yield about(run, "dependencies-changed", message, event, path=_PATH, expected=expected, actual=actual)
        return


def _only_in(one: Dependencies | None, other: Dependencies | None) -> str:
    if one is None:
        return "absent"
    other = other or Dependencies(frozenset(), frozenset(), frozenset())
    parts = sorted(f"upstream {shown(entry)}" for entry in one.upstream - other.upstream)
    parts += sorted(f"downstream {shown(entry)}" for entry in one.downstream - other.downstream)
    if (one.upstream, one.downstream) == (other.upstream, other.downstream):
        parts = sorted(" ".join(map(str, filter(None, rule))) for rule in one.conditions - other.conditions)
    return "; ".join(parts[:_LISTED]) + "; ..." * (len(parts) > _LISTED) or "absent"


class _Links:
    def __init__(self, evidence: Evidence) -> None:
        self._index = evidence.index

    @cached_property
    def _first_runs(self) -> dict[tuple[str | None, ...], RunSummary]:
        """The first run of each job in each scenario, and under None in the whole capture."""
        first: dict[tuple[str | None, ...], RunSummary] = {}
        for run in self._index.by_id.values():
            for scenario in (run.scenario, None):
                first.setdefault((scenario, run.job.namespace, run.job.name), run)
        return first

    @cached_property
    def _dag_runs(self) -> set[tuple[str | None, str | None]]:
        return {
            (run.job.dag, run.job.dag_run_id) for run in self._index.by_id.values() if run.job.kind == "dag"
        }

    def _first_run(self, named: Relative, by: RunSummary) -> RunSummary | None:
        """Scenarios run apart, so a job of another scenario is outside this run's capture."""
        return self._first_runs.get((by.scenario, named.namespace, named.name))

    def parent(self, run: RunSummary) -> Iterator[Finding]:
        parent = run.parent
        if parent is None or self._index.named(parent) or not (first := self._first_run(parent, run)):
            return
        severity: Severity = "error"
        if run.job.kind == "task":
            if run.job.dag_run_id and (run.job.dag, run.job.dag_run_id) in self._dag_runs:
                return  # wrong-parent says which run it should be
            # A capture can begin in the middle of one DAG run, and hold the whole of the next.
            severity = "warning" if run.job.dag_run_id else "error"
        yield about(
            run,
            "unknown-parent-run",
            f"its parent is a run of {parent.name} that is not among that job's runs",
            severity=severity,
            path="run.facets.parent.run.runId",
            expected=f"a run of that job, such as {first.run_id}",
            actual=str(parent.run_id),
            hint="Check how the parent's runId reaches this job. A catalog shows it with no parent.",
        )

    def dependencies(self, run: RunSummary, dependencies: Dependencies) -> Iterator[Finding]:
        captured = {(one.namespace, one.name) for one in dependencies.upstream if self._index.named(one)}
        for side, entries in (("upstream", dependencies.upstream), ("downstream", dependencies.downstream)):
            for entry in sorted(entries, key=str):
                if problem := self._problem(run, entry, side):
                    # Of several asset events, the oldest may be from before the capture began.
                    likely = not self._index.named(entry) and (entry.namespace, entry.name) in captured
                    yield about(
                        run,
                        "wrong-dependency",
                        f"its {side} dependency {problem}",
                        severity="warning" if likely else "error",
                        path=f"{_PATH}.{side}",
                        actual=shown(entry),
                    )

    def _problem(self, run: RunSummary, entry: Relative, side: str) -> str | None:
        named = self._index.named(entry)
        if named is run:
            return "is the run itself"
        if named and not is_run_of(named, entry):
            return f"gives the name of {entry.name} and the runId of {named.job.name}"
        if side == "downstream" or entry.run_id is None:
            return None
        if named is None:
            first = self._first_run(entry, run)
            is_earlier = first is not None and _later_by(first, run) < 0
            return f"is a run of {entry.name} that is not among that job's runs" if is_earlier else None
        if named.events[0].type == "START" and (late := _later_by(named, run)) > 0:
            return f"{named.label} began {span(late)} after it"
        return None


def _later_by(run: RunSummary, other: RunSummary) -> float:
    began, other_began = run.events[0].time, other.events[0].time
    return 0 if began is None or other_began is None else began - other_began
