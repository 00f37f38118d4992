"""A run's iteration, where neither a ledger nor its events give it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from lineproof.expected import ExpectedFile
from lineproof.model.findings import Location
from lineproof.model.runs import Run


def with_iterations(file: ExpectedFile, runs: list[Run]) -> tuple[list[Run], frozenset[str], Location | None]:
    """Give runs, which are in time order, the iterations that the file lists for their task.

    Also returns the coordinates that stay unknown, and the first entry that the events could not answer.
    """
    said = {run.job for run in runs if run.iteration is not None}
    silent = {run.job for run in runs} - said
    rows = [
        row for row in file.runs if row.subject.job in silent and row.coordinates.get("iteration") is not None
    ]
    if not rows:
        return runs, frozenset(), None
    if file.setup.steps or any(row.coordinates.get("trajectory") not in (None, 1) for row in rows):
        # A cleared loop goes back, so the order in time says nothing.
        return runs, frozenset({"iteration", "trajectory"}), rows[0].location
    listed: dict[tuple[str, object], set[int]] = defaultdict(set)
    for row in rows:
        listed[row.subject.job, row.coordinates.get("map_index", "any")].add(row.coordinates["iteration"])
    coming: dict[object, list[int]] = {}
    latest: dict[object, Run] = {}
    inferred = []
    for run in runs:
        key = run.job, run.map_index, run.dag_run_id
        if key not in coming:
            coming[key] = sorted(listed[run.job, run.map_index] | listed[run.job, "any"], reverse=True)
        before = latest.get(key)
        if before is None and not coming[key]:
            inferred.append(run)
            continue
        if before and (run.try_number or 0) > (before.try_number or 0):
            iteration = before.iteration
        else:
            iteration = coming[key].pop() if coming[key] else (latest[key].iteration or 0) + 1
        latest[key] = replace(run, iteration=iteration, trajectory=1)
        inferred.append(latest[key])
    return inferred, frozenset(), rows[0].location
