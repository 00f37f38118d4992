"""Properties that a catalog must be able to read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from lineproof.expected.document import suggestion
from lineproof.expected.model import CatalogExpectation, Subject
from lineproof.expected.template.paths import MISSING
from lineproof.expected.template.templates import Check
from lineproof.matching.bindings import named
from lineproof.matching.context import Compared, MatchContext
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Finding
from lineproof.model.values import path_text

if TYPE_CHECKING:
    from lineproof.catalog import Asset, Consumer

_RULE = "catalog-mismatch"


def consumer_of(entry: CatalogExpectation) -> Consumer:
    """The entry's mapping, once it is known to have each property that the entry names."""
    from lineproof.catalog import load_consumer

    try:
        consumer = load_consumer(entry.consumer)
    except LineproofError as error:
        raise LineproofError(error.message, error.location or entry.location) from None
    kind = "task" if entry.subject.task else "dag"
    sources = consumer.types[kind].properties if kind in consumer.types else {}
    for name in (*entry.required, *entry.values):
        place = entry.values[name].location if name in entry.values else entry.location
        if name not in sources:
            raise LineproofError(
                f"{consumer.name} has no {kind} property {name!r}. {suggestion(name, sources)}", place
            )
        if not sources[name].paths:
            raise LineproofError(f"{consumer.name} assigns {name} itself, so no event can decide it", place)
    return consumer


def _assets(context: MatchContext, entry: CatalogExpectation) -> tuple[Consumer, list[Asset]]:
    from lineproof.catalog import assets

    consumer = consumer_of(entry)
    if entry.consumer not in context.assets:
        context.assets[entry.consumer] = assets(context.runs, consumer)
    return consumer, [asset for asset in context.assets[entry.consumer] if named(entry.subject, asset.run)]


def compared(context: MatchContext) -> Iterator[Compared]:
    for entry in context.file.catalog:
        _, chosen = _assets(context, entry)
        for found in (
            asset.properties[name] for asset in chosen for name in (*entry.required, *entry.values)
        ):
            if found.event and found.path:
                path = tuple(found.path.partition("[]")[0].split("."))
                yield Compared(found.event, [Check("holds", "", found.value, entry.location, path)])


def check(context: MatchContext, entry: CatalogExpectation) -> Iterator[Finding]:
    consumer, chosen = _assets(context, entry)
    if not chosen:
        message = f"{consumer.name} would have no asset for it, since it has no events"
        yield context.finding(_RULE, message, job=entry.subject.job, location=entry.location)
    for asset in chosen:
        yield from _properties(context, entry, asset, consumer.name)


def _properties(
    context: MatchContext, entry: CatalogExpectation, asset: Asset, consumer: str
) -> Iterator[Finding]:
    run, values = asset.run, asset.values

    def finding(name: str, expected: str, actual: Any, **more: Any) -> Finding:
        found = asset.properties[name]
        state = "would be empty" if found.state == "empty" else "would have another value"
        return context.finding(
            _RULE,
            f"{name} {state} in {consumer}",
            run,
            found.event,
            path=found.path,
            expected=context.cut(expected),
            actual="empty" if actual is MISSING else context.shown(actual),
            hint=found.reason,
            **more,
        )

    for name in entry.required:
        if name not in values:
            yield finding(name, "a value", MISSING, location=entry.location)
    scope = context.scope(Subject(run.job, run.dag, run.task), run, {"event": None, "event_type": None})
    for name, template in entry.values.items():
        for check in context.decided(template.compare(values.get(name, MISSING), scope)):
            if check.outcome == "differs":
                where = path_text(check.path)
                expected = "empty" if check.expected == "absent" else check.expected
                yield finding(
                    name,
                    f"{expected} at {where}" if where else expected,
                    check.actual,
                    location=check.location,
                )
            elif check.outcome == "unsure":
                message = f"only a ledger knows what {name} should be"
                context.skip_field(context.needs_ledger(message, check.location))
