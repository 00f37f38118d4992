"""A collector for the events of a scenario's child producers, which starts only if one of them calls."""

from __future__ import annotations

import json
import signal
import socket
from collections.abc import Sequence
from multiprocessing.connection import wait
from typing import Any

from lineproof.engine import environment, processes
from lineproof.engine.messages import Job
from lineproof.lines import append_line

# The first request waits for the collector to start.
_CLIENT_TIMEOUT = 60


def start(job: Job) -> dict[str, object]:
    """Fork it, and return the transport that reaches it. It ends with the lane's other children."""
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        processes.fork(lambda: _collect(job, listener))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    return {**environment.http_transport(url), "timeout": _CLIENT_TIMEOUT}


def _collect(job: Job, listener: socket.socket) -> None:
    wait([listener])
    from lineproof.collector.server import Collector

    def store(events: Sequence[Any]) -> None:
        for event in events:
            append_line(job.events, event.line.decode())

    def refuse(reason: str, _: bytes) -> None:
        append_line(job.refused, json.dumps(reason))

    with Collector(store, sock=listener, api_key="", on_lost_event=refuse):
        signal.pause()
