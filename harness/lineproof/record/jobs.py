"""Decide which file each scenario of a capture is recorded in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lineproof import matching
from lineproof.captures import Capture
from lineproof.captures.secrets import Secrets
from lineproof.expected import ExpectedFile
from lineproof.expected.document import read_text
from lineproof.expected.files import ENDINGS
from lineproof.expected.model import scenario_name
from lineproof.expected.shared import is_shared
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Finding, Location
from lineproof.normalize import Normalizer
from lineproof.record import drafting
from lineproof.record.facts import Fact, FactReader
from lineproof.record.parts import Part, parts_of
from lineproof.record.sharing import Draft
from lineproof.record.templates import Writer
from lineproof.record.update.updating import Source

# These are faults of a file. Any other error is a fault of the events.
_OF_THE_FILE = frozenset({*matching.RULES, "unused-waiver", "known-bug-fixed"})


@dataclass(slots=True, eq=False)
class FileJob:
    """The work on one file."""

    capture: Capture
    part: Part
    path: Path
    #: None for a new file.
    old: ExpectedFile | None
    reader: FactReader
    before: str = ""
    text: str = ""
    notes: tuple[str, ...] = ()
    #: For a file that is written from nothing but the events: their facts.
    drafts: list[Draft] | None = None
    #: The file as ``text`` has it, and what verifying it found.
    file: ExpectedFile | None = None
    #: Whether the templates of its rows are known to hold, so that verifying need not compare them again.
    templates_hold: bool = False
    errors: list[Finding] = field(default_factory=list)
    waived: list[Finding] = field(default_factory=list)

    @property
    def name(self) -> str:
        """What findings call the scenario."""
        dag = (self.old and self.old.dag) or self.part.dag
        label = self.old.scenario if self.old else None
        return self.part.scenario or (scenario_name(dag, label) if dag else self.path.stem)

    @property
    def source(self) -> Source:
        return Source(self.path, self.text, self.part, self.reader)

    @property
    def breaks_a_rule(self) -> bool:
        return any(self.old is None or error.rule not in _OF_THE_FILE for error in self.errors)


def plan(
    captures: Sequence[Capture], folder: Path, existing: Sequence[ExpectedFile], writer: Writer
) -> list[FileJob]:
    parts = [(capture, part) for capture in captures for part in parts_of(capture)]
    if not parts:
        raise LineproofError("holds no runs, so there is nothing to record", Location(captures[0].name))
    by_dag: dict[str | None, dict[str | None, ExpectedFile]] = defaultdict(dict)
    for file in existing:
        by_dag[file.dag][file.scenario] = file
    one_file = folder.is_file() or (folder.suffix.lower() in ENDINGS and not folder.is_dir())
    if one_file and len(parts) > 1 and not existing:
        raise LineproofError(f"the events are of {len(parts)} DAGs. Name a folder", Location(str(folder)))
    jobs, taken = [], set()
    facts: dict[bytes, Fact] = {}
    for capture, part in parts:
        names = {run.job for run in part.runs}
        of_jobs = (file for file in existing if (file.flat or not file.dag) and file.jobs & names)
        old = _file_of(part, by_dag[part.dag]) if part.dag else next(of_jobs, None)
        path = (
            old.path
            if old
            else folder
            if one_file
            else folder / f"{part.stem}{'.json' if writer.flat else '.yaml'}"
        )
        if one_file and existing and not old and len(parts) > 1:
            continue
        if not old and (path.exists() or str(path).lower() in taken or is_shared(path)):
            message = (
                f"is not the file of {part.dag or part.stem} for these versions. Rename it, or name another"
            )
            raise LineproofError(message, Location(str(path)))
        if not old and writer.flat != (path.suffix.lower() == ".json"):
            raise LineproofError("a flat file ends in .json, and any other in .yaml", Location(str(path)))
        taken.add(str(path).lower())
        own = replace(writer, secrets=Secrets(capture.ledger.secrets if capture.ledger else ()))
        if old:
            own = replace(own, flat=old.flat, lineage_only=old.record_mode == "lineage-only")
        # Named values come from the runs that the file will be matched against.
        normalizer = Normalizer(part.runs if part.dag else capture.runs())
        job = FileJob(capture, part, path, old, FactReader(own, normalizer, facts), file=old)
        job.before = job.text = read_text(path) if old else ""
        if old and writer.lineage_only and not own.lineage_only:
            if drafting.has_only_setup(job.text, old):
                job.reader.writer = replace(own, lineage_only=True)
            else:
                job.notes = (
                    "It keeps its mode. To make it lineage-only, delete its checks and record again.",
                )
        jobs.append(job)
    return jobs


def _file_of(part: Part, files: dict[str | None, ExpectedFile]) -> ExpectedFile | None:
    """``files`` are the DAG's, by the name of their scenario."""
    if part.scenario or not files:
        return files.get(part.label)
    if None not in files and len(files) > 1:
        message = (
            f"the events do not say which scenario of {part.dag} they are of. Name its file with --expected"
        )
        raise LineproofError(message, Location(str(next(iter(files.values())).path)))
    return files.get(None) or next(iter(files.values()))
