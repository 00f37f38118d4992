"""Find and read ``_shared.yaml``, the setup and checks of a whole project."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lineproof.expected import negative_checks, sections
from lineproof.expected.checks import CheckReader, words_in_expressions
from lineproof.expected.document import Table, listed, parse, read_text
from lineproof.expected.model import SharedFile
from lineproof.expected.schema import check_format_version, one_of, reject_keys, validate
from lineproof.expected.setup import read_setup, setup_source
from lineproof.expected.variants import ENDINGS, base_name, first_version
from lineproof.expected.versions import Versions
from lineproof.model.assertions import Assertion, Feeds, HasLineage, NodeSelector
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location

SHARED_NAME = "_shared.yaml"
_PROJECT_MARKERS = ("pyproject.toml", ".git")


def is_shared(path: Path) -> bool:
    return base_name(path).lower() == Path(SHARED_NAME).stem and path.suffix.lower() in ENDINGS


def find_shared(path: Path) -> Path | None:
    """The shared file for an expected file or folder: in that folder, or above it in the same project."""
    folder = path if path.is_dir() or path.suffix.lower() not in ENDINGS else path.parent
    found = [file for parent in _folders(folder) for file in sorted(parent.glob("_*")) if is_shared(file)]
    for file in found:
        if first_version(file):
            message = f"{SHARED_NAME} takes no version suffix. Use $when or $cases inside it"
            raise LineproofError(message, Location(str(file)))
    if len(found) > 1:
        message = f"a project has one {SHARED_NAME}, and there is also {found[1]}. Merge them"
        raise LineproofError(message, Location(str(found[0])))
    return found[0] if found else None


def _folders(folder: Path) -> list[Path]:
    """The folder, and its parents up to ``expected_events`` or the project's root if there is one."""
    absolute = Path(os.path.normpath(folder.absolute()))
    chain = []
    for parent in (absolute, *absolute.parents):
        chain.append(parent if folder.is_absolute() else Path(os.path.relpath(parent)))
        if parent.name == "expected_events" or any((parent / name).exists() for name in _PROJECT_MARKERS):
            return chain
    return [folder]


def load_shared(path: Path | str, *, airflow: str | None = None, provider: str | None = None) -> SharedFile:
    """Read the shared file for an expected file or folder. The result is empty if there is none."""
    file = find_shared(Path(path))
    return loads_shared(read_text(file), file, airflow=airflow, provider=provider) if file else SharedFile()


def loads_shared(
    text: str, name: str | Path, *, airflow: str | None = None, provider: str | None = None
) -> SharedFile:
    """Read the text of a shared file. ``name`` is its path."""
    return read_shared(parse(text, str(name)), Path(name), Versions(airflow, provider))


def read_shared(document: Any, path: Path, versions: Versions) -> SharedFile:
    resolved = versions.resolve(document)
    if not isinstance(resolved, Table):
        raise LineproofError("must be a mapping of the project's setup and checks", Location(str(path), 1))
    check_format_version(resolved)
    validate(resolved, shared=True)
    checks = CheckReader(resolved, None, SharedFile())
    source = setup_source(resolved, versions, shared=True)
    shared = SharedFile(
        path,
        setup=read_setup(source),
        setup_source=source,
        sections=checks.sections,
        templates=checks.templates,
        variables=checks.variables,
        words=frozenset(words_in_expressions(document)),
        not_emitted=tuple(
            field
            for item in versions.items(resolved, "not_emitted")
            for field in sections.not_emitted(item, versions)
        ),
        lineage=tuple(found for item in versions.items(resolved, "lineage") for found in _assertions(item)),
        undecided=tuple(versions.undecided),
        demanded=frozenset(negative_checks.demanded_fields(document)),
    )
    negative_checks.check_shared(shared)
    return shared


def _assertions(table: Table) -> Iterator[Assertion]:
    if one_of(table, "feeds", "has_lineage") == "has_lineage":
        reject_keys(table, "has_lineage", "from")
        yield from (HasLineage(job, table.at("has_lineage")) for job in listed(table["has_lineage"]))
        return
    if "from" not in table:
        raise LineproofError("`feeds` needs `from` beside it", table.place)
    source, target = _selector(table["from"]), _selector(table["feeds"])
    if (source.column and target.job) or (source.job and target.column):
        message = "a column is linked to columns and datasets, not to jobs. Remove `column`"
        raise LineproofError(message, table.place)
    yield Feeds(source, target, table.place)


def _selector(table: Table) -> NodeSelector:
    if one_of(table, "job", "dataset") == "job":
        reject_keys(table, "job", "column")
    return NodeSelector(**table)
