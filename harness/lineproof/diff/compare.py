"""Compare two captures: their faults, their runs, and the events of the runs that are in both."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from functools import partial
from typing import Any

from lineproof.captures import Capture
from lineproof.captures.index import run_id_of
from lineproof.captures.interning import Interner
from lineproof.captures.secrets import Secrets
from lineproof.diff.changes import Difference, What
from lineproof.diff.fields import FieldComparer
from lineproof.diff.pairing import SteadyRun, pair_runs
from lineproof.diff.tally import Tally
from lineproof.diff.wording import Wording, type_of
from lineproof.expected.template.expressions import accepts
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Finding
from lineproof.model.runs import TERMINAL, Run
from lineproof.model.values import dig
from lineproof.normalize import Pattern, sample
from lineproof.normalize.relations import NamedValues
from lineproof.verify import verify

# How often a run reports progress depends on how long it took.
_REPEATING = frozenset({"RUNNING", "OTHER"})


def compare(old: Capture, new: Capture, *, scenarios: Collection[str] | None = None) -> Difference:
    """How ``new`` differs from ``old``. ``scenarios`` leaves out the others that the ledgers name."""
    secrets = Secrets(s for c in (old, new) if c.ledger for s in c.ledger.secrets)
    tally = Tally(secrets.mask)
    ledgers = bool(old.ledger and new.ledger)
    given = old, new
    if not ledgers:
        # What only one side knows, such as iterations, would look like a change.
        old, new = (Capture(c.path, name=c.name) if c.ledger else c for c in given)
    wanted = scenarios if ledgers else None
    _compare_rules(_faults(old, wanted), _faults(new, wanted), tally)
    if not old.index().events and not new.index().events:
        raise LineproofError(f"neither {old.name} nor {new.name} holds any event")
    pairs, gone, came = pair_runs(_runs(old, wanted), _runs(new, wanted), ledgers=ledgers)
    for steady in gone:
        tally.add("run-removed", f"{_runs_of(steady.run)} gone", "run", steady.run.job)
    for steady in came:
        tally.add("run-added", f"{_runs_of(steady.run)} new", "run", steady.run.job)
    comparer, wording = FieldComparer(), Wording(secrets)
    for before, after in pairs:
        if before.digest != after.digest:
            _compare_runs(before, after, comparer, wording, tally)
    return Difference(_titled(given[0]), _titled(given[1]), tally.changes(), len(pairs))


def _runs_of(run: Run) -> str:
    return f"runs of {run.job} are" if run.run_id else f"events about {run.job} are"


def _titled(capture: Capture) -> str:
    versions = {"Airflow": capture.airflow, "provider": capture.provider}
    known = ", ".join(f"{name} {version}" for name, version in versions.items() if version)
    return f"{capture.name} ({known})" if known else capture.name


def _faults(capture: Capture, scenarios: Collection[str] | None) -> list[Finding]:
    return [
        finding
        for finding in verify(capture).findings
        if finding.severity == "error" and (scenarios is None or finding.scenario in scenarios)
    ]


def _compare_rules(old: list[Finding], new: list[Finding], tally: Tally) -> None:
    """A fault that lies between events, such as a shared runId, is named best by the rule that it breaks."""
    sides: tuple[tuple[What, str, list[Finding], list[Finding]], ...] = (
        ("rule-broken", "now breaks", new, old),
        ("rule-mended", "no longer breaks", old, new),
    )
    for what, verb, own, other in sides:
        on_both = {(finding.rule, finding.job) for finding in other}
        first: dict[str, Finding] = {}
        for finding in own:
            if (finding.rule, finding.job) not in on_both:
                example = first.setdefault(finding.rule, finding)
                subject = f"{example.run or example.job}: " if example.run or example.job else ""
                tally.add(what, f"{verb} {finding.rule}: {subject}{example.message}", "finding", finding.job)


def _runs(capture: Capture, scenarios: Collection[str] | None) -> list[Run]:
    """The runs, and each job or dataset event as if it were one."""
    everything = capture.load(list(capture.index().by_id.values()), Interner())
    runs = [run for run in everything if scenarios is None or run.scenario in scenarios]
    if sum(len(run.events) for run in everything) < capture.index().events:
        for event in capture.events():
            if run_id_of(event.data) is None:
                name = dig(event.data, "job", "name") or dig(event.data, "dataset", "name")
                runs.append(Run("", str(name), "", (event,)))
    return runs


def _by_type(steady: SteadyRun) -> dict[str, list[dict[str, Any]]]:
    events: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for event, steadied in zip(steady.run.events, steady.events, strict=True):
        events[event.type or "untyped"].append(steadied)
    return events


def _ending(run: Run) -> str:
    return run.ends or "no terminal event"


def _compare_runs(
    old: SteadyRun, new: SteadyRun, comparer: FieldComparer, wording: Wording, tally: Tally
) -> None:
    before, after, run = _by_type(old), _by_type(new), new.run
    other_ending = old.run.ends != run.ends
    if other_ending:
        message = f"the outcome of {run.job} went from {_ending(old.run)} to {_ending(run)}"
        tally.add("outcome-changed", message, "run", run.job)
    for kind in sorted({*before, *after} - (TERMINAL if other_ending else set())):
        was, now = before[kind], after[kind]
        if kind in _REPEATING and was and now:
            was, now = was[-1:], now[-1:]
        elif len(was) != len(now):
            message = f"the number of {kind} events in a run went from {len(was)} to {len(now)}"
            tally.add("events-changed", message, "run", run.job)
        for events in zip(was, now, strict=False):
            tally.add_event(
                wording.changes(comparer.compare(*events, partial(_alike, new.values))), run, kind
            )


def _alike(values: NamedValues, old: Any, new: Any) -> bool:
    """A value may be known to vary in one capture only, such as a fixed date that was recent then."""
    before, after = sample(old), sample(new)
    if isinstance(before, list | dict | tuple):
        return False
    if isinstance(old, Pattern):
        return accepts(old.shown, after, values)
    return type_of(old) == type_of(new) and bool(before == after)
