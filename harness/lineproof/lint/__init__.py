"""Mistakes in expected files that show without running anything."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from lineproof.expected import model
from lineproof.expected.document import parse, read_text
from lineproof.expected.files import dag_named_in, families, find_files, one_for_each_scenario
from lineproof.expected.interpolation import has_reference
from lineproof.expected.model import ExpectedFile, SharedFile
from lineproof.expected.reading import read
from lineproof.expected.shared import find_shared, is_shared, read_shared
from lineproof.expected.versions import Versions
from lineproof.lint import checks, choices
from lineproof.lint.dags import DagNames
from lineproof.matching.catalog import consumer_of
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Finding, Location
from lineproof.rules.waivers import WaiverRule
from lineproof.verify.options import checked

RULES = ("invalid-file", "cannot-fail", "cannot-match", "never-chosen", "unused-template", "no-such-dag")


def lint(
    paths: Sequence[Path], dags_of: Callable[[Path], Sequence[Path]] = lambda _: ()
) -> tuple[list[Finding], int]:
    """Return the findings and the number of files. ``dags_of`` gives the DAG files for an expected file."""
    files = list(dict.fromkeys(file for path in paths for file in find_files(path)))
    if not files:
        raise LineproofError(f"no expected files in {', '.join(map(str, paths))}")
    findings: list[Finding] = []
    dag_names = cache(DagNames)
    document_of = cache(lambda path: parse(read_text(path), str(path)))

    @cache
    def shared_for(path: Path | None, airflow: str, provider: str) -> SharedFile:
        return read_shared(document_of(path), path, Versions(airflow, provider)) if path else SharedFile()

    readings: dict[Path, ExpectedFile] = {}
    for path in files:
        try:
            shared, document = find_shared(path), document_of(path)
            findings += checks.invalid_references(document)
            if is_shared(path):
                findings += _lint_shared(document, path)
                continue
            # The shared file is read for each of its own ranges once, and not again with every file.
            newest = choices.versions_to_try([document, shared and document_of(shared)], path)[-1]
            samples = list(dict.fromkeys([*choices.versions_to_try(document, path), newest]))
            findings += _lint_file(document, path, samples, partial(shared_for, shared), readings)
            if (dag := dag_named_in(document, path)) and (dags := tuple(dags_of(path))):
                for name in (dag, *(readings[path].setup.before if path in readings else ())):
                    findings += () if has_reference(name) else dag_names(dags).check(name, path)
        except LineproofError as error:
            findings.append(_invalid(error, path))
    findings += choices.unchosen_suffixes([file for file in files if not is_shared(file)])
    findings += _duplicates(readings)
    return sorted(dict.fromkeys(findings), key=_in_file_order), len(files)


def _lint_file(
    document: object,
    path: Path,
    samples: Sequence[tuple[str, str]],
    shared_for: Callable[[str, str], SharedFile],
    readings: dict[Path, ExpectedFile],
) -> Iterator[Finding]:
    """Read the file under each pair of versions in ``samples``."""
    applying = []
    for airflow, provider in samples:
        versions = Versions(airflow, provider)
        file = read(document, path, versions, shared_for(airflow, provider))
        excuses: tuple[model.Waiver | model.KnownBug, ...] = (*file.waivers, *file.known_bugs)
        for excuse in excuses:
            checked(WaiverRule(excuse.rule, excuse.job or "*", excuse.reason, excuse.location))
        for entry in file.catalog:
            consumer_of(entry)
        if not file.skip:
            applying.append(versions)
            readings[path] = file
            yield from checks.check_file(file, versions.conditional)
    if not applying:
        message = "no version meets `requires`, so the scenario is always skipped"
        yield Finding("never-chosen", message, location=Location(str(path), 1))
    yield from choices.unchosen_conditions(applying)
    yield from checks.unused_templates(document, [document])


def _lint_shared(document: object, path: Path) -> Iterator[Finding]:
    tried = [Versions(*pair) for pair in choices.versions_to_try(document, path)]
    for versions in tried:
        yield from checks.check_shared(read_shared(document, path, versions), versions.conditional)
    yield from choices.unchosen_conditions(tried)
    try:
        users = [parse(read_text(file), str(file)) for file in find_files(path.parent)]
    except LineproofError:
        return  # The file that cannot be read may be the one that uses a template.
    yield from checks.unused_templates(document, users)


def _duplicates(readings: dict[Path, ExpectedFile]) -> Iterator[Finding]:
    """Two files of one folder that are for the same scenario on every version."""
    folders: dict[Path, list[ExpectedFile]] = {}
    for family in families(list(readings)):
        folders.setdefault(family[0].parent, []).extend(
            readings[path] for path in choices.unconditional(family)
        )
    for folder, files in folders.items():
        try:
            one_for_each_scenario(files)
        except LineproofError as error:
            yield _invalid(error, folder)


def _invalid(error: LineproofError, path: Path) -> Finding:
    return Finding("invalid-file", error.message, location=error.location or Location(str(path)))


def _in_file_order(finding: Finding) -> tuple[str, int]:
    return (finding.location.file, finding.location.line or 0) if finding.location else ("", 0)
