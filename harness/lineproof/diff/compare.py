"""Compare two captures: their faults, their runs, and the events of the runs that are in both."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import partial
from typing import Any, NamedTuple

from lineproof.captures import Capture, separate
from lineproof.captures.capture import collector_paused
from lineproof.captures.index import run_id_of
from lineproof.captures.interning import Interner
from lineproof.captures.secrets import Secrets
from lineproof.diff.changes import Difference, What
from lineproof.diff.events import EventComparer
from lineproof.diff.pairing import CapturedRun, Pair, by_identity, pair_by, pair_closest
from lineproof.diff.tally import Tally
from lineproof.diff.wording import FieldChange
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Finding
from lineproof.model.runs import TERMINAL, Run
from lineproof.model.values import dig
from lineproof.verify import verify

# How often a run reports progress depends on how long it took.
_REPEATING = frozenset({"RUNNING", "OTHER"})


class _OfRun(NamedTuple):
    what: What
    message: str


class _OfEvent(NamedTuple):
    event_type: str
    changes: tuple[FieldChange, ...]


_RunChange = _OfRun | _OfEvent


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
    with collector_paused():
        # The comparer knows parts by their identity, so the runs are kept until it is done.
        sides = [[_runs(part, wanted) for part in separate(capture)] for capture in (old, new)]
        paired = _compare_all(by_identity(*sides), EventComparer(secrets), tally, ledgers=ledgers)
    return Difference(_titled(given[0]), _titled(given[1]), tally.changes(), paired)


def _compare_all(
    groups: Iterable[tuple[list[CapturedRun], list[CapturedRun]]],
    comparer: EventComparer,
    tally: Tally,
    *,
    ledgers: bool,
) -> int:
    """Tally the changes of all runs, and return how many runs are in both captures."""
    differences = partial(_differences, comparer)
    compared: list[tuple[Pair, Collection[_RunChange]]] = []
    gone: list[CapturedRun] = []
    came: list[CapturedRun] = []
    for old, new in groups:
        pairs, only_old, only_new = pair_closest(old, new, differences)
        compared += pairs
        gone += only_old
        came += only_new
    if not ledgers:
        # The coordinates then come from the events, and may be the very thing that changed.
        by_job, gone, came = pair_by(gone, came, [lambda one: one.run.job])
        compared += [(pair, differences(pair)) for pair in by_job]
    for (_, after), changes in compared:
        for change in changes:
            if isinstance(change, _OfEvent):
                tally.add_event(change.changes, after.run, change.event_type)
            else:
                tally.add(change.what, change.message, "run", after.run.job)
    for one in gone:
        tally.add("run-removed", f"{_runs_of(one.run)} gone", "run", one.run.job)
    for one in came:
        tally.add("run-added", f"{_runs_of(one.run)} new", "run", one.run.job)
    return len(compared)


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


def _by_type(run: Run) -> dict[str, list[dict[str, Any]]]:
    events: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for event in run.events:
        events[event.type or "untyped"].append(event.data)
    return events


def _ending(run: Run) -> str:
    return run.ends or "no terminal event"


def _differences(comparer: EventComparer, pair: Pair) -> list[_RunChange]:
    old, new = pair
    before, after = _by_type(old.run), _by_type(new.run)
    found: list[_RunChange] = []
    other_ending = old.run.ends != new.run.ends
    if other_ending:
        message = f"the outcome of {new.run.job} went from {_ending(old.run)} to {_ending(new.run)}"
        found.append(_OfRun("outcome-changed", message))
    for kind in sorted({*before, *after} - (TERMINAL if other_ending else set())):
        was, now = before[kind], after[kind]
        if kind in _REPEATING and was and now:
            was, now = was[-1:], now[-1:]
        elif len(was) != len(now):
            message = f"the number of {kind} events in a run went from {len(was)} to {len(now)}"
            found.append(_OfRun("events-changed", message))
        for old_event, new_event in zip(was, now, strict=False):
            if changes := comparer.changes(old, old_event, new, new_event):
                found.append(_OfEvent(kind, tuple(changes)))
    return found
