"""From a capture to files on disk. Nothing is written that has not been verified against the capture."""

from __future__ import annotations

import codecs
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import unified_diff
from pathlib import Path
from typing import Literal

from lineproof import matching
from lineproof.captures import Capture
from lineproof.captures.files import write_atomically
from lineproof.captures.secrets import Secrets
from lineproof.expected import ExpectedFile, load, loads
from lineproof.expected.document import read_text
from lineproof.expected.files import ENDINGS
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Finding, Location, Verdict
from lineproof.record.drafting import drafted, failure_notes, filled
from lineproof.record.facts import FactReader
from lineproof.record.parts import Part, parts_of
from lineproof.record.templates import Writer
from lineproof.record.update.editing import Editor
from lineproof.record.update.folding import folded
from lineproof.record.update.updating import Updater
from lineproof.record.update.versions import Reach, condition_for, series_of, stamp
from lineproof.record.yaml_writer import Lines
from lineproof.verify import Options, verify

Status = Literal["created", "updated", "unchanged", "outdated", "refused", "skipped"]
#: Whom an update speaks for: decided by ``recorded_with``, only the capture's versions, or all.
Versions = Literal["auto", "this", "all"]

_DEFAULTS = Options()
# These are faults of a file. Any other error is a fault of the events.
_OF_THE_FILE = frozenset({*matching.RULES, "unused-waiver", "known-bug-fixed"})


@dataclass(frozen=True, slots=True)
class RecordedFile:
    path: Path
    #: ``outdated`` needs an update that was not asked for; ``refused`` is for events that break a rule.
    status: Status
    runs: int
    lines: int
    #: The change to an existing file, as a unified diff.
    change: str = ""
    notes: tuple[str, ...] = ()
    #: The file as it now is on disk, if it is there.
    file: ExpectedFile | None = None


@dataclass(frozen=True, slots=True)
class Recording:
    files: tuple[RecordedFile, ...] = ()
    #: Why events were refused, and what an update could not mend.
    findings: tuple[Finding, ...] = ()
    waived: tuple[Finding, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.findings and all(file.status not in ("outdated", "refused") for file in self.files)

    def __add__(self, other: Recording) -> Recording:
        return Recording(self.files + other.files, self.findings + other.findings, self.waived + other.waived)


@dataclass(slots=True)
class _Job:
    part: Part
    path: Path
    #: None for a new file.
    old: ExpectedFile | None
    before: str = ""
    text: str = ""
    notes: tuple[str, ...] = ()


def record(
    capture: Capture,
    folder: Path,
    *,
    update: bool = False,
    flat: bool = False,
    options: Options = _DEFAULTS,
    config: Mapping[str, str] | None = None,
    versions: Versions = "auto",
    existing: Sequence[ExpectedFile] | None = None,
) -> Recording:
    """Write a file for each scenario that has none. With ``update``, mend those that no longer hold.

    ``folder`` may be one file. ``config`` is Airflow configuration that the run had beyond the project's.
    ``existing`` spares reading the folder where its files are at hand.
    """
    options = replace(options, expected_folder=None, partial=True)
    if existing is None:
        existing = load(folder, airflow=capture.airflow, provider=capture.provider) if folder.exists() else ()
    jobs = _plan(parts_of(capture), folder, existing, flat)
    if not jobs:
        raise LineproofError("holds no runs, so there is nothing to record", Location(capture.name))
    secrets = Secrets(capture.ledger.secrets if capture.ledger else ())
    olds = [job.old for job in jobs if job.old]
    first = verify(capture, olds, options) if olds else Verdict()
    failing = {finding.scenario for finding in first.findings if finding.severity == "error"}
    for job in jobs:
        reader = FactReader(Writer(secrets, job.old.flat if job.old else flat))
        if job.old is None:
            job.text, job.notes = drafted(job.part, capture, reader, config or {})
            continue
        job.before = job.text = read_text(job.path)
        if _name(job) in failing and not job.old.skip:
            waived = [finding for finding in first.waived if finding.scenario == _name(job)]
            whole = filled(job.before, job.old, job.part, capture, reader)
            job.text = whole or _updated(job, capture, reader, waived, versions)
            if job.old.state != job.part.state:
                job.notes += failure_notes(job.part, secrets)

    def read(job: _Job) -> ExpectedFile:
        if job.old and job.text == job.before:
            return job.old
        return loads(job.text, job.path, airflow=capture.airflow, provider=capture.provider)

    drafts = list(map(read, jobs))
    verdict = verify(capture, drafts, options) if any(job.text != job.before for job in jobs) else first
    # A new file is for the stock events, and does not ask for their enriched twin.
    fresh = {job.part.dag: _name(job) for job in jobs if job.old is None}
    scenarios = capture.ledger.scenarios if capture.ledger else ()
    twins = {twin.name for twin in scenarios if fresh.get(twin.dag_id, twin.name) != twin.name}
    errors = [f for f in verdict.findings if f.severity == "error" and f.scenario not in twins]
    by_scenario: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in errors:
        by_scenario[finding.scenario].append(finding)
    files = []
    for job, draft in zip(jobs, drafts, strict=True):
        faults = [*by_scenario[_name(job)], *by_scenario[None]]
        refused = any(job.old is None or fault.rule not in _OF_THE_FILE for fault in faults)
        if not refused and not draft.flat and _keep_waivers(job, draft, options, verdict):
            draft = read(job)
        files.append(_concluded(job, draft, secrets, refused=refused, update=update))
    return Recording(tuple(files), tuple(errors), verdict.waived)


def _name(job: _Job) -> str:
    """What findings call the scenario."""
    return job.part.scenario or (job.old and job.old.dag) or job.part.dag or job.path.stem


def _plan(parts: list[Part], folder: Path, existing: Sequence[ExpectedFile], flat: bool) -> list[_Job]:
    by_dag = {file.dag: file for file in existing if file.dag}
    one_file = folder.is_file() or (folder.suffix.lower() in ENDINGS and not folder.is_dir())
    jobs, taken = [], set()
    for part in parts:
        names = {run.job for run in part.runs}
        of_jobs = (file for file in existing if (file.flat or not file.dag) and file.jobs & names)
        old = by_dag.get(part.dag) if part.dag else next(of_jobs, None)
        path = (
            old.path if old else folder if one_file else folder / f"{part.stem}{'.json' if flat else '.yaml'}"
        )
        if one_file and len(parts) > 1 and not existing:
            raise LineproofError(f"the events are of {len(parts)} DAGs. Name a folder", Location(str(folder)))
        if one_file and existing and not old and len(parts) > 1:
            continue
        if not old and (path.exists() or str(path).lower() in taken):
            message = (
                f"is not the file of {part.dag or part.stem} for these versions. Rename it, or name another"
            )
            raise LineproofError(message, Location(str(path)))
        if not old and flat != (path.suffix.lower() == ".json"):
            raise LineproofError("a flat file ends in .json, and any other in .yaml", Location(str(path)))
        taken.add(str(path).lower())
        jobs.append(_Job(part, path, old))
    return jobs


def _updated(
    job: _Job, capture: Capture, reader: FactReader, waived: list[Finding], versions: Versions
) -> str:
    is_json, own = job.path.suffix.lower() == ".json", stamp(capture.airflow, capture.provider)
    listed = Editor(job.before, is_json=is_json).root.own("recorded_with")
    recorded = series_of(listed.data()) if listed else []
    condition = None if versions == "all" else condition_for(own, recorded, forced=versions == "this")
    if versions == "this" and (reader.writer.flat or not own):
        why = "a flat file takes no conditions" if own else "the events name no version"
        raise LineproofError(f"cannot be updated for one version: {why}", Location(str(job.path)))
    reach = Reach(capture.airflow, capture.provider, condition)
    text = Updater(job.part, job.path, reach, reader, waived).updated(job.before)
    if text == job.before:
        return text
    if condition:
        words = " with ".join(f"{name.replace('airflow', 'Airflow')} {v}" for name, v in condition.items())
        job.notes = (f"The change is for {words} only. With --all-versions it would be for every version.",)
    editor = Editor(text, is_json=is_json)
    if (listed := editor.root.own("recorded_with")) and own:
        (series,) = series_of([own])
        if versions == "all" and recorded[:1] != [series]:
            editor.replace(listed, Lines([own, *(v for v in listed.data() if series_of([v]) != [series])]))
        elif series not in recorded:
            editor.insert(listed, own)
    return editor.result() if is_json else folded(editor.result(), job.before)


def _keep_waivers(job: _Job, draft: ExpectedFile, options: Options, verdict: Verdict) -> bool:
    """Write in the command line's waivers that this scenario needs, so that it passes without them."""
    waived = [finding for finding in verdict.waived if finding.scenario == _name(job)]
    known = {(waiver.rule, waiver.job) for waiver in draft.waivers}
    tables = [
        {"rule": waiver.rule, "job": waiver.job, "reason": waiver.reason}
        for waiver in options.waivers
        if waiver.location is None
        and (waiver.rule, waiver.job) not in known
        and any(map(waiver.covers, waived))
    ]
    if tables:
        editor = Editor(job.text, is_json=job.path.suffix.lower() == ".json")
        if listed := editor.root.own("waivers"):
            for table in tables:
                editor.insert(listed, table)
        else:
            editor.set(editor.root, "waivers", Lines(tables))
        job.text = editor.result()
    return bool(tables)


def _concluded(
    job: _Job, draft: ExpectedFile, secrets: Secrets, *, refused: bool, update: bool
) -> RecordedFile:
    done = RecordedFile(job.path, "unchanged", len(job.part.runs), job.text.count("\n"), file=job.old)
    if refused:
        return replace(done, status="refused")
    if job.old and job.old.skip:
        return replace(done, status="skipped", notes=(f"It {job.old.skip}.",))
    if job.text == job.before:
        return done
    # Values are replaced by matchers, but a secret may also lie in the name of a job.
    if secrets.mask(job.text).count("***") - job.text.count("***") > (
        secrets.mask(job.before).count("***") - job.before.count("***")
    ):
        raise LineproofError(
            "would hold a secret, so it was not written", Location(secrets.mask(str(job.path)))
        )
    change = secrets.mask("".join(_change(job))) if job.old else ""
    if job.old and not update:
        return replace(done, status="outdated", change=change, notes=job.notes)
    write_atomically(job.path, _as_saved(job))
    return replace(
        done, status="updated" if job.old else "created", change=change, notes=job.notes, file=draft
    )


def _change(job: _Job) -> Iterator[str]:
    before, after = ([f"{line}\n" for line in text.splitlines()] for text in (job.before, job.text))
    return unified_diff(before, after, str(job.path), str(job.path), n=2)


def _as_saved(job: _Job) -> bytes:
    """With the line ends, and any byte order mark, that the file had."""
    old = job.path.read_bytes() if job.old else b""
    text = job.text.replace("\n", "\r\n") if b"\r\n" in old else job.text
    return codecs.BOM_UTF8 * old.startswith(codecs.BOM_UTF8) + text.encode()
