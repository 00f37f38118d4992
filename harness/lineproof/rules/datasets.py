"""The rules about datasets. A run is checked by all its events together, since facets add up."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lineproof.lineage.symlinks import linked_identities
from lineproof.model.datasets import NO_LINEAGE, Dataset, DatasetId, Lineage, accumulate
from lineproof.model.findings import Finding
from lineproof.rules.columns import Inputs, check_columns
from lineproof.rules.dataset_names import check_name, check_symlink, shown
from lineproof.rules.evidence import Evidence, about

#: A finding, and which of the events that were checked together shows it.
_Found = tuple[Finding, int]
_PLACE = ("scenario", "job", "run_id", "run", "event_type", "event")
_UNPARSED = "Rewrite the statement, declare its inputs and outputs, or waive this rule for the job."


def check(evidence: Evidence) -> Iterator[Finding]:
    """A job that repeats a fault in run after run of one scenario is reported once."""
    rules = _Rules(evidence)
    reported: set[tuple[str | None, ...]] = set()
    for run in evidence.runs:
        events = [event for event in run.events if event.details.lineage is not NO_LINEAGE]
        for finding, at in rules.check([event.details.lineage for event in events]) if events else ():
            key = run.scenario, run.job.namespace, run.job.name, finding.message, finding.detail
            if key not in reported:
                reported.add(key)
                place = about(run, finding.rule, finding.message, events[at])
                yield replace(finding, **{name: getattr(place, name) for name in _PLACE})
    for job, lineage, location in evidence.index.static:
        for finding, _ in rules.check([lineage], has_inputs=job is not None):
            if job:
                yield replace(finding, job=job.name, event=location)
            else:
                path = (finding.path or "").replace("outputs[0]", "dataset", 1)
                yield replace(finding, job=lineage.outputs[0].id.name, event=location, path=path)


class _Rules:
    def __init__(self, evidence: Evidence) -> None:
        self._main = linked_identities(_symlinks(evidence))
        # Equal lineage is one object, and most runs of a job have the same. Only recent answers are kept.
        self._recent: dict[tuple[int, ...], list[_Found]] = {}
        self._well_named: set[DatasetId] = set()

    def check(self, events: Sequence[Lineage], *, has_inputs: bool = True) -> list[_Found]:
        key = (has_inputs, *map(id, events))
        if key not in self._recent:
            if len(self._recent) > 1024:
                self._recent.clear()
            self._recent[key] = [*self._each_event(events), *self._together(events, has_inputs)]
        return self._recent[key]

    def _each_event(self, events: Sequence[Lineage]) -> Iterator[_Found]:
        seen: set[int] = set()
        for at, lineage in enumerate(events):
            if id(lineage) in seen:
                continue
            seen.add(id(lineage))
            for side, datasets in (("inputs", lineage.inputs), ("outputs", lineage.outputs)):
                for finding in (*self._names(side, datasets), *_duplicates(side, datasets)):
                    yield finding, at
            for error in lineage.extraction_errors:
                reason = error.message.strip().partition("\n")[0]
                message = f"the producer could not extract all lineage: {reason}"
                path = "run.facets.extractionError"
                finding = Finding("extraction-error", message, path=path, hint=_UNPARSED, detail=error.task)
                yield finding, at

    def _names(self, side: str, datasets: Sequence[Dataset]) -> Iterator[Finding]:
        for index, dataset in enumerate(datasets):
            if dataset.id not in self._well_named:
                if not (findings := check_name(dataset.id)):
                    self._well_named.add(dataset.id)
                yield from (replace(f, path=f"{side}[{index}].{f.path}") for f in findings)
            for number, link in enumerate(dataset.symlinks or ()):
                path = f"{side}[{index}].facets.symlinks.identifiers[{number}]"
                yield from (replace(f, path=f"{path}.{f.path}") for f in check_symlink(link))

    def _together(self, events: Sequence[Lineage], has_inputs: bool) -> Iterator[_Found]:
        places = {
            dataset.id: (at, index)
            for at, lineage in enumerate(events)
            for index, dataset in enumerate(lineage.outputs)
            if dataset.column_lineage
        }
        if not places:
            return
        whole = accumulate(events)
        inputs = Inputs(whole.inputs, self._main) if has_inputs else None
        for output in whole.outputs:
            for finding in check_columns(output, inputs):
                at, index = places[output.id]
                yield replace(finding, path=f"outputs[{index}].facets.columnLineage"), at


def _symlinks(evidence: Evidence) -> set[tuple[DatasetId, DatasetId]]:
    """A symlink holds for the dataset, whichever run sent it."""
    lineages = (
        *(static.lineage for static in evidence.index.static),
        *{id(e.details.lineage): e.details.lineage for run in evidence.runs for e in run.events}.values(),
    )
    return {
        (dataset.id, link)
        for lineage in lineages
        for dataset in (*lineage.inputs, *lineage.outputs)
        for link in dataset.symlinks or ()
    }


def _duplicates(side: str, datasets: Sequence[Dataset]) -> Iterator[Finding]:
    if len(datasets) < 2:
        return
    first: dict[DatasetId, int] = {}
    for index, dataset in enumerate(datasets):
        if first.setdefault(dataset.id, index) != index:
            message = f"{shown(dataset.id)} is among the event's {side} more than once"
            yield Finding("duplicate-dataset", message, path=f"{side}[{index}]")
    for dataset in datasets:
        for link in dataset.symlinks or ():
            if link != dataset.id and link in first:
                message = f"the event's {side} hold both {shown(dataset.id)} and its symlink {shown(link)}"
                yield Finding("duplicate-dataset", message, "warning", path=f"{side}[{first[link]}]")
