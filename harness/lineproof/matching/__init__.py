"""Match runs against an expected file. Each entry of the file is one check, and gets one result."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from lineproof.expected import ExpectedFile
from lineproof.matching import bindings, catalog, events, logs, runs, silences
from lineproof.matching.context import Compared, MatchContext, in_scope, label
from lineproof.matching.runs import RunPair
from lineproof.model.findings import CheckResult, Finding, Location
from lineproof.model.ledger import Ledger
from lineproof.model.runs import Run
from lineproof.model.values import KeyPath

__all__ = [
    "RULES",
    "RunPair",
    "covered",
    "evaluate",
    "in_scope",
    "list_checks",
    "match",
    "pairs",
    "unknown_versions",
    "unused_blocks",
]

RULES = (
    "field-mismatch",
    "wrong-ending",
    "missing-run",
    "unexpected-run",
    "event-count",
    "execution-mismatch",
    "no-such-task",
    "broken-binding",
    "log-mismatch",
    "catalog-mismatch",
    "unknown-version",
    "not-emitted",
    "stale-not-emitted",
    "needs-ledger",
)


class Evaluation(NamedTuple):
    results: list[CheckResult]
    #: The places of the blocks that were compared with at least one event.
    applied: frozenset[Location]


def _checks(context: MatchContext) -> Iterator[tuple[CheckResult, Callable[[], Iterable[Finding]]]]:
    """Each check of the file, with the function that evaluates it."""
    file, pairing = context.file, runs.Pairing(context)
    for row in file.runs:
        name = f"runs: {label(row.subject, row.coordinates)}"
        yield CheckResult(name, row.location), partial(pairing.check, row)
    top = file.location
    if file.closed or file.runs:
        yield CheckResult("no other runs", top), pairing.unexpected
    if file.state == "failed":
        yield CheckResult("state", top), partial(runs.check_state, context)
    for silence in file.silences:
        name = f"runs: {label(silence.subject, silence.coordinates)}"
        yield CheckResult(name, silence.location), partial(silences.check, context, silence)
    for entry in file.events:
        name = f"events: {entry.type} of {entry.subject.job}"
        yield CheckResult(name, entry.location), partial(events.check, context, entry)
    for binding in file.bindings:
        name = f"bindings: {binding.kind}"
        yield CheckResult(name, binding.location), partial(bindings.check, context, binding)
    for log in file.logs:
        yield CheckResult(f"logs: {log.wording}", log.location), partial(logs.check, context, log)
    for asset in file.catalog:
        name = f"catalog: {asset.subject.job}"
        yield CheckResult(name, asset.location), partial(catalog.check, context, asset)


def list_checks(file: ExpectedFile) -> list[CheckResult]:
    """The file's checks, not evaluated."""
    return [check for check, _ in _checks(MatchContext(file, (), None, None))]


def evaluate(
    file: ExpectedFile,
    runs: Sequence[Run],
    ledger: Ledger | None = None,
    scenario: str | None = None,
    project_jobs: frozenset[str] | None = None,
) -> Evaluation:
    """A result for each check. ``project_jobs`` names every DAG and task of the project, if that is known."""
    context = MatchContext(file, runs, ledger, scenario, project_jobs=project_jobs)
    results = [replace(check, findings=tuple(find())) for check, find in _checks(context)]
    # A field that could not be compared is a check of its own, so the rest of its entry still counts.
    for finding in (*context.unchecked.values(), *context.stale_entries()):
        results.append(CheckResult(finding.path or finding.rule, finding.location, (finding,)))
    if not any(finding.fails() for result in results for finding in result.findings):
        blocks = {block.template.location: block.key for row in file.runs for block in row.blocks}
        # A block of the shared file may apply to another DAG.
        own = [(key, place) for place, key in blocks.items() if place.file == str(file.path)]
        results += unused_blocks(own, context.applied)
    return Evaluation(results, frozenset(context.applied))


def unused_blocks(blocks: Iterable[tuple[str, Location]], applied: Set[Location]) -> Iterator[CheckResult]:
    """A result for each block, such as ``fail``, that no event was compared with."""
    for name, place in blocks:
        if place not in applied:
            message = f"no run has an event for the checks under `{name}`"
            yield CheckResult(name, place, (Finding("unused-check", message, "unchecked", location=place),))


def match(
    file: ExpectedFile, runs: Sequence[Run], ledger: Ledger | None = None, scenario: str | None = None
) -> list[Finding]:
    """The findings of all of the file's checks."""
    if file.undecided:
        return list(unknown_versions(file))
    return [found for result in evaluate(file, runs, ledger, scenario).results for found in result.findings]


def unknown_versions(file: ExpectedFile) -> Iterator[Finding]:
    """Why a file with `undecided` conditions cannot be evaluated."""
    for name, place in dict(reversed(file.undecided)).items():
        product = "Airflow" if name == "airflow" else "the provider"
        message = f"the file depends on the version of {product}, which the capture does not give"
        hint = "Keep the ledger beside the events, or include events that name the version."
        yield Finding("unknown-version", message, location=place, hint=hint)


def pairs(
    file: ExpectedFile, runs: Sequence[Run], ledger: Ledger | None = None, scenario: str | None = None
) -> list[RunPair]:
    """Each run with its row: one that it fits, or else the nearest that lacks a run."""
    return _pairs(MatchContext(file, runs, ledger, scenario))


def _pairs(context: MatchContext) -> list[RunPair]:
    return list(runs.pair_runs(context))


def covered(
    file: ExpectedFile, runs: Sequence[Run], ledger: Ledger | None = None, scenario: str | None = None
) -> dict[Location, set[KeyPath]]:
    """The paths of each event, by its place, whose values the file checks. A path covers all below it."""
    context = MatchContext(file, runs, ledger, scenario, tracing=True)
    paired = [pair for pair in _pairs(context) if pair.expectation]
    compared = [found for pair in paired for found in pair.compared]
    compared += [Compared(event, ()) for pair in paired if pair.run for event in pair.run.events]
    paths: dict[Location, set[KeyPath]] = defaultdict(set)
    for event, checks in [
        *compared,
        *events.compared(context),
        *bindings.compared(context),
        *catalog.compared(context),
    ]:
        paths[event.location] |= {("eventType",), ("job", "name")}
        paths[event.location] |= {check.path for check in checks if check.outcome in ("holds", "differs")}
    return dict(paths)
