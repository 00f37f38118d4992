"""The provider's file suffixes, which choose among a DAG's files by Airflow version."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

ENDINGS = (".yaml", ".yml", ".json")
_SUFFIX = re.compile(r"(.+)__af(\d{1,9})(?:_(\d{1,9})(?:(?:_(\d{1,9}))?(_plus))?)?")


def base_name(path: Path) -> str:
    """A file's name without its version suffix and its ending."""
    found = _SUFFIX.fullmatch(path.stem)
    return found[1] if found else path.stem


def first_version(path: Path) -> tuple[int, int, int] | None:
    """The lowest version that a file's suffix names."""
    found = _SUFFIX.fullmatch(path.stem)
    return (int(found[2]), int(found[3] or 0), int(found[4] or 0)) if found else None


def choose(paths: Sequence[Path], airflow: tuple[int, ...]) -> list[Path]:
    """Of files with one base name, those with the suffix that fits this release of Airflow best."""
    ranks = {path: rank for path in paths if (rank := _rank(path, airflow))}
    best = max(ranks.values(), default=None)
    return [path for path, rank in ranks.items() if rank == best]


def _rank(path: Path, airflow: tuple[int, ...]) -> tuple[int, ...] | None:
    found, first = _SUFFIX.fullmatch(path.stem), first_version(path)
    if not found or not first:
        return (1,)
    if first[0] != airflow[0]:
        return None
    if found[5]:
        return (3, *first) if first <= airflow else None
    if found[3]:
        return (4,) if first[1] == airflow[1] else None
    return (2,)
