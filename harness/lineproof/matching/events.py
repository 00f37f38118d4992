"""The events of one job and type, pooled over its runs, as in the provider's flat format."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from lineproof.expected.model import EventExpectation
from lineproof.expected.template.counts import ONE
from lineproof.matching import existence
from lineproof.matching.assigning import FEW, Want, assign, follow, nearest
from lineproof.matching.context import Compared, MatchContext, differences
from lineproof.model.findings import Finding
from lineproof.model.runs import Event, Run


def check(context: MatchContext, entry: EventExpectation) -> Iterator[Finding]:
    pool = _pool(context, entry)
    number = len(pool)
    if number in entry.count and not pool:
        yield from existence.check(context, entry.subject, entry.location)
    # Under "<=" a template may go without an event; under ">=" each needs one.
    lacking = entry.count.least > 0 and number < len(entry.templates)
    if number not in entry.count or lacking:
        found = f"the job has {number or 'no'} {entry.type} event{'s' * (number > 1)}"
        yield context.finding(
            "event-count",
            f"{found}, and should have none: {entry.reason}" if entry.reason else found,
            job=entry.subject.job,
            event_type=entry.type,
            expected=str(entry.count)
            if number not in entry.count
            else f"{len(entry.templates)}, one a template",
            actual=str(number),
            location=entry.location,
            run_id=pool[-1][0].run_id if pool else None,
            event=pool[-1][1].location if pool else None,
        )
    for run, result in _paired(context, entry, pool):
        yield from context.findings(run, [result])


def compared(context: MatchContext) -> Iterator[Compared]:
    for entry in context.file.events:
        yield from (result for _, result in _paired(context, entry, _pool(context, entry)))


def _pool(context: MatchContext, entry: EventExpectation) -> list[tuple[Run, Event]]:
    runs = context.by_job.get(entry.subject.job, ())
    return [(run, event) for run in runs for event in run.events if event.type == entry.type]


def _paired(
    context: MatchContext, entry: EventExpectation, pool: list[tuple[Run, Event]]
) -> Iterator[tuple[Run, Compared]]:
    templates = entry.templates

    def result(template: int, number: int) -> Compared:
        run, event = pool[number]
        return context.compare(templates[template], event, context.scope(entry.subject, run, {}))

    if len(templates) == 1:
        yield from ((run, result(0, number)) for number, (run, _) in enumerate(pool))
        return
    fitting: dict[tuple[int, int], Compared] = {}

    def fits(template: int, number: int) -> bool:
        if not differences([found := result(template, number)]):
            fitting[template, number] = found
        return (template, number) in fitting

    def read(number: int, chain: Any) -> Any:
        return follow(pool[number][1].data, chain)

    pinning = len(templates) > FEW and context.emitted is None
    wants = [Want(ONE, t.location, dict(t.pins({})) if pinning else {}, t) for t in templates]
    assignment = assign(wants, len(pool), read, fits)
    paired = [(template, number) for template, given in enumerate(assignment.given) for number in given]
    short = [template for template, given in enumerate(assignment.given) if not given]
    for template, number in [
        *paired,
        *nearest(assignment, short, lambda t, n: (differences([result(t, n)]),)),
    ]:
        if number is not None:
            yield pool[number][0], fitting.get((template, number)) or result(template, number)
