"""An openlineage-python transport that appends events to a JSON Lines file.

Configure any producer with ``{"type": "lineproof.transport.CaptureTransport", "path": "events.jsonl"}``.
"""

from __future__ import annotations

import fcntl
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from openlineage.client.serde import Serde
from openlineage.client.transport.transport import Config, Transport


@dataclass
class CaptureConfig(Config):
    path: Path

    @classmethod
    def from_dict(cls, params: dict[str, Any]) -> CaptureConfig:
        if not params.get("path"):
            raise ValueError("CaptureTransport needs `path`, the file that events are appended to")
        return cls(Path(params["path"]).absolute())


class CaptureTransport(Transport):
    """Writes each event as the client serializes it for HTTP, before ``emit`` returns.

    Nothing is buffered, because Airflow emits from forked children that end in ``os._exit``.
    """

    kind = "lineproof"
    config_class = CaptureConfig

    def __init__(self, config: CaptureConfig) -> None:
        self.path = config.path
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def emit(self, event: Any) -> None:
        append_line(self.path, Serde.to_json(event))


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
