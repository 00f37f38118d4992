"""Log records that a scenario must, or must not, have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from lineproof.expected.model import LogExpectation, Subject
from lineproof.matching import existence
from lineproof.matching.context import MatchContext
from lineproof.model.findings import Finding
from lineproof.model.ledger import LogRecord

_COMPARED = 500


def check(context: MatchContext, entry: LogExpectation) -> Iterator[Finding]:
    logs = context.ledger.logs if context.ledger else None
    records = [record for record in logs or () if context.scenario in (None, record.scenario)]
    if logs is None:
        yield context.needs_ledger(
            f"the capture has no logs to show a record that {entry.wording}", entry.location
        )
        return
    found = [record for record in records if entry.accepts(record)]
    if len(found) in entry.count:
        if not found and (dag := entry.dag or context.file.dag):
            subject = Subject(f"{dag}.{entry.task}" if entry.task else dag, dag, entry.task)
            if entry.dag or not any(entry.task in tasks for tasks in context.tasks.values()):
                yield from existence.check(context, subject, entry.location)
        return
    kind = f"{entry.level} " if entry.level else "log "
    source = f" of task {entry.task}" if entry.task else ""
    near = found[0] if found else _nearest(entry, records)
    number = "too many" if len(found) > entry.count.least else "too few" if found else "no"
    yield context.finding(
        "log-mismatch",
        f"{number} {kind}records{source} whose message {entry.wording}",
        job=f"{entry.dag or context.file.dag}.{entry.task}" if entry.task else entry.dag or context.file.dag,
        expected=str(entry.count),
        actual=str(len(found)),
        location=entry.location,
        detail=near and context.cut(f"{'first' if found else 'nearest'}: {_line(near)}"),
    )


def _line(record: LogRecord) -> str:
    return (
        f"{record.level} {record.logger}{f' in {record.task_id}' if record.task_id else ''}: {record.message}"
    )


def _nearest(entry: LogExpectation, records: Sequence[LogRecord]) -> LogRecord | None:
    """One with the right message and another level or task; or else the one that shares most of its text."""
    if worded := [record for record in records if entry.is_in(record.message)]:
        return worded[0]
    distinct = list({record.message: record for record in records}.values())[:_COMPARED]
    return max(
        distinct,
        key=lambda record: (
            SequenceMatcher(None, entry.wording, record.message[:300]).find_longest_match().size
        ),
        default=None,
    )
