"""From captures to expected files, which are verified against the captures before they are written."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lineproof.captures import Capture
from lineproof.captures.secrets import Secrets
from lineproof.expected import ExpectedFile, load
from lineproof.expected.document import read_text
from lineproof.expected.files import ENDINGS
from lineproof.expected.model import SharedFile
from lineproof.expected.template.templates import passes
from lineproof.matching.context import MatchContext
from lineproof.model.errors import LineproofError
from lineproof.model.findings import OTHER_JOBS, Finding, Location
from lineproof.record import drafting
from lineproof.record.flat import flat_text
from lineproof.record.jobs import FileJob, plan
from lineproof.record.results import Recording, refused_failure, save
from lineproof.record.shared_file import SharedText, locked
from lineproof.record.sharing import drafts_of
from lineproof.record.templates import Writer
from lineproof.record.update.editing import Editor
from lineproof.record.update.outcomes import traced
from lineproof.record.update.updating import Updater, updated_shared
from lineproof.record.update.versions import Target, Versions, finished, stamp, target_of
from lineproof.record.yaml_writer import Lines
from lineproof.verify import Options, verify

_DEFAULTS = Options()
# Of a new file with more runs, a sample is compared with its templates.
_MANY_RUNS = 2500
_SAMPLE = 100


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
        jobs = plan(captures, folder, existing, Writer(Secrets(), flat, lineage_only))
        recorder = _Recorder(
            shared, replace(options, expected_folder=None, partial=True), config or {}, versions
        )
        failed = [job for job in jobs if not allow_failure and _fails_by_accident(job)]
        return recorder.run([job for job in jobs if job not in failed], update) + Recording(
            tuple(map(refused_failure, failed))
        )


def _fails_by_accident(job: FileJob) -> bool:
    return job.part.state == "failed" and not (job.old and (job.old.state == "failed" or job.old.skip))


@dataclass(slots=True)
class _Recorder:
    shared: SharedText
    options: Options
    config: Mapping[str, str]
    versions: Versions

    def run(self, jobs: list[FileJob], update: bool) -> Recording:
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
                job.templates_hold = False
                job.text, job.file, (job.errors, job.waived) = job.before, job.old, first[job]
        for job in live:
            if job.file and not job.file.flat and _keep_waivers(job, job.file, self.options):
                job.file = self.shared.load(job.text, job.path)
        return save(self.shared, jobs, update)

    def _write_texts(self, jobs: list[FileJob], update: bool) -> None:
        shared, versions = self.shared, stamp(self.shared.airflow, self.shared.provider)
        new = [job for job in jobs if job.drafts is not None]
        extending = [job for job in new if job.drafts and job.part.dag and not job.reader.writer.lineage_only]
        # A file that is only shown, and not written, adds nothing to the shared one.
        if adding := [job for job in extending if update or job.old is None]:
            shared.add_templates([job.drafts or [] for job in adding], adding[0].reader)
        outdated = [job for job in jobs if job.errors and job not in new and job.old and not job.old.skip]
        if any(e.location and e.location.file == str(shared.path) for job in outdated for e in job.errors):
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
            if job in new and len(job.part.runs) > _MANY_RUNS:
                job.templates_hold = _sample_holds(job, job.file)
        self._verify(changed)

    def _update_shared(self, olds: list[FileJob], jobs: list[FileJob], update: bool) -> None:
        shared = self.shared
        target = target_of(Editor(shared.text, shared.path), shared.airflow, shared.provider, self.versions)
        # Under a condition, no check is lost for the versions that the files left out were recorded with.
        if target.condition or shared.serves_only([job.path for job in jobs]):
            errors = [finding for job in olds for finding in job.errors]
            waived = [finding for job in olds for finding in job.waived]
            text = updated_shared(
                shared.text, shared.path, [job.source for job in olds], target, waived, errors
            )
            if text != shared.text:
                shared.text = finished(Editor(text, shared.path), shared.text, target, self.versions)
                shared.notes = _condition_notes(target)

    def _update(self, job: FileJob) -> None:
        shared = self.shared
        if self.versions == "this" and (job.reader.writer.flat or not stamp(shared.airflow, shared.provider)):
            why = (
                "a flat file takes no conditions" if job.reader.writer.flat else "the events name no version"
            )
            raise LineproofError(f"cannot be updated for one version: {why}", Location(str(job.path)))
        editor = Editor(job.before, job.path)
        target = target_of(editor, shared.airflow, shared.provider, self.versions)
        updater = Updater(job.source, (shared.text, shared.path) if shared.text else None, target, job.waived)
        editor, job.templates_hold = updater.updated(editor)
        if editor.text != job.before:
            job.text = finished(editor, job.before, target, self.versions)
            job.notes = tuple(dict.fromkeys((*job.notes, *_condition_notes(target))))

    def _verify(self, jobs: list[FileJob]) -> None:
        by_capture: dict[int, list[FileJob]] = defaultdict(list)
        for job in jobs:
            by_capture[id(job.capture)].append(job)
        for own in by_capture.values():
            verdict = verify(
                own[0].capture, [_to_verify(job, job.file) for job in own if job.file], self.options
            )
            errors, waived = _by_scenario(verdict.findings), _by_scenario(verdict.waived)
            for job in own:
                # A new file is for the stock events, and does not ask for their enriched twin.
                twins = [one.name for one in job.old.scenarios] if job.old and job.part.scenario else []
                names = dict.fromkeys([job.name, *twins, None])
                job.errors = [f for name in names for f in errors[name] if f.severity == "error"]
                job.waived = [finding for name in names for finding in waived[name]]


def _to_verify(job: FileJob, file: ExpectedFile) -> ExpectedFile:
    return (
        replace(file, runs=tuple(replace(row, blocks=()) for row in file.runs))
        if job.templates_hold
        else file
    )


def _sample_holds(job: FileJob, file: ExpectedFile) -> bool:
    """Whether each run of an even sample fits the templates of a row that has its coordinates."""
    context = MatchContext(file, job.part.runs, job.part.ledger, job.part.scenario)
    rows = defaultdict(list)
    for row in file.runs:
        rows[row.subject.job].append(row)
    sample = [run for runs in context.by_job.values() for run in runs[:: len(context.runs) // _SAMPLE + 1]]
    return all(
        any(
            all(passes(checks) for _, _, checks in traced(context, row, run))
            for row in rows[run.job]
            if context.selects(row.coordinates, run)
        )
        for run in sample
    )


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


def _keep_waivers(job: FileJob, draft: ExpectedFile, options: Options) -> bool:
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
