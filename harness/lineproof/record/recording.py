"""From a capture to files on disk. Nothing is written that has not been verified against the capture."""

from __future__ import annotations

import codecs
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import unified_diff
from pathlib import Path
from typing import Literal

from lineproof import matching
from lineproof.captures import Capture
from lineproof.captures.files import write_together
from lineproof.captures.secrets import MASK, Secrets
from lineproof.expected import ExpectedFile, load
from lineproof.expected.document import read_text
from lineproof.expected.files import ENDINGS
from lineproof.expected.model import SharedFile, scenario_name
from lineproof.expected.shared import is_shared
from lineproof.model.errors import LineproofError
from lineproof.model.findings import OTHER_JOBS, Finding, Location
from lineproof.normalize import Normalizer
from lineproof.record import drafting
from lineproof.record.facts import Fact, FactReader
from lineproof.record.flat import flat_text
from lineproof.record.parts import Part, parts_of
from lineproof.record.shared_file import SharedText, locked
from lineproof.record.sharing import Draft, drafts_of
from lineproof.record.templates import Writer
from lineproof.record.update.editing import Editor
from lineproof.record.update.updating import Source, Updater, updated_shared
from lineproof.record.update.versions import Target, Versions, finished, stamp, target_of
from lineproof.record.yaml_writer import Lines
from lineproof.verify import Options, verify

Status = Literal["created", "updated", "unchanged", "outdated", "refused", "skipped"]

_WRITTEN = ("created", "updated")
_DEFAULTS = Options()
# These are faults of a file. Any other error is a fault of the events.
_OF_THE_FILE = frozenset({*matching.RULES, "unused-waiver", "known-bug-fixed"})


@dataclass(frozen=True, slots=True)
class RecordedFile:
    path: Path
    #: ``outdated`` needs an update that was not asked for; ``refused`` is for events that break a rule,
    #: or a DAG run that failed.
    status: Status
    runs: int
    lines: int
    #: The change to an existing file, as a unified diff.
    change: str = ""
    notes: tuple[str, ...] = ()
    #: The file as it now is on disk, if it is there.
    file: ExpectedFile | None = None
    #: Whether it was refused because its DAG run failed.
    dag_failed: bool = False


@dataclass(frozen=True, slots=True)
class Recording:
    files: tuple[RecordedFile, ...] = ()
    #: Why events were refused, and what an update could not fix.
    findings: tuple[Finding, ...] = ()
    waived: tuple[Finding, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.findings and all(file.status not in ("outdated", "refused") for file in self.files)

    def __add__(self, other: Recording) -> Recording:
        return Recording(self.files + other.files, self.findings + other.findings, self.waived + other.waived)


@dataclass(slots=True, eq=False)
class _Job:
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


def record(
    captures: Capture | Sequence[Capture],
    folder: Path,
    *,
    update: bool = False,
    flat: bool = False,
    lineage_only: bool = False,
    allow_failure: bool = False,
    options: Options = _DEFAULTS,
    config: Mapping[str, str] | None = None,
    versions: Versions = "auto",
    existing: Sequence[ExpectedFile] | None = None,
) -> Recording:
    """Write a file for each scenario that has none. With ``update``, fix those that no longer hold.

    The captures are of one Airflow and provider version. ``folder`` may be one file. ``config`` is Airflow
    configuration that the runs had beyond the project's. ``existing`` are the files of these scenarios, if
    they are at hand.
    """
    if flat and lineage_only:
        raise LineproofError("a flat file cannot remember that it is lineage-only. Choose one of the two")
    captures = [captures] if isinstance(captures, Capture) else captures
    airflow, provider = captures[0].airflow, captures[0].provider
    with locked(folder):
        shared = SharedText(folder, airflow, provider)
        if existing is None:
            existing = load(folder, airflow=airflow, provider=provider) if folder.exists() else ()
        else:
            # Another process may have changed the shared file since they were read.
            existing = [shared.load(read_text(f.path), f.path) for f in existing if f.path.suffix in ENDINGS]
        jobs = _plan(captures, folder, existing, Writer(Secrets(), flat, lineage_only))
        recorder = _Recorder(
            shared, replace(options, expected_folder=None, partial=True), config or {}, versions
        )
        failed = [job for job in jobs if not allow_failure and _fails_by_accident(job)]
        return recorder.run([job for job in jobs if job not in failed], update) + Recording(
            tuple(map(_refused_failure, failed))
        )


def _fails_by_accident(job: _Job) -> bool:
    return job.part.state == "failed" and not (job.old and (job.old.state == "failed" or job.old.skip))


def _refused_failure(job: _Job) -> RecordedFile:
    notes = drafting.failure_notes(job.part, job.reader.writer.secrets)
    return RecordedFile(job.path, "refused", len(job.part.runs), 0, "", notes, job.old, dag_failed=True)


def _plan(
    captures: Sequence[Capture], folder: Path, existing: Sequence[ExpectedFile], writer: Writer
) -> list[_Job]:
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
        job = _Job(capture, part, path, old, FactReader(own, normalizer, facts), file=old)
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


@dataclass(slots=True)
class _Recorder:
    shared: SharedText
    options: Options
    config: Mapping[str, str]
    versions: Versions

    def run(self, jobs: list[_Job], update: bool) -> Recording:
        self._verify([job for job in jobs if job.old])
        for job in jobs:
            if job.old is None or (
                job.errors and drafting.has_only_setup(job.text, job.old) and not job.old.skip
            ):
                job.drafts = [] if job.reader.writer.flat else drafts_of(job.part.runs, job.reader)
        first = {job: (job.errors, job.waived) for job in jobs}
        live = jobs
        while True:
            self._write_texts(live, update)
            refused = [job for job in live if job.breaks_a_rule]
            live = [job for job in live if job not in refused]
            if not refused or self.shared.text == self.shared.before:
                break
            # Events that break a rule must have no say in the shared file.
            self.shared.reset()
            for job in live:
                job.text, job.file, (job.errors, job.waived) = job.before, job.old, first[job]
        for job in live:
            if job.file and not job.file.flat and _keep_waivers(job, job.file, self.options):
                job.file = self.shared.load(job.text, job.path)
        return self._saved(jobs, update)

    def _write_texts(self, jobs: list[_Job], update: bool) -> None:
        shared, versions = self.shared, stamp(self.shared.airflow, self.shared.provider)
        new = [job for job in jobs if job.drafts is not None]
        extending = [job for job in new if job.drafts and job.part.dag and not job.reader.writer.lineage_only]
        # A file that is only shown, and not written, adds nothing to the shared one.
        if adding := [job for job in extending if update or job.old is None]:
            shared.add_templates([job.drafts or [] for job in adding], adding[0].reader)
        outdated = [job for job in jobs if job.errors and job not in new and job.old and not job.old.skip]
        if any(
            error.location and error.location.file == str(shared.path)
            for job in outdated
            for error in job.errors
        ):
            self._update_shared(
                [job for job in jobs if job not in new and job.old and not job.old.skip], jobs, update
            )
        for job in new:
            if job.reader.writer.flat:
                job.text = flat_text(job.part.runs, job.reader)
                continue
            inherited = shared.as_saved(update) if job in extending and shared.wanted else SharedFile()
            sections = drafting.body(job.part, job.drafts or [], job.reader, inherited)
            if job.old:
                job.text = drafting.filled(job.before, job.path, job.part, sections, job.reader, versions)
            else:
                job.text, job.notes = drafting.new_text(job.part, sections, job.reader, versions, self.config)
        for job in outdated:
            self._update(job)
        changed = [job for job in jobs if job.text != job.before or shared.text != shared.added]
        for job in changed:
            job.file = shared.load(job.text, job.path, shared.as_saved(update) if job in new else None)
        self._verify(changed)

    def _update_shared(self, olds: list[_Job], jobs: list[_Job], update: bool) -> None:
        shared = self.shared
        target = target_of(shared.text, shared.airflow, shared.provider, self.versions, shared.path)
        # Under a condition, no check is lost for the versions that the files left out were recorded with.
        if target.condition or shared.serves_only([job.path for job in jobs]):
            waived = [finding for job in olds for finding in job.waived]
            text = updated_shared(shared.text, shared.path, [job.source for job in olds], target, waived)
            if text != shared.text:
                shared.text = finished(Editor(text, shared.path), shared.text, target, self.versions)
                shared.notes = _condition_notes(target)

    def _update(self, job: _Job) -> None:
        shared = self.shared
        if self.versions == "this" and (job.reader.writer.flat or not stamp(shared.airflow, shared.provider)):
            why = (
                "a flat file takes no conditions" if job.reader.writer.flat else "the events name no version"
            )
            raise LineproofError(f"cannot be updated for one version: {why}", Location(str(job.path)))
        target = target_of(job.before, shared.airflow, shared.provider, self.versions, job.path)
        editor = Updater(
            job.source, (shared.text, shared.path) if shared.text else None, target, job.waived
        ).updated()
        if editor.text != job.before:
            job.text = finished(editor, job.before, target, self.versions)
            job.notes = tuple(dict.fromkeys((*job.notes, *_condition_notes(target))))

    def _verify(self, jobs: list[_Job]) -> None:
        by_capture: dict[int, list[_Job]] = defaultdict(list)
        for job in jobs:
            by_capture[id(job.capture)].append(job)
        for own in by_capture.values():
            verdict = verify(own[0].capture, [job.file for job in own if job.file], self.options)
            errors, waived = _by_scenario(verdict.findings), _by_scenario(verdict.waived)
            for job in own:
                # A new file is for the stock events, and does not ask for their enriched twin.
                twins = [one.name for one in job.old.scenarios] if job.old and job.part.scenario else []
                names = dict.fromkeys([job.name, *twins, None])
                job.errors = [f for name in names for f in errors[name] if f.severity == "error"]
                job.waived = [finding for name in names for finding in waived[name]]

    def _saved(self, jobs: list[_Job], update: bool) -> Recording:
        shared = self.shared
        files = [_result(job, update) for job in jobs]
        texts = {job.path: job.text for job, done in zip(jobs, files, strict=True) if done.status in _WRITTEN}
        if (text := shared.text if update else shared.added) != shared.before:
            for secrets in {
                id(job.reader.writer.secrets): job.reader.writer.secrets for job in jobs
            }.values():
                _refuse_secrets(shared.path, shared.before, text, secrets)
            texts[shared.path] = text
        if shared.text != shared.before:
            status: Status = "outdated" if text != shared.text else "updated" if shared.before else "created"
            change = _change(shared.path, shared.added, shared.text)
            for job in jobs if change else ():
                change = job.reader.writer.secrets.mask(change)
            files.append(RecordedFile(shared.path, status, 0, shared.text.count("\n"), change, shared.notes))
        write_together({path: [_as_saved(path, text)] for path, text in texts.items()})
        errors = dict.fromkeys(error for job in jobs for error in job.errors)
        return Recording(tuple(files), tuple(errors), tuple(f for job in jobs for f in job.waived))


def _by_scenario(findings: Sequence[Finding]) -> dict[str | None, list[Finding]]:
    grouped = defaultdict(list)
    for finding in findings:
        grouped[None if finding.scenario == OTHER_JOBS else finding.scenario].append(finding)
    return grouped


def _condition_notes(target: Target) -> tuple[str, ...]:
    if not target.condition:
        return ()
    words = " with ".join(f"{name.replace('airflow', 'Airflow')} {v}" for name, v in target.condition.items())
    return (f"The change is for {words} only. With --all-versions it would be for every version.",)


def _keep_waivers(job: _Job, draft: ExpectedFile, options: Options) -> bool:
    """Write in the command line's waivers that this scenario needs, so that it passes without them."""
    known = {(waiver.rule, waiver.job) for waiver in draft.waivers}
    tables = [
        {"rule": waiver.rule, "job": waiver.job, "reason": waiver.reason}
        for waiver in options.waivers
        if waiver.location is None
        and (waiver.rule, waiver.job) not in known
        and any(map(waiver.covers, job.waived))
    ]
    if tables:
        editor = Editor(job.text, job.path)
        if listed := editor.root.own("waivers"):
            for table in tables:
                editor.insert(listed, table)
        else:
            editor.set(editor.root, "waivers", Lines(tables))
        job.text = editor.result()
    return bool(tables)


def _result(job: _Job, update: bool) -> RecordedFile:
    done = RecordedFile(
        job.path, "unchanged", len(job.part.runs), job.text.count("\n"), "", job.notes, job.file
    )
    if job.breaks_a_rule:
        return replace(done, status="refused", file=job.old, notes=())
    if job.old and job.old.skip:
        return replace(done, status="skipped", notes=(f"It {job.old.skip}.",))
    if job.text == job.before:
        return done
    secrets = job.reader.writer.secrets
    _refuse_secrets(job.path, job.before, job.text, secrets)
    if not (job.old and job.old.state == job.part.state):
        done = replace(done, notes=(*drafting.failure_notes(job.part, secrets), *job.notes))
    if job.old is None:
        return replace(done, status="created")
    done = replace(done, change=secrets.mask(_change(job.path, job.before, job.text)))
    return replace(done, status="updated") if update else replace(done, status="outdated", file=job.old)


def _refuse_secrets(path: Path, before: str, text: str, secrets: Secrets) -> None:
    """Values are replaced by matchers, but a secret may also lie in the name of a job."""
    was, now = (secrets.mask(one).count(MASK) - one.count(MASK) for one in (before, text))
    if now > was:
        raise LineproofError("would hold a secret, so it was not written", Location(secrets.mask(str(path))))


def _change(path: Path, before: str, after: str) -> str:
    old, new = ([f"{line}\n" for line in text.splitlines()] for text in (before, after))
    return "".join(unified_diff(old, new, str(path), str(path), n=2))


def _as_saved(path: Path, text: str) -> bytes:
    """With the line ends, and any byte order mark, that the file had."""
    old = path.read_bytes() if path.exists() else b""
    text = text.replace("\n", "\r\n") if b"\r\n" in old else text
    return codecs.BOM_UTF8 * old.startswith(codecs.BOM_UTF8) + text.encode()
