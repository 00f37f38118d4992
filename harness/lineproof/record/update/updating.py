"""Bringing an existing file up to date, a pass at a time, by the smallest changes to its text."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lineproof.expected import ExpectedFile, loads
from lineproof.expected.entries import BUILT_IN, words_in_expressions
from lineproof.expected.model import BLOCKS, RunExpectation
from lineproof.expected.schema import ROW_KEYS
from lineproof.expected.template.paths import MISSING
from lineproof.matching import RunPair
from lineproof.matching.context import Judge
from lineproof.matching.runs import pair_runs
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Finding
from lineproof.normalize import fingerprint
from lineproof.record.facts import PLAIN, SET, FactReader
from lineproof.record.parts import Part
from lineproof.record.templates import set_items
from lineproof.record.update.editing import Editor
from lineproof.record.update.entries import Entries
from lineproof.record.update.fix_runs import Reshaper
from lineproof.record.update.fix_values import Mender
from lineproof.record.update.pools import Pools
from lineproof.record.update.source import Spot
from lineproof.record.update.versions import Reach
from lineproof.record.update.walking import Accepted, Here, Visit, Walker, events_of

# A pass can uncover work for the next, as when a new run's entry then meets the shared checks.
_PASSES = 12
_FORMS = {form: re.compile(re.escape(form).replace("%s", r"(\w+)")) for form in (PLAIN, SET)}


@dataclass(slots=True)
class Updater:
    part: Part
    path: Path
    reach: Reach
    reader: FactReader
    #: What the file's waivers and known bugs accept, which must stay as it is.
    waived: Collection[Finding]

    def updated(self, text: str) -> str:
        """The text with all that can be mended. What cannot is left for `verify` to report."""
        reshaper = Reshaper(self.part, self.reach, self.reader, self.waived)
        pools = Pools(self.reach, self.reader, self.waived)
        file = self._load(text)
        for _ in range(_PASSES):
            for step in (reshaper.reshape, self._mend_fields, pools.mend, reshaper.pin_new_runs):
                editor = self._editor(text)
                judge = Judge(file, self.part.runs, self.part.ledger, self.part.scenario)
                step(Entries(editor, self.reach, file), judge)
                if (changed := editor.result()) == text:
                    continue
                try:
                    changed = self._tidied(changed)
                    text, file = changed, self._load(changed)
                    break
                except LineproofError:
                    # A change that the format forbids, beside what a person wrote, is not made.
                    continue
            else:
                break
        return text

    def _load(self, text: str) -> ExpectedFile:
        return loads(text, self.path, airflow=self.reach.airflow, provider=self.reach.provider)

    def _editor(self, text: str) -> Editor:
        return Editor(text, is_json=self.path.suffix.lower() == ".json")

    def _tidied(self, text: str) -> str:
        """Without the variables that no template uses any more, since those would stop the file loading."""
        editor = self._editor(text)
        top, words = editor.root.members(), words_in_expressions(editor.root.data())
        sections = [top[name] for name in ("all_runs", "all_tasks", "all_dags") if name in top]
        sections += [inner for name in ("templates", "runs") if name in top for inner in top[name].children]
        for section in sections:
            table, each = section.own("vars"), section.own("each")
            columns = [column for row in (each.children if each else ()) for column in row.children]
            for spot in [*(table.children if table else ()), *columns]:
                if spot.key and spot.name.isidentifier() and spot.name not in words | ROW_KEYS:
                    editor.remove(spot)
        return editor.result()

    def _mend_fields(self, entries: Entries, judge: Judge) -> None:
        pairs = [pair for pair in pair_runs(judge) if pair.expectation and pair.run]
        if judge.file.flat or not any(pair.distance > len(pair.faults) for pair in pairs):
            return
        walker, accepted = Walker(self.reach, judge), Accepted(self.waived)
        # Failing runs first: of the others, only visits to the places that fail need to be kept.
        pairs.sort(key=lambda pair: pair.distance == len(pair.faults))
        by_place: dict[tuple[Spot, str], list[Visit]] = defaultdict(list)
        of_runs: dict[int, list[Visit]] = defaultdict(list)
        failing: set[Spot] = set()
        for pair in pairs:
            for visit in self._visits(pair, entries, judge, walker):
                if not visit.holds and accepted.covers(visit):
                    continue
                failing |= set() if visit.holds else {visit.spot}
                if pair.distance > len(pair.faults) or visit.spot in failing:
                    by_place[visit.spot, visit.aspect].append(visit)
                    of_runs[id(pair.expectation)].append(visit)
        settled = self._revalue(entries, of_runs)
        entries.finish()
        mender = Mender(entries.editor, self.reach, self.reader.writer)
        for (spot, _), visits in by_place.items():
            if spot not in settled and not all(visit.holds for visit in visits):
                mender.mend(visits)

    def _visits(self, pair: RunPair, entries: Entries, judge: Judge, walker: Walker) -> Iterator[Visit]:
        assert pair.expectation and pair.run
        row = pair.expectation
        scope = judge.scope(row.subject, pair.run, row.variables)
        places = list(events_of(pair.run, scope, self.reader, self.reach))
        for section in entries.sections(row):
            members = section.members()
            owned = self.reach.owns(members.get("when"))
            for name, block in members.items():
                for here in places if name in BLOCKS else ():
                    if (types := BLOCKS[name]) is None or here.occasion.event.type in types:
                        yield from walker.walk(
                            block, Here(here.occasion, (), here.value, here.steadied, owned)
                        )

    def _revalue(self, entries: Entries, of_runs: dict[int, list[Visit]]) -> set[Spot]:
        """Where a failing template is a variable, change its value. Return the places that are seen to."""
        settled: set[Spot] = set()
        wanted: dict[str, dict[int, Any]] = defaultdict(dict)
        entangled = {
            word
            for spot in entries.editor.root.walk()
            if not _variable(spot)
            for word in words_in_expressions(spot.text)
        }
        for key, visits in of_runs.items():
            by_name: dict[str, list[Visit]] = defaultdict(list)
            for visit in visits:
                if (found := _variable(visit.spot)) and found[0] not in entangled:
                    by_name[found[0]].append(visit)
            for name, uses in by_name.items():
                if all(visit.holds for visit in uses):
                    continue
                values = [self._datum(visit) for visit in uses]
                if MISSING not in values and len(set(map(fingerprint, values))) == 1:
                    wanted[name][key] = values[0]
                    settled.update(visit.spot for visit in uses)
        for name, values_of in wanted.items():
            self._set_variable(entries, name, values_of)
        return settled

    def _datum(self, visit: Visit) -> Any:
        """What a variable must be for the visit to hold, or ``MISSING`` if no plain value would do."""
        here, form = visit.here, (_variable(visit.spot) or ("", PLAIN))[1]
        if here.value is MISSING:
            return None if form == PLAIN else MISSING
        value = here.steadied if form == PLAIN else set_items(here.steadied)
        return value if self.reader.writer.is_plain(value, here.steps[-1]) else MISSING

    def _set_variable(self, entries: Entries, name: str, values: dict[int, Any]) -> None:
        by_source: dict[Spot | None, list[RunExpectation]] = defaultdict(list)
        for expectation in entries.file.runs:
            by_source[entries.source_of(expectation, name)].append(expectation)
        for source, users in by_source.items():
            changed = [user for user in users if id(user) in values]
            lines = [entries.line_of(user) for user in users]
            if (
                source
                and len(changed) == len(users)
                and len({fingerprint(values[id(u)]) for u in users}) == 1
            ):
                owned = all(line and line.owned and _lies_in(source, line.entry) for line in lines)
                self.reach.assign(entries.editor, source, values[id(users[0])], owned=owned)
            else:
                for user in changed:
                    entries.change(user, **{name: values[id(user)]})


def _variable(spot: Spot) -> tuple[str, str] | None:
    """The variable that a template consists of, and the form of its expression."""
    for form, pattern in _FORMS.items() if "{{" in spot.text else ():
        if (found := pattern.fullmatch(spot.text)) and found[1] not in BUILT_IN:
            return found[1], form
    return None


def _lies_in(spot: Spot | None, outer: Spot | None) -> bool:
    while spot is not None and spot is not outer:
        spot = spot.parent
    return spot is not None
