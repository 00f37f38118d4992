"""Temporary folders. One that a killed process left behind is removed when the next is made."""

from __future__ import annotations

import fcntl
import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from lineproof.model.errors import LineproofError

_PREFIX = "lineproof-"
_MARKER = ".lineproof-scratch"
# Airflow puts paths into database URLs and configuration values without quoting them.
_SPECIAL = re.compile(r"[%?#$;{}\n]")
_LEAST_FREE_BYTES = 1 << 20


class Scratch:
    """A private folder, which stays locked for as long as this process or a fork of it lives."""

    def __init__(self) -> None:
        parent = Path(tempfile.gettempdir()).resolve()
        if _SPECIAL.search(str(parent)):
            parent = Path("/tmp").resolve()
        _remove_stale(parent)
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        self._lock: int | None = os.open(self.path, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        (self.path / _MARKER).touch()

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._lock is not None:
            shutil.rmtree(self.path, ignore_errors=True)
            os.close(self._lock)
            self._lock = None


def _remove_stale(parent: Path) -> None:
    for marker in parent.glob(f"{_PREFIX}*/{_MARKER}"):
        with suppress(OSError):  # in use, another user's, or just removed
            folder = os.open(marker.parent, os.O_RDONLY | os.O_NOFOLLOW)
            try:
                if os.fstat(folder).st_uid == os.geteuid():
                    fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(marker.parent)
            finally:
                os.close(folder)


def require_space(folder: Path) -> None:
    """A full disk shows as lost events and unrelated errors, so it is named before any of those."""
    if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
        raise LineproofError(f"the disk that holds {folder} is full; free some space, or set TMPDIR")
