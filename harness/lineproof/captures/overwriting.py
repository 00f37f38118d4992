"""Refuse an output that would overwrite an input, another output, or another capture's ledger."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from itertools import combinations, islice
from os.path import abspath, realpath
from pathlib import Path

from lineproof.captures.files import is_stream
from lineproof.captures.ledger_file import ledger_path
from lineproof.captures.reading import LEDGER_SUFFIX, read_entries
from lineproof.model.errors import LineproofError

# What a command reads from a folder of DAGs, expected files or schemas.
_SOURCE_SUFFIXES = frozenset({".yaml", ".yml", ".json", ".sql"})
_EVENT_SUFFIXES = [kind + packed for kind in ("", ".jsonl", ".ndjson", ".json") for packed in ("", ".gz")]


def check_outputs(
    *files: Path | None,
    events_out: Path | None = None,
    with_ledger: bool = True,
    captures: Iterable[Path | str | None] = (),
    inputs: Iterable[Path | str | None] = (),
) -> None:
    """Call this before any work, with all that a command writes and reads. None and ``-`` are skipped.

    It writes ``files``, and ``events_out`` with or without a ledger. It reads ``captures`` with their
    ledgers, and the other ``inputs``. Both may be folders. Links are followed.
    """
    outputs = [path for path in (*files, events_out) if path and not is_stream(path)]
    for path in outputs:
        if path.is_dir():
            raise LineproofError(f"{path} is a folder; name the file to write")
        for name in (path.name, Path(realpath(path)).name):
            if name.lower().endswith(LEDGER_SUFFIX):
                raise _refusal(path, f"names that end in {LEDGER_SUFFIX} are for ledgers")
            if name.endswith(".py"):
                # A DAG can import it from anywhere.
                raise _refusal(path, "names that end in .py are for source code")
            if name == "pyproject.toml":
                raise _refusal(path, "it holds the project's settings")
    for one, other in combinations(outputs, 2):
        if _same(one, other):
            raise _refusal(one, "two of this command's outputs have that name")
    writes_events = events_out is not None and events_out in outputs
    if events_out and writes_events and (with_ledger or ledger_path(events_out).exists()):
        if owner := _other_owner(events_out):
            raise _refusal(events_out, f"it would share the ledger {ledger_path(owner)} with {owner}")
        outputs.append(ledger_path(events_out))
    read_captures, read_inputs = _paths(captures), _paths(inputs)
    for path in outputs:
        for source in (*read_captures, *map(ledger_path, read_captures), *read_inputs):
            if _same(path, source):
                raise _refusal(path, "it is an input of this command")
        is_source = path.exists() and path.resolve().suffix.lower() in _SOURCE_SUFFIXES
        # What an earlier run saved is no source, though its name may end in .json.
        is_source = is_source and not path.name.endswith(LEDGER_SUFFIX) and not ledger_path(path).exists()
        # Every file in a capture's folder is read as events, so a new one would spoil it too.
        for folder in (*read_captures, *(read_inputs if is_source else ())):
            if _inside(path, folder):
                raise _refusal(path, f"it is in {folder}, which is an input of this command")


def _paths(given: Iterable[Path | str | None]) -> list[Path]:
    return [Path(path) for path in given if path and str(path) != "-"]


def _refusal(path: Path, reason: str) -> LineproofError:
    return LineproofError(f"will not write {path}: {reason}. Choose another name")


def _same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return realpath(one) == realpath(other)


def _inside(path: Path, folder: Path) -> bool:
    return folder.is_dir() and any(
        Path(full(path)).is_relative_to(full(folder)) for full in (abspath, realpath)
    )


def _other_owner(events: Path) -> Path | None:
    """Another capture with the same ledger, as ``a.jsonl`` is for ``a.json``."""
    ledger = ledger_path(events)
    for suffix in _EVENT_SUFFIXES:
        other = ledger.parent / (ledger.name.removesuffix(LEDGER_SUFFIX) + suffix)
        if not other.exists() or is_stream(other) or _same(other, events):
            continue
        if other.is_dir() or not other.stat().st_size:
            if ledger.exists() and not events.exists():
                return other
            continue
        # A file of that name may be anything, such as findings saved as JSON.
        with suppress(LineproofError, OSError):
            for data, *_ in islice(read_entries(other, str(other)), 1):
                if "eventTime" in data or "run" in data:
                    return other
    return None
