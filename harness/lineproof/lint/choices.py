"""The versions that a file tells apart, and suffixed files that no version chooses."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from lineproof.expected.document import Table, parse, read_text
from lineproof.expected.files import families, find_files
from lineproof.expected.variants import choose, first_version
from lineproof.expected.versions import Versions
from lineproof.model.findings import Finding, Location
from lineproof.model.versions import release

Release = tuple[int, ...]
#: The oldest releases that lineproof runs, so a condition below them can never hold.
OLDEST: dict[str, Release] = {"airflow": (2, 10, 0), "provider": (1, 10, 0)}
_CONDITIONS = ("when", "$when", "requires", "emitted_by", "known_bugs")


def versions_to_try(document: Any, path: Path) -> list[tuple[str, str]]:
    """An Airflow and a provider from each range that the file's conditions mark out."""
    bounds: dict[str, set[Release]] = {name: set() for name in OLDEST}
    for name, value in _ranges(document, False):
        bounds[name] |= {found for text in re.findall(r"\d[\d.]*", str(value)) if (found := release(text))}
    airflows, providers = (_around(bounds[name], OLDEST[name]) for name in OLDEST)
    if first := first_version(path):
        # A suffixed file is read only where it can be chosen.
        airflows = [
            v for v in _around(bounds["airflow"] | {first}, OLDEST["airflow"]) if choose([path], v)
        ] or [first]
        airflows = airflows if bounds["airflow"] else airflows[:1]
    return [(_text(airflow), _text(provider)) for airflow, provider in product(airflows, providers)]


def _ranges(value: Any, inside: bool) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, child in value.items():
            if inside and key in OLDEST:
                yield key, child
            elif key != "$literal":
                yield from _ranges(child, key in _CONDITIONS)
    elif isinstance(value, list):
        for child in value:
            yield from _ranges(child, inside)


def _around(bounds: Iterable[Release], oldest: Release) -> list[Release]:
    releases = {oldest}
    for major, minor, patch in bounds:
        releases |= {
            (major, minor, patch),
            (major, minor, patch + 1),
            (major, minor + 1, 0),
            (major + 1, 0, 0),
        }
    return sorted(found for found in releases if found >= oldest)


def _text(version: Release) -> str:
    return ".".join(map(str, version))


def unchosen_conditions(tried: Iterable[Versions]) -> Iterator[Finding]:
    """Report each condition and case that held under none of the versions that a file was read for."""
    seen = [choice for versions in tried for choice in versions.choices.items()]
    chosen = {key for key, (_, taken) in seen if taken}
    for key, (place, _) in seen:
        if key not in chosen:
            yield Finding(
                "never-chosen", "no version that this file is read for chooses this", location=place
            )


def unconditional(family: Sequence[Path]) -> list[Path]:
    """The files of a family that have neither a suffix nor `requires`. All of them can be read."""
    bare = [(path, parse(read_text(path), str(path))) for path in family if not first_version(path)]
    return [path for path, document in bare if not (isinstance(document, Table) and "requires" in document)]


def unchosen_suffixes(files: Sequence[Path]) -> Iterator[Finding]:
    """A hook is given only the files that changed, so each is judged beside the others in its folder."""
    wanted = set(files)
    suffixed = {file.parent for file in files if any(file.parent.glob("*__af*"))}
    for family in families(
        [file for folder in suffixed for file in find_files(folder) if file.parent == folder]
    ):
        bounds = {first for path in family if (first := first_version(path))}
        last = max([3, *(first[0] for first in bounds)])
        releases = [found for found in _around({*bounds, (3, 0, 0)}, OLDEST["airflow"]) if found[0] <= last]
        chosen = {path for found in releases for path in choose(family, found)}
        for path in wanted.intersection(family):
            place = Location(str(path), 1)
            if path not in chosen:
                message = f"no Airflow from {_text(OLDEST['airflow'][:2])} on chooses this file"
                others = ", ".join(sorted(other.name for other in chosen))
                yield Finding(
                    "never-chosen", message, location=place, hint=f"They choose {others}." if others else None
                )
            elif not first_version(path) and re.search(r"__af_?\d", path.stem, re.IGNORECASE):
                hint = "Write __af3, __af3_1, __af3_1_plus or __af3_1_2_plus."
                yield Finding(
                    "never-chosen", "the name's version suffix is not one", location=place, hint=hint
                )
