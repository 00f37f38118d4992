"""Write files so that a reader sees the old one or the new one, and no temporary file is left behind."""

from __future__ import annotations

import os
import platform
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from lineproof.model.errors import LineproofError

_TEMPORARY = re.compile(r"\.lineproof-([0-9a-f]{8})-(\d{1,9})-[0-9a-f]+\.tmp")
# A process on another machine cannot be asked whether it still runs.
_STALE_SECONDS = 24 * 3600


def write_atomically(path: Path, content: str | bytes | Iterable[bytes]) -> None:
    """Replace ``path``, keeping its permissions and making its folder. Text is written as UTF-8."""
    if isinstance(content, str):
        content = content.encode()
    write_together({path: [content] if isinstance(content, bytes) else content})


def write_together(contents: Mapping[Path, Iterable[bytes]]) -> None:
    """Like `write_atomically` for several files, in order. None is replaced until all are written."""
    drafts: dict[Path, Path] = {}
    try:
        for path, chunks in contents.items():
            if path.is_dir():
                raise LineproofError(f"cannot write {path}: it is a folder")
            with writing(path):
                if is_stream(path):
                    with path.open("wb") as stream:
                        stream.writelines(chunks)
                    continue
                folder = path.resolve().parent
                folder.mkdir(parents=True, exist_ok=True)
                _remove_stale(folder)
                draft = drafts[path] = folder / _temporary_name()
                with draft.open("xb") as stream:
                    if path.exists():
                        shutil.copymode(path, draft)
                    stream.writelines(chunks)
                    stream.flush()
                    os.fsync(stream.fileno())
        for path, draft in drafts.items():
            with writing(path):
                draft.replace(path.resolve())
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def is_stream(path: Path) -> bool:
    """Whether it is a device or a pipe, such as /dev/stdout, which is written to and not replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the path in an error such as a full disk, for which the system names no file."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        other = error.filename and not _TEMPORARY.fullmatch(Path(error.filename).name)
        culprit = f": {error.filename}" if other and error.filename != str(path) else ""
        raise LineproofError(f"cannot write {path}: {error.strerror or error}{culprit}") from error


def temporary_file() -> Path:
    """A new, empty, private file. If this process is killed before it deletes it, a later one does."""
    path = _cleaned(tempfile.gettempdir()) / _temporary_name()
    with writing(path):
        path.touch(0o600, exist_ok=False)
    return path


@cache
def _cleaned(folder: str) -> Path:
    _remove_stale(Path(folder))
    return Path(folder)


def _machine() -> str:
    return f"{zlib.crc32(platform.node().encode()):08x}"


def _temporary_name() -> str:
    return f".lineproof-{_machine()}-{os.getpid()}-{os.urandom(6).hex()}.tmp"


def _remove_stale(folder: Path) -> None:
    """Delete the temporary files of processes that were killed."""
    for file in folder.glob(".lineproof-*.tmp"):
        if not (found := _TEMPORARY.fullmatch(file.name)):
            continue
        with suppress(OSError):
            if found[1] == _machine():
                stale = int(found[2]) != os.getpid() and not _is_running(int(found[2]))
            else:
                stale = time.time() - file.stat().st_mtime > _STALE_SECONDS
            if stale:
                file.unlink()


def _is_running(pid: int) -> bool:
    import psutil

    return psutil.pid_exists(pid)
