"""An openlineage-python transport that appends events to a JSON Lines file.

Configure any producer with ``{"type": "lineproof.transport.CaptureTransport", "path": "events.jsonl"}``.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from openlineage.client.serde import Serde
from openlineage.client.transport.transport import Config, Transport

from lineproof.lines import append_line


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
