"""A capture: events, with their ledger when there is one."""

from __future__ import annotations

import gc
import shutil
import sys
import weakref
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import orjson

from lineproof.captures.files import temporary_file, writing
from lineproof.captures.index import RunIndex, canonical, run_id_of
from lineproof.captures.join import apart, join
from lineproof.captures.ledger_file import ledger_path, read_ledger
from lineproof.captures.reading import LEDGER_SUFFIX, Entry, read_entries
from lineproof.captures.secrets import recover
from lineproof.captures.summary import RunSummary, in_time_order
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.ledger import DagRunRecord, Ledger
from lineproof.model.runs import Event, Run
from lineproof.model.times import instant

#: Sees each event once: its data, its canonical text, its file and line, and its run if it has one.
Inspector = Callable[[dict[str, Any], bytes, str, int, RunSummary | None], None]
_LISTED = 30


class Capture:
    """The events of a scenario, read from disk when they are asked for."""

    def __init__(self, path: Path | str, ledger: Ledger | None = None, *, name: str | None = None) -> None:
        self.path = Path(path)
        self.ledger = ledger
        self.name = name or str(path)
        self._index: RunIndex | None = None
        self._runs: dict[str, Run] = {}

    def __repr__(self) -> str:
        return f"Capture({self.name!r})"

    @classmethod
    def open(cls, path: Path | str) -> Capture:
        """Open a file, a folder, or standard input as ``-``, with the ledger that lies beside it."""
        if str(path) == "-":
            return cls._spooled(sys.stdin.buffer, "<stdin>")
        path = Path(path)
        if not path.exists():
            raise LineproofError("no such file or folder", Location(str(path)))
        if path.name.endswith(LEDGER_SUFFIX):
            raise LineproofError("is a ledger. Name the events file beside it", Location(str(path)))
        if not path.is_file() and not path.is_dir():
            with path.open("rb") as pipe:
                return cls._spooled(pipe, str(path))
        capture = cls(path)
        if ledger_path(path).is_file():
            ledger, leaks = read_ledger(ledger_path(path))
            capture.ledger = replace(ledger, secrets=recover(leaks, (e[0] for e in capture.entries())))
        return capture

    @classmethod
    def of(cls, events: Iterable[dict[str, Any]], ledger: Ledger | None = None) -> Capture:
        """A capture of events that are in memory."""
        capture = cls._temporary("<events>", ledger)
        with writing(capture.path), capture.path.open("wb") as file:
            file.writelines(orjson.dumps(event) + b"\n" for event in events)
        return capture

    @classmethod
    def _spooled(cls, stream: IO[bytes], name: str) -> Capture:
        """A pipe can be read only once, and a capture is read again for each question."""
        capture = cls._temporary(name, None)
        with writing(capture.path), capture.path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        return capture

    @classmethod
    def _temporary(cls, name: str, ledger: Ledger | None) -> Capture:
        capture = cls(temporary_file(), ledger, name=name)
        weakref.finalize(capture, capture.path.unlink, missing_ok=True)
        return capture

    @property
    def airflow(self) -> str | None:
        """Airflow's version, from the ledger or else the events."""
        return self.ledger.airflow if self.ledger else self.index().airflow

    @property
    def provider(self) -> str | None:
        """The OpenLineage provider's version, from the ledger or else the events."""
        return self.ledger.provider if self.ledger else self.index().provider

    def entries(self) -> Iterator[Entry]:
        return read_entries(self.path, self.name)

    def events(self) -> Iterator[Event]:
        """Every event, streamed in the order of the file."""
        for data, _, file, line in self.entries():
            yield Event(data, Location(file, line))

    def index(self, inspect: Inspector | None = None) -> RunIndex:
        """A summary of each run, joined to the ledger. ``inspect`` sees each event in the same pass."""
        if self._index is None or inspect:
            self._index = None
            index = RunIndex()
            with collector_paused():
                for data, _, file, line in self.entries():
                    text = canonical(data)
                    summary = index.add(data, text, file, line)
                    if inspect:
                        inspect(data, text, file, line, summary)
            index.finish()
            join(index, self.ledger)
            self._index = index
        return self._index

    def runs(
        self,
        *,
        task: str | None = None,
        dag: str | None = None,
        job: str | None = None,
        kind: str | None = None,
        iteration: int | None = None,
        map_index: int | None = None,
        try_number: int | None = None,
        trajectory: int | None = None,
        ends: str | None = None,
        scenario: str | None = None,
    ) -> list[Run]:
        """The runs that fit every filter given, in the order they began."""
        wanted = (task, dag, job, kind, iteration, map_index, try_number, trajectory, ends, scenario)

        def fits(summary: RunSummary) -> bool:
            of, end = summary.job, summary.end
            facts = (of.task, of.dag, of.name, of.kind, *summary.position, end and end.type, summary.scenario)
            return all(want is None or want == fact for want, fact in zip(wanted, facts, strict=True))

        return self.load([summary for summary in self.index().by_id.values() if fits(summary)])

    def run(self, **filters: Any) -> Run:
        """The one run that fits the filters of `runs`."""
        found = self.runs(**filters)
        if len(found) == 1:
            return found[0]
        labels = [run.label for run in found or self.index().by_id.values()]
        if len(labels) > _LISTED:
            labels[_LISTED:] = [f"and {len(labels) - _LISTED:,} more"]
        asked = ", ".join(f"{key}={value!r}" for key, value in filters.items())
        problem = f"{len(found)} runs fit run({asked}):" if found else f"no run fits run({asked}). There are:"
        raise LineproofError("\n  ".join([problem, *(labels or ["none"])]))

    def load(
        self,
        summaries: Sequence[RunSummary],
        transform: Callable[[dict[str, Any]], dict[str, Any]] | None = None,
    ) -> list[Run]:
        """These runs with their events. Only the events asked for are kept in memory.

        ``transform`` may replace each event by an equal one that takes less memory.
        """
        wanted = {summary.run_id: summary for summary in summaries if summary.run_id not in self._runs}
        if wanted:
            events: dict[str, list[Event]] = defaultdict(list)
            for data, _, file, line in self.entries():
                if (run_id := run_id_of(data)) is not None and run_id in wanted:
                    events[run_id].append(Event(transform(data) if transform else data, Location(file, line)))
            dag_runs = self._dag_runs()
            for run_id, summary in wanted.items():
                self._runs[run_id] = _run(summary, events[run_id], dag_runs)
        return [self._runs[summary.run_id] for summary in summaries]

    def load_apart(self, summaries: Sequence[RunSummary]) -> list[Run]:
        """Like `load`, but executions that share a runId are a run each, so that each can be checked."""
        runs, dag_runs = [], self._dag_runs()
        for summary, run in zip(summaries, self.load(summaries), strict=True):
            parts = apart(self.index(), summary)
            if len(parts) == 1:
                runs.append(run)
                continue
            # A run's events are in the same order as their summaries.
            events = dict(zip(map(id, summary.events), run.events, strict=True))
            runs += [_run(part, [events[id(event)] for event in part.events], dag_runs) for part in parts]
        return runs

    def _dag_runs(self) -> dict[Any, DagRunRecord]:
        records = self.ledger.dag_runs if self.ledger else ()
        return {(run.dag_id, run.dag_run_id, run.clear_number): run for run in records}


@contextmanager
def collector_paused() -> Iterator[None]:
    """Events hold no cycles, and each full collection would visit every run that has been read so far."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _run(summary: RunSummary, events: list[Event], dag_runs: dict[Any, DagRunRecord]) -> Run:
    job, parent = summary.job, summary.parent
    times = [event.time for event in summary.events if event.time is not None]
    places = {(event.file, event.line): place for place, event in enumerate(summary.events)}
    if len(places) == len(summary.events):
        events.sort(
            key=lambda event: places.get((event.location.file, event.location.line or 0), len(places))
        )
    else:
        # Events of an array can share a line.
        events.sort(key=_time_order)
    return Run(
        run_id=summary.run_id,
        job=job.name,
        namespace=job.namespace,
        events=tuple(events),
        kind=job.kind,
        scenario=summary.scenario,
        dag=job.dag,
        dag_run_id=job.dag_run_id,
        task=job.task,
        clear_number=job.clear_number,
        parent_id=parent.run_id if parent else None,
        began=min(times, default=None),
        ended=max(times, default=None),
        execution=summary.execution,
        dag_run=dag_runs.get((job.dag, job.dag_run_id, job.clear_number)),
        **summary.position._asdict(),
    )


def _time_order(event: Event) -> tuple[float, int, int]:
    return in_time_order(instant(event.data.get("eventTime")), event.type, zlib.crc32(canonical(event.data)))
