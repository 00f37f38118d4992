"""Bring existing files up to date, a pass at a time, by the smallest changes to their text."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lineproof.expected.model import SharedFile
from lineproof.expected.reading import read
from lineproof.expected.shared import read_shared
from lineproof.expected.versions import Versions
from lineproof.matching import RunPair
from lineproof.matching.context import MatchContext
from lineproof.matching.runs import pair_runs
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Finding
from lineproof.record.facts import FactReader
from lineproof.record.parts import Part
from lineproof.record.update.editing import Editor
from lineproof.record.update.entries import Entries
from lineproof.record.update.fix_flat import recount
from lineproof.record.update.fix_inherited import copy_failing
from lineproof.record.update.fix_runs import RunFixer
from lineproof.record.update.fix_values import ValueFixer
from lineproof.record.update.fix_variables import fix_variables, remove_unused, variable_nodes
from lineproof.record.update.outcomes import Matched, failing_nodes
from lineproof.record.update.versions import Target

# A pass can uncover work for the next, as when a new run's entry then meets the shared checks.
_PASSES = 16
_FEW = 20


@dataclass(frozen=True, slots=True)
class Source:
    """An expected file's text, and the runs that it should match."""

    path: Path
    text: str
    part: Part
    reader: FactReader


def _matched(
    source: Source,
    editor: Editor,
    target: Target,
    shared: SharedFile,
    jobs: Collection[str | None] | None = None,
) -> Matched:
    file = read(editor.document, source.path, Versions(target.airflow, target.provider), shared)
    if jobs is not None:
        file = replace(file, closed=False, runs=tuple(row for row in file.runs if row.subject.job in jobs))
    context = MatchContext(file, source.part.runs, source.part.ledger, source.part.scenario)
    return context, list(pair_runs(context)), source.reader


def _read_shared(editor: Editor, path: Path, target: Target) -> SharedFile:
    return read_shared(editor.document, path, Versions(target.airflow, target.provider))


def updated_shared(
    text: str,
    path: Path,
    sources: Sequence[Source],
    target: Target,
    waived: Collection[Finding],
    errors: Sequence[Finding],
) -> str:
    """The shared file with each check changed that fails alike for all runs of these files."""
    editors = [Editor(source.text, source.path) for source in sources]

    def fixed(text: str, jobs: Collection[str | None] | None) -> str:
        editor = Editor(text, path)
        shared = _read_shared(editor, path, target)
        files = [_matched(one, own, target, shared, jobs) for one, own in zip(sources, editors, strict=True)]
        fixer = ValueFixer(editor, target, sources[0].reader.writer, inherits=True, traits=("event_type",))
        for (node, _), outcomes in failing_nodes(files, target, waived).items():
            if outcomes and editor.root in node.ancestors() and fixer.agree(outcomes):
                fixer.fix(outcomes)
        return editor.result()

    # If a few jobs, among them one for each failing check, do not agree on any, then all will not.
    jobs = list(dict.fromkeys(run.job for source in sources for run in source.part.runs))
    failing = {(e.location, e.path): e.job for e in errors if e.location and e.location.file == str(path)}
    if len(jobs) > 2 * _FEW and fixed(text, {*failing.values(), *jobs[:_FEW]}) == text:
        return text
    for _ in range(_PASSES):
        if (changed := fixed(text, None)) == text:
            break
        text = changed
    return text


class Updater:
    """Updates one file. ``waived`` is what its waivers and known bugs accept, which must stay as it is."""

    def __init__(
        self, source: Source, shared: tuple[str, Path] | None, target: Target, waived: Collection[Finding]
    ) -> None:
        self._source, self._target, self._waived = source, target, waived
        self._shared = _read_shared(Editor(*shared), shared[1], target) if shared else SharedFile()

    def updated(self, editor: Editor) -> tuple[Editor, bool]:
        """The file with all that can be fixed, and whether every run now fits its row."""
        source, target = self._source, self._target
        runs = RunFixer(source.part, target, source.reader, self._waived)
        context, pairs, _ = _matched(source, editor, target, self._shared)
        for _pass in range(_PASSES):
            entries = Entries(editor, target, context.file)
            for step in (runs.fix, self._recount, self._fix_values, runs.pin_new_runs):
                entries.discard()
                step(entries, context, list(pairs))
                if (text := editor.result()) == editor.text:
                    continue
                try:
                    changed = self._tidied(text)
                    context, pairs, _ = _matched(source, changed, target, self._shared)
                except LineproofError:
                    # A change that the format forbids, beside what a person wrote, is not made.
                    continue
                editor = changed
                break
            else:
                break
        editor.discard()
        return editor, all(pair.run and pair.expectation and not pair.distance for pair in pairs)

    def _tidied(self, text: str) -> Editor:
        editor = Editor(text, self._source.path)
        remove_unused(editor, self._shared.words)
        return editor if (tidy := editor.result()) == text else Editor(tidy, self._source.path)

    def _recount(self, entries: Entries, context: MatchContext, pairs: list[RunPair]) -> None:
        if context.file.flat:
            recount(entries.editor, context, self._source.reader)

    def _fix_values(self, entries: Entries, context: MatchContext, pairs: list[RunPair]) -> None:
        editor, reader = entries.editor, self._source.reader
        if not context.file.events and all(pair.distance == len(pair.faults) for pair in pairs):
            return
        variables = variable_nodes(editor.root)
        by_node = failing_nodes([(context, pairs, reader)], self._target, self._waived, variables)
        fixed = fix_variables(entries, by_node, variables)
        fixer = ValueFixer(editor, self._target, reader.writer, entries.inherits)
        inherited = []
        for (node, _), outcomes in by_node.items():
            if node in fixed or not (failing := [outcome for outcome in outcomes if not outcome.holds]):
                continue
            if editor.root in node.ancestors():
                fixer.fix(outcomes)
            else:
                inherited += failing
        if inherited:
            copy_failing(entries, pairs, inherited)
