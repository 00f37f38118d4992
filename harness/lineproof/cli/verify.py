"""``lineproof verify``"""

from __future__ import annotations

import argparse
from dataclasses import replace

from lineproof.captures import Capture
from lineproof.cli.options import add_verify_options, show, verify_options
from lineproof.output.text.progress import progress
from lineproof.settings import load_settings
from lineproof.verify import verify_all


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "events",
        nargs="+",
        metavar="EVENTS",
        help="one capture: JSON Lines, a JSON array, gzip, a folder, or - for standard input",
    )
    add_verify_options(parser)
    parser.add_argument(
        "--partial",
        action="store_true",
        help="the events are of some DAGs only, so the other DAGs' expected files are skipped",
    )


def execute(args: argparse.Namespace) -> int:
    options = replace(verify_options(args, load_settings()), partial=args.partial)
    captures = [Capture.open(path) for path in args.events]
    with progress("Verifying"):
        verdict = verify_all(captures, args.expected, options)
    return show(verdict, args, scenarios=True)
