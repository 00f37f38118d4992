"""``lineproof report``"""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from lineproof import expected
from lineproof.captures import Capture, check_outputs, separate
from lineproof.cli import verify
from lineproof.cli.options import show, verify_options
from lineproof.output.html import write_report
from lineproof.output.text.progress import progress
from lineproof.settings import load_settings
from lineproof.verify import verify_all


def add_arguments(parser: argparse.ArgumentParser) -> None:
    verify.add_arguments(parser)
    parser.add_argument("--output", "-o", type=Path, required=True, metavar="FILE", help="the page to write")


def execute(args: argparse.Namespace) -> int:
    options = replace(verify_options(args, load_settings()), partial=args.partial)
    check_outputs(args.output, captures=args.events, inputs=[args.expected, *options.schemas])
    captures = separate(*map(Capture.open, args.events))
    with progress("Verifying"):
        verdict = verify_all(captures, args.expected, options)
    files = {
        capture: expected.load(args.expected, airflow=capture.airflow, provider=capture.provider)
        for capture in (captures if args.expected else ())
    }
    with progress("Writing the report"):
        write_report(captures, verdict, files, args.output)
    status = show(verdict, args, scenarios=True)
    print(f"Wrote {args.output}", file=sys.stderr)
    return status
