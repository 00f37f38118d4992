"""Finding expected files, and choosing those that apply."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from lineproof.captures.reading import LEDGER_SUFFIX
from lineproof.expected.document import Items, Table, read_text
from lineproof.expected.flat import dag_of, pooled
from lineproof.expected.model import ExpectedFile
from lineproof.expected.reading import loads
from lineproof.expected.shared import SHARED_NAME, is_shared, load_shared
from lineproof.expected.variants import ENDINGS, base_name, choose, first_version
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.versions import release

__all__ = ["ENDINGS", "dag_named_in", "families", "find_files", "load", "one_for_each_scenario"]

_OTHER_FILES = (LEDGER_SUFFIX, ".schema.json", ".consumer.yaml")
_NEVER_EXPECTED = (LEDGER_SUFFIX, ".md", ".rst", ".py", ".pyc", ".jsonl", ".ndjson", ".gz", ".html", ".log")
_BACKUP = re.compile(r"^#|(~|#|\.bak|\.orig)$")
# The top-level keys in YAML, the same in JSON, or a flat file's list of events.
_EXPECTATIONS = re.compile(
    r"""^dag:[ ]+["'\w] | ^(runs|events|bindings|all_runs|all_tasks|all_dags|connections|stubs):
    | \A\s*\{ [^{]* "(dag"\s*:\s*"|runs"\s*:\s*\[) | \A\s*\[\s*\{ [\s\S]* "eventType" """,
    re.MULTILINE | re.VERBOSE,
)


def find_files(path: Path) -> list[Path]:
    """The file itself, or the expected files in and below a folder, ``_shared.yaml`` included."""
    if not path.exists():
        raise LineproofError("no such file or folder", Location(str(path)))
    if not path.is_dir():
        return [path]
    # Links are followed, and a folder that is reached twice is read once.
    files, pending, seen = [], [path], set()
    while pending:
        folder = pending.pop()
        if (target := folder.resolve()) in seen:
            continue
        seen.add(target)
        for child in _children(folder):
            if child.is_dir():
                # Real folders first, so that a file is known by its own path.
                pending.insert(0 if child.is_symlink() else len(pending), child)
            elif not child.exists():
                raise LineproofError("is a broken link. Fix it or remove it", Location(str(child)))
            elif child.suffix.lower() in ENDINGS and not child.name.lower().endswith(_OTHER_FILES):
                if not child.is_file():
                    raise LineproofError("is not a regular file", Location(str(child)))
                files.append(child)
            elif _is_misnamed(child):
                advice = f"End it in {', '.join(ENDINGS)}, or begin it with a dot to have it skipped"
                message = f"looks like an expected file, but its name is not that of one. {advice}"
                raise LineproofError(message, Location(str(child)))
    return sorted(files)


def _is_misnamed(path: Path) -> bool:
    """Whether a file that would be skipped holds expectations. A backup beside its original does not."""
    original = _BACKUP.sub("", path.name)
    if path.name.lower().endswith(_NEVER_EXPECTED) or not path.is_file():
        return False
    if original not in ("", path.name) and path.with_name(original).exists():
        return False
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return _EXPECTATIONS.search(file.read(1 << 16)) is not None
    except OSError as error:
        raise LineproofError(f"cannot be read: {error.strerror}", Location(str(path))) from None


def _children(folder: Path) -> list[Path]:
    try:
        return sorted(child for child in folder.iterdir() if not child.name.startswith("."))
    except OSError as error:
        raise LineproofError(f"cannot be read: {error.strerror}", Location(str(folder))) from None


def families(paths: list[Path]) -> list[list[Path]]:
    """Files grouped so that those in a group differ only in their version suffix or ending."""
    groups: dict[tuple[Path, str], list[Path]] = {}
    for path in paths:
        groups.setdefault((path.parent, base_name(path)), []).append(path)
    return list(groups.values())


def load(path: Path | str, *, airflow: str | None = None, provider: str | None = None) -> list[ExpectedFile]:
    """Read a file, or those files of a folder that apply to these versions, each with ``_shared.yaml``."""
    path = Path(path)
    paths = find_files(path)
    shared = load_shared(path, airflow=airflow, provider=provider)
    for other in filter(is_shared, paths):
        if other == path:
            raise LineproofError("is not a DAG's expected file. Name its folder", Location(str(path)))
        if other.parent != path:
            raise LineproofError(f"a project has one {SHARED_NAME}. Put it in {path}", Location(str(other)))
    paths = [file for file in paths if not is_shared(file)]

    def read(file: Path) -> ExpectedFile:
        return loads(read_text(file), file, airflow=airflow, provider=provider, shared=shared)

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
    return one_for_each_scenario(files)


def one_for_each_scenario(files: list[ExpectedFile]) -> list[ExpectedFile]:
    """Where ``requires`` leaves one of a scenario's files, keep that one. Two that apply are a mistake."""
    kept: dict[object, ExpectedFile] = {}
    for file in files:
        # The DAG of a flat file that is not named after one is a guess, and may be no DAG at all.
        key = file.name if file.dag and (not file.flat or file.dag == base_name(file.path)) else file.path
        other = kept.setdefault(key, file)
        if other.skip and not file.skip:
            kept[key] = file
        elif other is not file and not file.skip:
            what = f"the scenario {file.name!r}" if file.scenario else f"the DAG {file.dag!r}"
            advice = "Keep one, give each its own `scenario` name, or separate them with `requires`"
            raise LineproofError(f"{other.path} is also for {what}. {advice}", Location(str(file.path), 1))
    return list(kept.values())


def dag_named_in(document: Any, path: Path) -> str | None:
    if isinstance(document, Items):
        return dag_of(pooled(document), base_name(path))
    dag = document.get("dag") if isinstance(document, Table) else None
    return dag if isinstance(dag, str) else None
