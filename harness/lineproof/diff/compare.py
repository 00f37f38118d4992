"""Comparing two captures, and saying each change once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, get_args

from lineproof.captures import Capture
from lineproof.captures.index import run_id_of
from lineproof.captures.secrets import Secrets
from lineproof.catalog import affected
from lineproof.diff.changes import Change, Difference, What
from lineproof.diff.fields import FieldChange, FieldComparer
from lineproof.diff.pairing import SteadyRun, pair_runs
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Finding
from lineproof.model.runs import TERMINAL, Run
from lineproof.model.values import dig
from lineproof.verify import verify

_EXAMPLES = 3
_SENTENCES: dict[What, str] = {
    "field-retyped": "{path} changed {detail}",
    "facet-removed": "the facet {path} is gone",
    "facet-added": "the facet {path} is new",
    "dataset-removed": "{detail} is no longer among the {path}",
    "dataset-added": "{detail} is now among the {path}",
    "field-removed": "{path} is gone",
    "field-added": "{path} is new",
    "item-removed": "{path} lost an item",
    "item-added": "{path} gained an item",
    "field-changed": "{path} changed {detail}",
}
_HARMLESS = frozenset(
    {"rule-mended", "field-changed", "item-added", "run-added", "dataset-added", "facet-added", "field-added"}
)
# Consumers store what they know of a job under these.
_IDENTITY = ("job.namespace", "job.name", "run.facets.parent.")
# How often a run reports progress depends on how long it took.
_REPEATING = frozenset({"RUNNING", "OTHER"})


@dataclass(slots=True)
class _Tally:
    count: int = 0
    jobs: dict[str, None] = field(default_factory=dict)
    kinds: set[str] = field(default_factory=set)
    types: set[str] = field(default_factory=set)
    values: dict[tuple[str, str], None] = field(default_factory=dict)


class _Tallies:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._by_change: dict[tuple[What, str, str, str | None], _Tally] = defaultdict(_Tally)

    def add(self, what: What, message: str, unit: str, job: str | None, path: str | None = None) -> _Tally:
        tally = self._by_change[what, message, unit, path]
        tally.count += 1
        if job:
            tally.jobs[job] = None
        return tally

    def add_field(self, change: FieldChange, run: Run, event_type: str) -> None:
        message = _SENTENCES[change.what].format(path=change.path, detail=change.detail).rstrip()
        tally = self.add(change.what, message, "event", run.job, change.path)
        tally.kinds.add(run.kind)
        tally.types.add(event_type)
        if change.what.startswith(("field", "item")) and len(tally.values) < _EXAMPLES:
            tally.values[change.old, change.new] = None

    def changes(self) -> Iterator[Change]:
        mask = self._secrets.mask
        for (what, message, unit, path), tally in self._by_change.items():
            kinds = sorted(tally.kinds - {"other"})
            properties = tuple(dict.fromkeys(p for kind in kinds for p in affected(path or "", kind)))
            read = what in ("field-changed", "item-added") and bool(
                properties or (path or "").startswith(_IDENTITY)
            )
            yield Change(
                what,
                mask(message),
                read or what not in _HARMLESS,
                tally.count,
                unit,
                tuple(map(mask, sorted(tally.jobs))),
                path and mask(path),
                tuple(sorted(tally.types)),
                tuple((mask(old), mask(new)) for old, new in tally.values),
                properties,
            )


def compare(old: Capture, new: Capture, *, scenarios: Collection[str] | None = None) -> Difference:
    """How ``new`` differs from ``old``. ``scenarios`` leaves out the others that the ledgers name."""
    tallies = _Tallies(Secrets(s for c in (old, new) if c.ledger for s in c.ledger.secrets))
    ledgers = bool(old.ledger and new.ledger)
    given = old, new
    if not ledgers:
        # What only one side knows, such as iterations, would look like a change.
        old, new = (Capture(c.path, name=c.name) if c.ledger else c for c in given)
    wanted = scenarios if ledgers else None
    _compare_rules(_faults(old, wanted), _faults(new, wanted), tallies)
    if not old.index().events and not new.index().events:
        raise LineproofError(f"neither {old.name} nor {new.name} holds any event")
    pairs, gone, came = pair_runs(_runs(old, wanted), _runs(new, wanted), ledgers=ledgers)
    for steady in gone:
        tallies.add("run-removed", f"{_runs_of(steady.run)} gone", "run", steady.run.job)
    for steady in came:
        tallies.add("run-added", f"{_runs_of(steady.run)} new", "run", steady.run.job)
    comparer = FieldComparer()
    for before, after in pairs:
        if before.digest != after.digest:
            _compare_runs(before, after, comparer, tallies)
    order = get_args(What)
    changes = sorted(tallies.changes(), key=lambda c: (not c.breaking, order.index(c.what), c.message))
    return Difference(_titled(given[0]), _titled(given[1]), tuple(changes), len(pairs))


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


def _compare_rules(old: list[Finding], new: list[Finding], tallies: _Tallies) -> None:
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
                tallies.add(
                    what, f"{verb} {finding.rule}: {subject}{example.message}", "finding", finding.job
                )


def _runs(capture: Capture, scenarios: Collection[str] | None) -> list[Run]:
    """The runs, and each job or dataset event as if it were one."""
    everything = capture.runs()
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


def _compare_runs(old: SteadyRun, new: SteadyRun, comparer: FieldComparer, tallies: _Tallies) -> None:
    before, after, run = _by_type(old), _by_type(new), new.run
    other_ending = old.run.ends != run.ends
    if other_ending:
        message = f"the outcome of {run.job} went from {_ending(old.run)} to {_ending(run)}"
        tallies.add("outcome-changed", message, "run", run.job)
    for kind in sorted({*before, *after} - (TERMINAL if other_ending else set())):
        was, now = before[kind], after[kind]
        if kind in _REPEATING and was and now:
            was, now = was[-1:], now[-1:]
        elif len(was) != len(now):
            message = f"the number of {kind} events in a run went from {len(was)} to {len(now)}"
            tallies.add("events-changed", message, "run", run.job)
        for events in zip(was, now, strict=False):
            seen = set()
            for change in comparer.compare(*events):
                if (key := (change.what, change.path, change.detail)) not in seen:
                    seen.add(key)
                    tallies.add_field(change, run, kind)
