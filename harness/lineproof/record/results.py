"""Write the files, and say what became of each."""

from __future__ import annotations

import codecs
from dataclasses import dataclass, replace
from difflib import unified_diff
from pathlib import Path
from typing import Literal

from lineproof.captures.files import write_together
from lineproof.captures.secrets import MASK, Secrets
from lineproof.expected import ExpectedFile
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Finding, Location
from lineproof.record import drafting
from lineproof.record.jobs import FileJob
from lineproof.record.shared_file import SharedText

_WRITTEN = ("created", "updated")
Status = Literal["created", "updated", "unchanged", "outdated", "refused", "skipped"]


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


def save(shared: SharedText, jobs: list[FileJob], update: bool) -> Recording:
    files = [_result(job, update) for job in jobs]
    texts = {job.path: job.text for job, done in zip(jobs, files, strict=True) if done.status in _WRITTEN}
    if (text := shared.text if update else shared.added) != shared.before:
        for secrets in {id(job.reader.writer.secrets): job.reader.writer.secrets for job in jobs}.values():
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


def refused_failure(job: FileJob) -> RecordedFile:
    notes = drafting.failure_notes(job.part, job.reader.writer.secrets)
    return RecordedFile(job.path, "refused", len(job.part.runs), 0, "", notes, job.old, dag_failed=True)


def _result(job: FileJob, update: bool) -> RecordedFile:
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
