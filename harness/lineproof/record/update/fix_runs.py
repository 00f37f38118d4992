"""Update which runs a file expects, and how they end."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

from lineproof.expected.entries import subjects
from lineproof.expected.model import RunExpectation
from lineproof.expected.nodes import Node
from lineproof.matching import RunPair
from lineproof.matching.context import MatchContext
from lineproof.model.findings import Finding
from lineproof.model.runs import Run
from lineproof.record.facts import KEYS, LENGTH, URLS, FactReader, grouped
from lineproof.record.inheriting import template_for
from lineproof.record.parts import Part
from lineproof.record.rows import Row, condensed, needed_coordinates, row_of, subject_of
from lineproof.record.sharing import Draft, drafts_of, take_common
from lineproof.record.update.entries import Entries, Line
from lineproof.record.update.fix_inherited import add_check
from lineproof.record.update.fix_values import is_handwritten
from lineproof.record.update.outcomes import traced
from lineproof.record.update.versions import NOWHERE, Target
from lineproof.record.yaml_writer import Block, Lines

_KEYWORDS = {"keys": KEYS, "length": LENGTH, "items": LENGTH, "facet_urls": URLS}
_ENDINGS = ("complete", "fail", "abort")


class RunFixer:
    def __init__(self, part: Part, target: Target, reader: FactReader, waived: Collection[Finding]) -> None:
        self._part, self._target, self._reader = part, target, reader
        self._waived = {(finding.rule, finding.job) for finding in waived}
        self._needs = needed_coordinates(part.runs)
        self._runs: dict[str, Run] = {}
        #: Jobs that have gained an entry, and those that have gained a run or an ending.
        self._new: set[str] = set()
        self._touched: set[str] = set()

    def fix(self, entries: Entries, context: MatchContext, pairs: list[RunPair]) -> None:
        if context.file.flat:
            return
        state = self._part.state
        if state and state != context.file.state and ("dag-state", self._part.dag) not in self._waived:
            root = entries.editor.root
            self._target.put(entries.editor, root, "state", state, before=root.own("runs"))
        held = Counter(id(pair.expectation) for pair in pairs if pair.run)
        strays: dict[str, list[Run]] = defaultdict(list)
        endings: dict[Node, set[str]] = defaultdict(set)
        for pair in pairs:
            row, run = pair.expectation, pair.run
            if row and run:
                if line := entries.line_of(row):
                    endings[line.entry].add((run.ends or "").lower())
                self._outcome(pair, row, run, entries, held, strays)
            elif row and ("missing-run", row.subject.job) not in self._waived:
                entries.change(row, count=held[id(row)])
            elif run and ("unexpected-run", run.job) not in self._waived:
                strays[run.job].append(run)
        self._unsilence(entries, context)
        self._runs = {run.run_id: run for run in self._part.runs} if strays else {}
        lines = {row.subject.job: line for line in entries.lines for row in line.expectations}
        fresh = []
        for job, runs_of_job in strays.items():
            self._touched.add(job)
            if line := lines.get(job):
                endings[line.entry].update((run.ends or "").lower() for run in runs_of_job)
                self._extend(entries, context, line, runs_of_job, held)
            else:
                self._new.add(job)
                fresh.append(self._entry(runs_of_job, entries))
        self._add_entries(entries, fresh)
        entries.finish()
        self._drop_dead_blocks(entries, endings)

    def _outcome(
        self,
        pair: RunPair,
        row: RunExpectation,
        run: Run,
        entries: Entries,
        held: Counter[int],
        strays: dict[str, list[Run]],
    ) -> None:
        rules = {fault.rule for fault in pair.faults if (fault.rule, run.job) not in self._waived}
        if "execution-mismatch" in rules:
            entries.change(row, deferred=not row.deferred)
        if "wrong-ending" in rules and row.count.most == 1:
            self._touched.add(run.job)
            entries.change(row, ends=run.ends or "never")
        elif "wrong-ending" in rules:
            # One of several like runs: it leaves their row, and gets its own.
            held[id(row)] -= 1
            entries.change(row, count=held[id(row)])
            strays[run.job].append(run)

    def _rows(self, runs: list[Run]) -> list[Row]:
        # The matcher may have inferred iterations, which are no facts to record.
        return condensed(row_of(self._runs[run.run_id], **self._needs) for run in runs)

    def _extend(
        self, entries: Entries, context: MatchContext, like: Line, runs: list[Run], held: Counter[int]
    ) -> None:
        """A run that a counted row stands for raises its count. Any other gets a row."""
        counted = [
            row
            for line in entries.lines
            if line.entry is like.entry and "count" in line.data
            for row in line.expectations
            if row.subject.job == runs[0].job and row.count.least == row.count.most
        ]
        rest = []
        for run in runs:
            fitting = (r for r in counted if r.ends == run.ends and context.selects(r.coordinates, run))
            if row := next(fitting, None):
                held[id(row)] += 1
                entries.change(row, count=held[id(row)])
            else:
                rest.append(run)
        if rest:
            entries.add_rows(
                like, [{**subject_of(rest[0], context.file.dag), **row} for row in self._rows(rest)]
            )

    def _entry(self, runs: list[Run], entries: Entries) -> Row:
        rows = self._rows(runs)
        entry = Block(
            subject_of(runs[0], entries.file.dag), **(rows[0] if len(rows) == 1 else {"each": Lines(rows)})
        )
        if entries.inherits and (base := template_for(runs[0], entries.file.shared)):
            entry["extends"] = base
        return Block(entry, when=self._target.condition) if self._target.condition else entry

    def _add_entries(self, entries: Entries, fresh: list[Row]) -> None:
        if (runs := entries.top.get("runs")) and runs.kind == "list":
            for entry in fresh:
                entries.editor.insert(runs, entry)
        elif fresh and not runs:
            entries.editor.set(entries.editor.root, "runs", Lines(fresh))

    def _unsilence(self, entries: Entries, context: MatchContext) -> None:
        """An entry that says a job emits nothing goes, once the job emits or the task is no more."""
        ledger = self._part.ledger
        tasks = {f"{e.dag_id}.{e.task_id}" for e in ledger.executions} if ledger else None
        for line in entries.silent:
            named = subjects(line.data, context.file.dag, NOWHERE)
            quiet = [s for s in context.file.silences if s.subject in named]
            wrong = {
                silence.subject
                for silence in quiet
                if any(
                    context.selects(silence.coordinates, run)
                    for run in context.by_job.get(silence.subject.job, ())
                )
                or (tasks is not None and silence.subject.task and silence.subject.job not in tasks)
                if ("unexpected-run", silence.subject.job) not in self._waived
            }
            condition, names = self._target.condition or {}, line.row.own("task")
            if wrong and names and (left := [subject.task for subject in named if subject not in wrong]):
                self._target.assign(entries.editor, names, left, owned=line.owned)
            elif wrong and line.owned:
                entries.editor.remove(line.row)
            elif wrong and len(condition) == 1:
                ((product, version),) = condition.items()
                before = line.data.get("when", {})
                earlier = str(before.get(product, ""))
                ranges = [f"=={earlier}.*" if earlier[:1].isdigit() else earlier, f"!={version}.*"]
                entries.editor.set(line.row, "when", {**before, product: ",".join(filter(None, ranges))})

    def _drop_dead_blocks(self, entries: Entries, endings: dict[Node, set[str]]) -> None:
        """A block for an ending that no row has any more would stop the file loading."""
        if self._target.condition or "$when" in entries.editor.text:
            return
        spared = {line.entry for line in entries.lines if line.data.get("ends") == "any"}
        for entry, found in endings.items():
            each = entry.own("each")
            by_version = each and any(row.own("when") for row in each.children)
            for name in () if entry in spared or by_version else _ENDINGS:
                if (block := entry.own(name)) and name not in found and not is_handwritten(block):
                    entries.editor.remove(block)

    def pin_new_runs(self, entries: Entries, context: MatchContext, pairs: list[RunPair]) -> None:
        """In a recorded file, pin what no check covers of a new job, or of a new way to end."""
        jobs, new = self._touched, self._new
        self._touched, self._new = set(), set()
        if not jobs or "recorded_with" not in entries.top:
            return
        by_entry: dict[Node, list[Draft]] = defaultdict(list)
        for pair in pairs:
            row, run = pair.expectation, pair.run
            if row and run and run.job in jobs and (line := entries.line_of(row)):
                by_entry[line.entry].append(self._uncovered(context, row, run))
        for entry, drafts in by_entry.items():
            is_new, owned = drafts[0].run.job in new, self._target.owns(entry.own("when"))
            for draft in drafts if not is_new else ():
                draft.facts = {of: facts for of, facts in draft.facts.items() if of.lower() in _ENDINGS}
            for name, facts in take_common(
                drafts, self._reader, None, only=None if is_new else _ENDINGS
            ).items():
                if (block := entry.own(name)) is None:
                    entries.editor.set(entry, name, self._target.only_here(grouped(facts), owned=owned))
                    continue
                for key, template in grouped(facts).items() if block.kind == "mapping" else ():
                    add_check(entries.editor, block, key, self._target.only_here(template, owned=owned))

    def _uncovered(self, context: MatchContext, row: RunExpectation, run: Run) -> Draft:
        covered: dict[str, set[Any]] = defaultdict(set)
        for occasion, _, checks in traced(context, row, run):
            for check in checks:
                if check.outcome != "shape":
                    covered[occasion.event.type or ""].add(check.path)
                elif check.aspect in _KEYWORDS:
                    covered[occasion.event.type or ""].add((*check.path, _KEYWORDS[check.aspect]))
        facts = drafts_of([run], self._reader)[0].whole()
        for kind, paths in covered.items():
            above = {path[:size] for path in paths for size in range(len(path))}
            facts[kind] = {
                steps: fact
                for steps, fact in facts[kind].items()
                if steps not in above and not any(steps[:size] in paths for size in range(1, len(steps) + 1))
            }
        return Draft([run], facts)
