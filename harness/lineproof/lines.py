"""JSON Lines files that many processes append to at once."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any


def append_line(path: Path, text: str) -> None:
    """Append one whole line, however many threads and processes do so at once."""
    with path.open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            # A writer that was killed in mid-line must not take this line with it.
            size = file.seek(0, os.SEEK_END)
            torn = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
            file.write(b"\n" * torn + text.encode() + b"\n")
            file.flush()
        finally:
            # Closing would not release the lock if another thread has forked meanwhile.
            fcntl.flock(file, fcntl.LOCK_UN)


def read_lines(path: Path) -> Iterator[Any]:
    """The distinct values in one of the engine's own logs, which may not exist yet."""
    for line in dict.fromkeys(path.read_bytes().splitlines() if path.exists() else ()):
        with suppress(ValueError):  # cut off when its writer was killed
            yield json.loads(line)
