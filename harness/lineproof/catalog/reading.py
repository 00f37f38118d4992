"""Read a consumer's assets from runs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

from lineproof.captures import Capture, separate
from lineproof.captures.secrets import Secrets
from lineproof.captures.summary import RunSummary
from lineproof.catalog.consumer import Consumer, PropertySource, load_consumer
from lineproof.catalog.values import CONVERSIONS, emails_past, owner_names
from lineproof.expected.versions import within
from lineproof.model.runs import Event, Run
from lineproof.model.values import dig

_Item = TypeVar("_Item")
_Job = tuple[str, str, str]
_Recency = tuple[float, float, str]


@dataclass(frozen=True, slots=True)
class Property:
    """One column of an asset."""

    #: ``assigned`` means that the consumer makes the value up itself, so no event can decide it.
    state: Literal["filled", "empty", "assigned"]
    #: None unless it is filled.
    value: Any = None
    #: Where it was read, or first looked for.
    path: str | None = None
    #: Why it is not filled, or what was left out of it.
    reason: str | None = None
    event: Event | None = None


@dataclass(frozen=True, slots=True)
class Asset:
    """A job as the consumer would show it after its last run."""

    #: The consumer's name for this kind of asset: ``AirflowTask``.
    type: str
    run: Run
    properties: Mapping[str, Property]

    @property
    def kind(self) -> str:
        return self.run.kind

    @property
    def job(self) -> str:
        return self.run.job

    @property
    def values(self) -> dict[str, Any]:
        """The properties that are filled."""
        return {name: found.value for name, found in self.properties.items() if found.state == "filled"}

    @property
    def status(self) -> str | None:
        """How the last run ended, or its latest event type while it has not."""
        return self.run.ends or self.run.events[-1].type

    @property
    def duration(self) -> float | None:
        """Seconds that the last run took, where it has both a start and an end."""
        run = self.run
        if run.start and run.end and run.began is not None and run.ended is not None:
            return round(run.ended - run.began, 6)
        return None


def assets(runs: Iterable[Run], consumer: Consumer | str = "atlan") -> list[Asset]:
    """One asset for each job that the consumer knows, read from the run that began last."""
    if isinstance(consumer, str):
        consumer = load_consumer(consumer)
    ranked = (((r.namespace, r.job, r.kind), (r.began or 0, r.ended or 0, r.run_id), r) for r in runs)
    return [_asset(run, consumer) for run in _latest(ranked) if run.kind in consumer.types]


def assets_of(capture: Capture, consumer: Consumer) -> list[Asset]:
    """The assets of a capture, with secrets masked. Only the last runs are held in memory."""
    secrets = Secrets(capture.ledger.secrets if capture.ledger else ())
    mask = secrets.mask

    def ranked(part: Capture, run: RunSummary) -> tuple[_Job, _Recency, tuple[Capture, RunSummary]]:
        job, times = run.job, [event.time for event in run.events if event.time is not None] or [0]
        return (job.namespace, job.name, job.kind), (min(times), max(times), run.run_id), (part, run)

    def masked(run: Run) -> Run:
        events = tuple(Event(secrets.mask_value(event.data), event.location) for event in run.events)
        return replace(
            run, run_id=mask(run.run_id), job=mask(run.job), namespace=mask(run.namespace), events=events
        )

    parts = separate(capture)
    latest = _latest(ranked(part, run) for part in parts for run in part.index().by_id.values())
    last = [run for part in parts for run in part.load([run for owner, run in latest if owner is part])]
    return [_asset(masked(run), consumer) for run in last if run.kind in consumer.types]


def _latest(ranked: Iterable[tuple[_Job, _Recency, _Item]]) -> list[_Item]:
    return list({job: item for job, _, item in sorted(ranked, key=lambda entry: entry[:2])}.values())


def _asset(run: Run, consumer: Consumer) -> Asset:
    asset_type = consumer.types[run.kind]
    assigned = Property("assigned", reason=f"assigned by {consumer.name}")
    properties = {
        name: _read(run, source) if source.paths else assigned
        for name, source in asset_type.properties.items()
    }
    return Asset(asset_type.name, run, properties)


def _read(run: Run, source: PropertySource) -> Property:
    chosen = {"start": [run.start], "end": [run.end]}.get(source.event, run.events[::-1])
    events = [event for event in chosen if event]
    for path in source.paths:
        for event in events:
            raw = _at(event.data, path)
            if _blank(raw):
                continue
            try:
                value, note = _convert(raw, source, event)
            except ValueError as wanted:
                shown = json.dumps(raw, ensure_ascii=False)
                shown = shown if len(shown) <= 80 else f"a value of {len(shown)} characters"
                return Property("empty", None, path, f"{path} is {shown}, which is not {wanted}", event)
            if not _blank(value):
                return Property("filled", value, path, note, event)
    return Property("empty", None, source.paths[0], _why_empty(source, events), events[0] if events else None)


def _convert(raw: Any, source: PropertySource, event: Event) -> tuple[Any, str | None]:
    note = None
    if source.after and isinstance(raw, str) and isinstance(prefix := _at(event.data, source.after), str):
        raw = raw.removeprefix(f"{prefix}.")
    if source.max_emails and (dropped := set(emails_past(source.max_emails, names := owner_names(raw)))):
        raw = [name for name in names if name not in dropped]
        note = (
            f"only the first {source.max_emails} email addresses are kept; lost: {', '.join(sorted(dropped))}"
        )
    return CONVERSIONS[source.conversion](raw), note


def _why_empty(source: PropertySource, events: Sequence[Event]) -> str:
    if not events:
        return f"the run has no {'START' if source.event == 'start' else 'terminal'} event"
    facets = [".".join(path.split(".")[:3]) for path in source.paths if path.startswith("run.facets.")]
    # The mapping's usual cause would mislead when the whole facet is missing.
    if facets and all(_at(event.data, facet) is None for event in events for facet in facets):
        return f"the run has no {facets[0]}"
    fact = f"nothing at {' or '.join(source.paths)}"
    airflow = str(_at(events[0].data, "run.facets.processing_engine.version"))
    causes = [cause for versions, cause in source.if_empty if not versions or within(airflow, versions)]
    return f"{causes[0]} ({fact})" if causes else fact


def _blank(value: Any) -> bool:
    return value is None or value in ("", [], {})


def _at(data: Any, path: str) -> Any:
    """The value at a dotted path. ``[]`` gathers what follows it from each item of a list."""
    head, each, rest = path.partition("[]")
    data = dig(data, *filter(None, head.split(".")))
    if not each:
        return data
    found = (
        [value for item in data if (value := _at(item, rest)) is not None] if isinstance(data, list) else []
    )
    return [leaf for inner in found for leaf in inner] if "[]" in rest else found
