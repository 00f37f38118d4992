"""Finding expected files, and choosing those that apply."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from lineproof.captures.reading import LEDGER_SUFFIX
from lineproof.expected.document import Items, Table, read_text
from lineproof.expected.flat import dag_of, pooled
from lineproof.expected.model import ExpectedFile
from lineproof.expected.reading import loads
from lineproof.expected.variants import base_name, choose, first_version
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.versions import release

ENDINGS = (".yaml", ".yml", ".json")


def find_files(path: Path) -> list[Path]:
    """The file itself, or the expected files in and below a folder."""
    if not path.exists():
        raise LineproofError("no such file or folder", Location(str(path)))
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in ENDINGS
        and not file.name.endswith((LEDGER_SUFFIX, ".schema.json", ".consumer.yaml"))
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
        and not file.is_dir()
    )


def families(paths: list[Path]) -> list[list[Path]]:
    """Files grouped so that those in a group differ only in their version suffix or ending."""
    groups: dict[tuple[Path, str], list[Path]] = {}
    for path in paths:
        groups.setdefault((path.parent, base_name(path)), []).append(path)
    return list(groups.values())


def load(path: Path | str, *, airflow: str | None = None, provider: str | None = None) -> list[ExpectedFile]:
    """Read a file, or those files of a folder that apply to these versions."""
    path = Path(path)
    paths = find_files(path)

    def read(file: Path) -> ExpectedFile:
        return loads(read_text(file), file, airflow=airflow, provider=provider)

    if not path.is_dir():
        return [read(path)]
    files: list[ExpectedFile] = []
    for family in families(paths):
        if version := release(airflow):
            files += map(read, choose(family, version))
        elif any(map(first_version, family)):
            file = read(max(family, key=lambda member: first_version(member) or ()))
            files.append(replace(file, undecided=(("airflow", Location(str(file.path))), *file.undecided)))
        else:
            files += map(read, family)
    return one_for_each_dag(files)


def one_for_each_dag(files: list[ExpectedFile]) -> list[ExpectedFile]:
    """Where ``requires`` leaves one of a DAG's files, keep that one. Two that apply are a mistake."""
    kept: dict[object, ExpectedFile] = {}
    for file in files:
        # The DAG of a flat file that is not named after one is a guess, and may be no DAG at all.
        key = file.dag if file.dag and (not file.flat or file.dag == base_name(file.path)) else file.path
        other = kept.setdefault(key, file)
        if other.skip and not file.skip:
            kept[key] = file
        elif other is not file and not file.skip:
            message = f"{other.path} is also for the DAG {file.dag!r}. Keep one, or part them with `requires`"
            raise LineproofError(message, Location(str(file.path), 1))
    return list(kept.values())


def dag_named_in(document: Any, path: Path) -> str | None:
    if isinstance(document, Items):
        return dag_of(pooled(document), base_name(path))
    dag = document.get("dag") if isinstance(document, Table) else None
    return dag if isinstance(dag, str) else None
