"""Read a consumer's assets from runs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from lineproof.catalog.consumer import Consumer, Source, load_consumer
from lineproof.catalog.values import CONVERSIONS, emails_past, owner_names
from lineproof.model.runs import Event, Run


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
    last: dict[tuple[str, str, str], Run] = {}
    for run in runs:
        key = (run.namespace, run.job, run.kind)
        if run.kind in consumer.types and (key not in last or _recency(run) > _recency(last[key])):
            last[key] = run
    return [_asset(last[key], consumer) for key in sorted(last)]


def _recency(run: Run) -> tuple[float, float, str]:
    return run.began or 0, run.ended or 0, run.run_id


def _asset(run: Run, consumer: Consumer) -> Asset:
    asset_type = consumer.types[run.kind]
    assigned = Property("assigned", reason=f"assigned by {consumer.name}")
    properties = {
        name: _read(run, source) if source.paths else assigned
        for name, source in asset_type.properties.items()
    }
    return Asset(asset_type.name, run, properties)


def _read(run: Run, source: Source) -> Property:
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


def _convert(raw: Any, source: Source, event: Event) -> tuple[Any, str | None]:
    note = None
    if source.after and isinstance(raw, str) and isinstance(prefix := _at(event.data, source.after), str):
        raw = raw.removeprefix(f"{prefix}.")
    if source.max_emails and (dropped := set(emails_past(source.max_emails, names := owner_names(raw)))):
        raw = [name for name in names if name not in dropped]
        note = (
            f"only the first {source.max_emails} email addresses are kept; lost: {', '.join(sorted(dropped))}"
        )
    return CONVERSIONS[source.conversion](raw), note


def _why_empty(source: Source, events: Sequence[Event]) -> str:
    if not events:
        return f"the run has no {'START' if source.event == 'start' else 'terminal'} event"
    path = source.paths[0]
    facet = ".".join(path.split(".")[:3])
    # The mapping's usual cause would mislead when the whole facet is missing.
    if path.startswith("run.facets.") and all(_at(event.data, facet) is None for event in events):
        return f"the run has no {facet}"
    fact = f"nothing at {' or '.join(source.paths)}"
    cause = _usual_cause(source, _at(events[0].data, "run.facets.processing_engine.version"))
    return f"{cause} ({fact})" if cause else fact


def _usual_cause(source: Source, airflow: Any) -> str | None:
    from packaging.specifiers import SpecifierSet
    from packaging.version import InvalidVersion, Version

    try:
        release = Version(str(airflow)).base_version
    except InvalidVersion:
        release = None
    causes = (
        cause
        for versions, cause in source.if_empty
        if not versions or (release and release in SpecifierSet(versions))
    )
    return next(causes, None)


def _blank(value: Any) -> bool:
    return value is None or value in ("", [], {})


def _at(data: Any, path: str) -> Any:
    """The value at a dotted path. ``[]`` gathers what follows it from each item of a list."""
    head, each, rest = path.partition("[]")
    for key in filter(None, head.split(".")):
        data = data.get(key) if isinstance(data, dict) else None
    if not each:
        return data
    found = (
        [value for item in data if (value := _at(item, rest)) is not None] if isinstance(data, list) else []
    )
    return [leaf for inner in found for leaf in inner] if "[]" in rest else found
