"""Updating templates for all events of one job and type: the flat spelling, and the ``events`` of ours."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from lineproof.expected.model import Subject
from lineproof.expected.template.counts import Count, parse_count
from lineproof.matching.context import Judge
from lineproof.model.findings import Finding
from lineproof.model.runs import TERMINAL
from lineproof.record.facts import FactReader
from lineproof.record.flat import event_template
from lineproof.record.update.editing import Editor
from lineproof.record.update.entries import Entries
from lineproof.record.update.fix_values import Mender, is_handwritten
from lineproof.record.update.source import Spot
from lineproof.record.update.versions import NOWHERE, Reach
from lineproof.record.update.walking import Accepted, Here, Visit, Walker, events_of

# By job and event type: the templates, and how many events there must be.
_Written = dict[tuple[str, str], tuple[list[Spot], Count]]


@dataclass(frozen=True, slots=True)
class Pools:
    reach: Reach
    reader: FactReader
    waived: Collection[Finding]

    def mend(self, entries: Entries, judge: Judge) -> None:
        editor, walker, accepted = entries.editor, Walker(self.reach, judge), Accepted(self.waived)
        written = _flat(editor.root) if judge.file.flat else _ours(entries)
        by_place: dict[tuple[Spot, str], list[Visit]] = defaultdict(list)
        events = {job: self._events(job, judge) for job in dict.fromkeys(job for job, _ in written)}
        for (job, kind), (spots, count) in written.items():
            places = events[job][kind]
            if len(places) not in count:
                if judge.file.flat and not any(spot.own("$count") for spot in spots):
                    # A run that now ends another way is still worth a template.
                    unlisted = [
                        of for of in sorted(TERMINAL) if kind in TERMINAL and (job, of) not in written
                    ]
                    others = [here for of in unlisted for here in events[job].pop(of, [])]
                    self._recount(editor, spots, places, others, walker)
                continue
            each = [(spots[0], index) for index in range(len(places))]
            for spot, index in each if len(spots) == 1 else walker.pair_up(spots, places).items():
                for visit in walker.walk(spot, places[index]):
                    if visit.holds or not accepted.covers(visit):
                        by_place[visit.spot, visit.aspect].append(visit)
        mender = Mender(editor, self.reach, self.reader.writer)
        for visits in by_place.values():
            if not all(visit.holds for visit in visits):
                mender.mend(visits)

    def _events(self, job: str, judge: Judge) -> dict[str | None, list[Here]]:
        by_type: dict[str | None, list[Here]] = defaultdict(list)
        for run in judge.by_job.get(job, ()):
            for here in events_of(run, judge.scope(Subject(job), run, {}), self.reader, self.reach):
                by_type[here.occasion.event.type].append(here)
        return by_type

    def _recount(
        self, editor: Editor, spots: list[Spot], places: Sequence[Here], others: list[Here], walker: Walker
    ) -> None:
        templates = [spot for spot in spots if not spot.own("$absent")]
        paired = walker.pair_up(templates, places)
        spare = [spot for spot in templates if spot not in paired]
        free = [here for index, here in enumerate(places) if index not in paired.values()]
        for spot in [*spare[len(free) :], *(spot for spot in spots if spot not in templates)]:
            if not is_handwritten(spot):
                editor.remove(spot)
        later = editor.root.children[editor.root.children.index(spots[-1]) + 1 :]
        for here in [*free[len(spare) :], *others]:
            template = event_template(here.value, here.steadied, self.reader.writer)
            editor.insert(editor.root, template, before=later[0] if later else None)


def _flat(root: Spot) -> _Written:
    pools: dict[tuple[str, str], list[Spot]] = defaultdict(list)
    for spot in root.children:
        members = spot.members()
        pools[members["job"].members()["name"].text, members["eventType"].text.upper()].append(spot)
    written = {}
    for key, spots in pools.items():
        number = sum(not spot.own("$absent") for spot in spots)
        given = next(filter(None, (spot.own("$count") for spot in spots)), None)
        written[key] = spots, parse_count(given.data(), NOWHERE) if given else Count(number, number)
    return written


def _ours(entries: Entries) -> _Written:
    spots = entries.top["events"].children if "events" in entries.top else []
    lines = Counter(spot.line for spot in spots)
    by_line = {spot.line: spot.members().get("match") for spot in spots if lines[spot.line] == 1}
    return {
        (entry.subject.job, entry.type): (match.children if match.kind == "list" else [match], entry.count)
        for entry in entries.file.events
        if (match := by_line.get(entry.location.line or 0))
    }
