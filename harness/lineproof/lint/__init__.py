"""Mistakes in expected files that show without running anything."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from lineproof.expected import model
from lineproof.expected.document import parse, read_text
from lineproof.expected.files import dag_named_in, families, find_files, one_for_each_dag
from lineproof.expected.model import ExpectedFile
from lineproof.expected.reading import read
from lineproof.expected.versions import Versions
from lineproof.lint import checks, choices
from lineproof.lint.dags import DagNames
from lineproof.matching.catalog import consumer_of
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Finding, Location
from lineproof.rules.waivers import Waiver
from lineproof.verify.options import checked

RULES = ("invalid-file", "cannot-fail", "cannot-match", "never-chosen", "unused-template", "no-such-dag")


def lint(
    paths: Sequence[Path], dags_of: Callable[[Path], Sequence[Path]] = lambda _: ()
) -> tuple[list[Finding], int]:
    """The findings, and the number of files. ``dags_of`` gives the DAGs that are at hand for a file."""
    files = list(dict.fromkeys(file for path in paths for file in find_files(path)))
    if not files:
        raise LineproofError(f"no expected files in {', '.join(map(str, paths))}")
    findings: list[Finding] = []
    names: dict[tuple[Path, ...], DagNames] = {}
    readings: dict[Path, ExpectedFile] = {}
    for path in files:
        try:
            document = parse(read_text(path), str(path))
            findings += _read_under_each_version(document, path, readings)
            if (dag := dag_named_in(document, path)) and (dags := tuple(dags_of(path))):
                if dags not in names:
                    names[dags] = DagNames(dags)
                findings += names[dags].check(dag, path)
        except LineproofError as error:
            findings.append(_invalid(error, path))
    findings += choices.suffixes(files)
    findings += _rivals(readings)
    return sorted(dict.fromkeys(findings), key=_in_file_order), len(files)


def _read_under_each_version(
    document: object, path: Path, readings: dict[Path, ExpectedFile]
) -> list[Finding]:
    findings: list[Finding] = []
    met: dict[int, Location] = {}
    chosen: set[int] = set()
    applies = False
    for airflow, provider in choices.telling_versions(document, path):
        versions = Versions(airflow, provider)
        file = read(document, path, versions)
        excuses: tuple[model.Waiver | model.KnownBug, ...] = (*file.waivers, *file.known_bugs)
        for excuse in excuses:
            checked(Waiver(excuse.rule, excuse.job or "*", excuse.reason, excuse.location))
        for entry in file.catalog:
            consumer_of(entry)
        if not file.skip:
            applies = True
            readings[path] = file
            met |= {key: place for key, (place, _) in versions.choices.items()}
            chosen |= {key for key, (_, taken) in versions.choices.items() if taken}
            findings += checks.check(file, versions.conditional)
    if not applies:
        message = "no version meets `requires`, so the scenario is always skipped"
        findings.append(Finding("never-chosen", message, location=Location(str(path), 1)))
    message = "no version that this file is read for chooses this"
    findings += [
        Finding("never-chosen", message, location=at) for key, at in met.items() if key not in chosen
    ]
    return [*findings, *checks.unused_templates(document)]


def _rivals(readings: dict[Path, ExpectedFile]) -> Iterator[Finding]:
    """Two files of one folder that are for the same DAG on every version."""
    folders: dict[Path, list[ExpectedFile]] = {}
    for family in families(list(readings)):
        folders.setdefault(family[0].parent, []).extend(
            readings[path] for path in choices.unconditional(family)
        )
    for folder, files in folders.items():
        try:
            one_for_each_dag(files)
        except LineproofError as error:
            yield _invalid(error, folder)


def _invalid(error: LineproofError, path: Path) -> Finding:
    return Finding("invalid-file", error.message, location=error.location or Location(str(path)))


def _in_file_order(finding: Finding) -> tuple[str, int]:
    return (finding.location.file, finding.location.line or 0) if finding.location else ("", 0)
