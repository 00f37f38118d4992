"""Events, compressed in chunks that a browser can unpack one at a time."""

from __future__ import annotations

import gzip

CHUNK_BYTES = 2**20


class PackedEvents:
    """Numbers the events from 0, and keeps only their compressed text."""

    def __init__(self) -> None:
        self.count = 0
        #: The number of each chunk's first event.
        self.starts: list[int] = []
        self._chunks: list[bytes] = []
        self._lines: list[bytes] = []
        self._size = 0

    def add(self, line: bytes) -> int:
        if not self._lines:
            self.starts.append(self.count)
        self._lines.append(line)
        self._size += len(line)
        if self._size >= CHUNK_BYTES:
            self._close()
        self.count += 1
        return self.count - 1

    def chunks(self) -> list[bytes]:
        if self._lines:
            self._close()
        return self._chunks

    def _close(self) -> None:
        self._chunks.append(gzip.compress(b"\n".join(self._lines), compresslevel=6, mtime=0))
        self._lines, self._size = [], 0
