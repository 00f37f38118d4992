"""``lineproof merge``"""

from __future__ import annotations

import argparse
from pathlib import Path

from lineproof.captures import Capture, check_outputs, ledger_path, save
from lineproof.output.text.digest import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "events", nargs="+", metavar="EVENTS", help="a shard's capture, with its ledger beside it"
    )
    parser.add_argument(
        "--events-out",
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help="where to write the merged capture",
    )


def execute(args: argparse.Namespace) -> int:
    captures = [Capture.open(path) for path in args.events]
    with_ledger = any(capture.ledger for capture in captures)
    check_outputs(events_out=args.events_out, with_ledger=with_ledger, captures=args.events)
    events = save(captures, args.events_out)
    ledger = f", and their ledger to {ledger_path(args.events_out)}" if with_ledger else ""
    what = f"{counted(events, 'event')} of {counted(len(captures), 'capture')}"
    print(f"Wrote {what} to {args.events_out}{ledger}")
    return 0
