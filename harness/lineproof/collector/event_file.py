"""The file that the collector appends to."""

from __future__ import annotations

import codecs
import errno
import fcntl
import mmap
import os
import stat
from collections.abc import Sequence
from pathlib import Path

import orjson

from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location


class EventFile:
    """JSON Lines with no buffer in this process, so that killing it loses nothing that was appended."""

    def __init__(self, path: Path, *, fsync: bool = False) -> None:
        self.path = path
        #: Where the half-written last line of an earlier collector was moved to, if there was one.
        self.set_aside: Path | None = None
        self._fsync = fsync
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
        try:
            self._lock()
        except BaseException:
            self.close()
            raise

    def append(self, lines: Sequence[bytes]) -> None:
        """Write all the lines or none."""
        status = os.fstat(self._file)
        if not status.st_nlink:
            raise OSError(errno.ENOENT, "the file was deleted", str(self.path))
        rest = memoryview(b"\n".join([*lines, b""]))
        try:
            while rest:
                rest = rest[os.write(self._file, rest) :]
            if self._fsync:
                os.fsync(self._file)
        except OSError as error:
            os.ftruncate(self._file, status.st_size)
            raise OSError(error.errno, error.strerror, str(self.path)) from None

    @property
    def deleted(self) -> bool:
        """Whether the file was deleted or replaced, so that its events are lost."""
        return not os.fstat(self._file).st_nlink

    def close(self) -> None:
        os.close(self._file)

    def _lock(self) -> None:
        status = os.fstat(self._file)
        if not stat.S_ISREG(status.st_mode):
            raise LineproofError("the collector needs a regular file", Location(str(self.path)))
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LineproofError("another collector is writing here", Location(str(self.path))) from None
        if status.st_size:
            self._resume()

    def _resume(self) -> None:
        """Make an existing file end where a line ends."""
        with self.path.open("rb") as file:
            lines = (line.removeprefix(codecs.BOM_UTF8) for line in file)
            first = next((line for line in lines if line.strip()), None)
        if first is None:
            return
        cut_off = first.startswith(b"{") and not first.endswith(b"\n")
        if not (_is_event(first) or cut_off):
            message = "this is not JSON Lines, so events cannot be added to it; name another file"
            raise LineproofError(message, Location(str(self.path)))
        with mmap.mmap(self._file, 0, access=mmap.ACCESS_READ) as content:
            whole = content.rfind(b"\n") + 1
            tail = content[whole:]
        if _is_event(tail.removeprefix(codecs.BOM_UTF8)):
            self.append([b""])
        elif tail.strip():
            self.set_aside = self.path.with_name(f"{self.path.name}.cut-off")
            with self.set_aside.open("ab") as file:
                file.write(tail + b"\n")
            os.ftruncate(self._file, whole)


def _is_event(line: bytes) -> bool:
    try:
        return isinstance(orjson.loads(line), dict)
    except orjson.JSONDecodeError:
        return False
