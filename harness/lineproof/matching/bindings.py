"""Checks across runs."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from lineproof.expected.model import Binding, Selector, Subject
from lineproof.expected.template.paths import MISSING
from lineproof.expected.template.templates import Check
from lineproof.matching.context import Compared, MatchContext
from lineproof.model.findings import Finding
from lineproof.model.globs import glob_match
from lineproof.model.runs import Event, Run
from lineproof.model.times import instant
from lineproof.model.values import dig, path_text

_RULE = "broken-binding"
_Picked = list[tuple[Run, Selector]]


class _Reading(NamedTuple):
    run: Run
    event: Event
    check: Check

    @property
    def key(self) -> str:
        return json.dumps(_by_value(self.check.actual), sort_keys=True)


def _by_value(value: Any) -> Any:
    return int(value) if type(value) is float and value.is_integer() else value


def named(subject: Subject, run: Run) -> bool:
    """Whether a subject, in whose names ``*`` is any text, names a run."""
    kind = "task" if subject.task else "dag" if subject.dag else run.kind
    if run.kind != kind or not glob_match(run.job, subject.job):
        return False
    return subject.dag is None or glob_match(run.dag or "", subject.dag)


def check(context: MatchContext, binding: Binding) -> Iterator[Finding]:
    selectors = (*binding.runs, *binding.others)
    asked = {*binding.per, *(key for selector in selectors for key in selector.coordinates)}
    picked, others = _picked(context, binding.runs), _picked(context, binding.others)
    if context.ledger is None and _iteration_unknown(context, asked, selectors):
        yield context.needs_ledger(
            "this binding depends on iterations, which the events do not say", binding.location
        )
        return
    empty = [
        (selector, subject)
        for selector in selectors
        for subject in selector.subjects
        if not any(by is selector and named(subject, run) for run, by in (*picked, *others))
    ]
    for selector, subject in empty:
        message = "this binding selects no such run"
        yield context.finding(_RULE, message, job=subject.job, location=selector.location)
    if empty:
        return
    if binding.others:
        later = _grouped(others, binding)
        for key, group in _grouped(picked, binding).items():
            relate = _parents if binding.kind == "parent" else _order
            yield from relate(
                context, binding, [run for run, _ in group], [run for run, _ in later.get(key, ())]
            )
    else:
        yield from _values(context, binding, picked)


def compared(context: MatchContext) -> Iterator[Compared]:
    for binding in context.file.bindings:
        for reading in _readings(binding, _picked(context, binding.runs)):
            yield Compared(reading.event, [reading.check])


def _iteration_unknown(context: MatchContext, asked: set[str], selectors: Sequence[Selector]) -> bool:
    if not asked & {"iteration", "trajectory"}:
        return False
    runs = [run for run in context.runs if any(named(s, run) for by in selectors for s in by.subjects)]
    return bool(runs) and all(run.iteration is None for run in runs)


def _picked(context: MatchContext, selectors: Sequence[Selector]) -> _Picked:
    return [
        (run, selector)
        for selector in selectors
        for run in context.runs
        if any(named(subject, run) for subject in selector.subjects)
        and all(context.coordinate(run, key) in values for key, values in selector.coordinates.items())
    ]


def _grouped(picked: _Picked, binding: Binding) -> dict[Hashable, _Picked]:
    groups: dict[Hashable, _Picked] = defaultdict(list)
    for run, selector in picked:
        groups[tuple(getattr(run, name) for name in binding.per)].append((run, selector))
    return groups


def _readings(binding: Binding, picked: _Picked) -> Iterator[_Reading]:
    for run, selector in picked:
        for event in run.events:
            if selector.path and binding.event in (None, event.type):
                path, value = selector.path.find(event.data)
                outcome: Any = "differs" if value is MISSING else "holds"
                yield _Reading(run, event, Check(outcome, "present", value, binding.location, path))


def _values(context: MatchContext, binding: Binding, picked: _Picked) -> Iterator[Finding]:
    if binding.kind == "distinct" and len({run.run_id for run, _ in picked}) < 2:
        yield context.finding(
            _RULE, "`distinct` selects only one run", picked[0][0], location=binding.location
        )
    for run, _ in picked:
        if binding.event and all(event.type != binding.event for event in run.events):
            yield context.finding(
                _RULE, f"the run has no {binding.event} event", run, location=binding.location
            )
    for group in _grouped(picked, binding).values():
        first: dict[str, _Reading] = {}
        for reading in _readings(binding, group):
            run, event, found = reading
            if found.actual is MISSING:
                checks = context.emitted.excuse([found], event.data) if context.emitted else [found]
                yield from context.findings(run, [Compared(event, checks)], _RULE)
                continue
            other = first.setdefault(reading.key if binding.kind == "distinct" else "", reading)
            if binding.kind == "same" and other.key != reading.key:
                words = f"is not the same as in the {other.event.type} event of {other.run.label}"
                expected = context.shown(other.check.actual)
            elif binding.kind == "distinct" and other.run.run_id != run.run_id:
                words, expected = f"should differ from that of {other.run.label}", "a value of its own"
            else:
                continue
            path, actual = path_text(found.path), context.shown(found.actual)
            yield context.finding(
                _RULE,
                f"{path} {words}",
                run,
                event,
                path=path,
                expected=expected,
                actual=actual,
                location=binding.location,
            )


def _parents(
    context: MatchContext, binding: Binding, runs: list[Run], parents: list[Run]
) -> Iterator[Finding]:
    allowed = {(parent.run_id, parent.job, parent.namespace) for parent in parents}
    wanted = (
        f"{parents[0].label} ({parents[0].run_id})" if len(parents) == 1 else f"one of {len(parents)} runs"
    )
    for run in runs:
        for event in run.events:
            facet = dig(event.data, "run", "facets", "parent")
            given = dig(facet, "run", "runId"), dig(facet, "job", "name"), dig(facet, "job", "namespace")
            if not all(isinstance(part, str) for part in given) or given not in allowed:
                yield context.finding(
                    _RULE,
                    f"the {event.type} event names {'another' if facet else 'no'} parent",
                    run,
                    event,
                    path="run.facets.parent",
                    expected=wanted,
                    actual=context.cut("{1} ({0}) in namespace {2}".format(*given)) if facet else "absent",
                    location=binding.location,
                )


def _order(context: MatchContext, binding: Binding, runs: list[Run], later: list[Run]) -> Iterator[Finding]:
    first = min(later, key=lambda run: run.began or 0, default=None)
    for run in runs:
        if first is None:
            message = "no run is selected that should come after it"
        elif run.end is None or run.ended is None:
            message = f"it should end before {first.label} starts, and never ends"
        elif first.began is None:
            message = f"it should end before {first.label} starts, which has no time"
        elif (overlap := _end_of(run) - first.began) > 0:
            message = f"it should end before {first.label} starts, and ends {overlap:.6g} s after"
        else:
            continue
        yield context.finding(_RULE, message, run, run.end, location=binding.location)


def _end_of(run: Run) -> float:
    """An OTHER event may follow the terminal one."""
    return instant(run.end.data.get("eventTime") if run.end else None) or run.ended or 0
