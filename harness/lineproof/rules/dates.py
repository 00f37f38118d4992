"""A DAG run and its tasks give the same dates, and no interval ends before it starts."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from lineproof.captures.summary import Dates, EventSummary, RunSummary
from lineproof.model.findings import Finding
from lineproof.model.times import instant
from lineproof.rules.evidence import Evidence, about

_WORDS = Dates(
    "logical date", "data interval start", "data interval end", "nominal start time", "nominal end time"
)
_INTERVALS = (("data_interval_start", "data_interval_end"), ("nominal_start", "nominal_end"))
_NOMINAL = {"nominal_start": "nominalStartTime", "nominal_end": "nominalEndTime"}


def check(evidence: Evidence) -> Iterator[Finding]:
    first: dict[object, Dates] = {}
    differing: dict[object, list[tuple[RunSummary, EventSummary]]] = {}
    in_order = None
    for run in evidence.runs:
        for event in run.events:
            dates = event.details.dates
            if dates is not in_order:
                if (finding := _reversed(run, event)) is None:
                    in_order = dates
                else:
                    yield finding
                    break
        for event in run.events:
            key, dates = _dag_run(run, event), event.details.dates
            if key and first.setdefault(key, dates) is not dates:
                differing.setdefault(key, [])
    for run in evidence.runs if differing else ():
        for event in run.events:
            if (events := differing.get(_dag_run(run, event))) is not None:
                events.append((run, event))
    for events in differing.values():
        yield from _disagreements(events)


def _dag_run(run: RunSummary, event: EventSummary) -> object:
    """None for a job that a task began, which has dates of its own."""
    if run.job.kind == "other":
        return None
    job = event.job if event.job.dag_run_id else run.job
    return job.dag_run_id and (run.scenario, job.namespace, job.dag, job.dag_run_id, job.clear_number)


def _reversed(run: RunSummary, event: EventSummary) -> Finding | None:
    for start_field, end_field in _INTERVALS:
        start, end = getattr(event.details.dates, start_field), getattr(event.details.dates, end_field)
        since, until = (None, None) if start == end else (instant(start), instant(end))
        if since is not None and until is not None and until < since:
            message = f"its {getattr(_WORDS, end_field)} is before its {getattr(_WORDS, start_field)}"
            path, expected = _path(event, end_field), f"{start} or later"
            return about(run, "dates-reversed", message, event, path=path, expected=expected, actual=end)
    return None


def _disagreements(events: list[tuple[RunSummary, EventSummary]]) -> Iterator[Finding]:
    """The value that most events give is taken as right. An event may leave a date out."""
    counts = Counter(event.details.dates for _, event in events)
    reported: set[RunSummary] = set()
    for position, field in enumerate(Dates._fields):
        # One instant can be written in several ways.
        values = {text: instant(text) or text for dates in counts if (text := dates[position])}
        votes: dict[object, int] = defaultdict(int)
        for dates, count in counts.items():
            if text := dates[position]:
                votes[values[text]] += count
        if len(votes) < 2:
            continue
        usual = max(votes, key=votes.__getitem__)
        expected = next(text for text, value in values.items() if value == usual)
        for run, event in events:
            if (text := event.details.dates[position]) and values[text] != usual and run not in reported:
                reported.add(run)
                message = f"its {_WORDS[position]} differs from that in the other events of its DAG run"
                path = _path(event, field)
                yield about(run, "dates-differ", message, event, path=path, expected=expected, actual=text)


def _path(event: EventSummary, field: str) -> str:
    if field in _NOMINAL:
        return f"run.facets.nominalTime.{_NOMINAL[field]}"
    return f"run.facets.{'airflowDagRun' if event.job.kind == 'dag' else 'airflow'}.dagRun.{field}"
