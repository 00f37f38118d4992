"""The one matcher: runs and an expected file in, findings out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from lineproof.expected import ExpectedFile
from lineproof.matching import bindings, catalog, events, logs, runs, silences
from lineproof.matching.context import Compared, MatchContext, in_scope
from lineproof.matching.runs import RunPair
from lineproof.model.findings import Finding, Location
from lineproof.model.ledger import Ledger
from lineproof.model.runs import Run
from lineproof.model.values import KeyPath

__all__ = ["RULES", "RunPair", "covered", "in_scope", "match", "pairs"]

RULES = (
    "field-mismatch",
    "wrong-ending",
    "missing-run",
    "unexpected-run",
    "event-count",
    "execution-mismatch",
    "broken-binding",
    "log-mismatch",
    "catalog-mismatch",
    "unknown-version",
    "not-emitted",
    "needs-ledger",
)
_CHECKS = (runs.check, silences.check, events.check, bindings.check, logs.check, catalog.check)


def match(
    file: ExpectedFile, runs: Sequence[Run], ledger: Ledger | None = None, scenario: str | None = None
) -> list[Finding]:
    """Everything in which the runs differ from the file, and then the checks that could not be made."""
    context = MatchContext(file, runs, ledger, scenario)
    if file.undecided:
        return list(_undecided(context))
    return [finding for check in _CHECKS for finding in check(context)] + list(context.unchecked.values())


def pairs(
    file: ExpectedFile, runs: Sequence[Run], ledger: Ledger | None = None, scenario: str | None = None
) -> list[RunPair]:
    """Each run with the row that it is judged by: one that it fits, or else the nearest that lacks a run."""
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


def _undecided(context: MatchContext) -> Iterator[Finding]:
    for name, place in dict(reversed(context.file.undecided)).items():
        product = "Airflow" if name == "airflow" else "the provider"
        message = f"the file depends on the version of {product}, which the capture does not give"
        hint = "Keep the ledger beside the events, or include events that name the version."
        yield context.finding("unknown-version", message, location=place, hint=hint)
