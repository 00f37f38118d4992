"""``lineproof serve``."""

from __future__ import annotations

import argparse
import signal
import sys
from contextlib import closing
from pathlib import Path

from lineproof.captures import check_outputs
from lineproof.collector.body import MAX_BODY_BYTES
from lineproof.collector.event_file import EventFile
from lineproof.collector.server import API_KEY_VARIABLE, Collector
from lineproof.model.errors import LineproofError

STOP = {signal.SIGINT, signal.SIGTERM}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--events-out", type=Path, required=True, metavar="FILE", help="the JSON Lines file to append to")
    add("--port", type=int, default=5000, metavar="N", help="default 5000; 0 takes a free one")
    add("--host", default="127.0.0.1", help=f"default 127.0.0.1; beyond loopback, set {API_KEY_VARIABLE}")
    add("--max-body-bytes", type=int, default=MAX_BODY_BYTES, metavar="N", help="after gzip; default 32 MiB")
    add("--fsync", action="store_true", help="wait for the disk before each answer, to outlast a power cut")


def execute(args: argparse.Namespace) -> int:
    if args.max_body_bytes < 1:
        raise LineproofError("--max-body-bytes must be at least 1")
    check_outputs(events_out=args.events_out, with_ledger=False)
    with closing(EventFile(args.events_out, fsync=args.fsync)) as event_file:
        if event_file.set_aside:
            _warn(f"moved a half-written last line, which was never acknowledged, to {event_file.set_aside}")
        collector = Collector(
            lambda events: event_file.append([event.line for event in events]),
            args.host,
            args.port,
            max_body_bytes=args.max_body_bytes,
            on_refusal=_Refusals(),
        )
        # Blocked before the server's thread starts, so that only the wait below receives them.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP)
        try:
            with collector:
                print(f"Collecting at {collector.url} into {event_file.path}", flush=True)
                signal.sigwait(STOP)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if event_file.deleted:
            raise LineproofError(f"{event_file.path} was deleted while collecting, so its events are lost")
    print(f"Collected {collector.accepted} event{'' if collector.accepted == 1 else 's'}")
    return 0


class _Refusals:
    """Reports the first few: a full pipe that nobody reads would otherwise block the server."""

    left = 100

    def __call__(self, reason: str) -> None:
        self.left -= 1
        if self.left >= 0:
            _warn(f"refused a request with {reason}" + ("" if self.left else " (no more are shown)"))


def _warn(message: str) -> None:
    print(f"lineproof: {message}", file=sys.stderr)
