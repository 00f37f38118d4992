"""``lineproof catalog``"""

from __future__ import annotations

import argparse
import json

from lineproof.captures import Capture
from lineproof.catalog import assets_of, load_consumer
from lineproof.cli.catalog_output import assets_json, assets_text
from lineproof.cli.options import encodable
from lineproof.model.errors import LineproofError
from lineproof.model.globs import glob_match


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("events", metavar="EVENTS", help="a capture, or - for standard input")
    parser.add_argument(
        "--consumer", default="atlan", metavar="NAME|FILE", help="atlan (the default), or a mapping file"
    )
    parser.add_argument("--job", metavar="NAME", help="show only this job's asset; * stands for any text")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")


def execute(args: argparse.Namespace) -> int:
    consumer = load_consumer(args.consumer)
    capture = Capture.open(args.events)
    found = assets_of(capture, consumer)
    if not found:
        kinds = " or ".join(consumer.types)
        raise LineproofError(f"{capture.name} holds no run that {consumer.name} reads: no {kinds} run")
    shown = [asset for asset in found if not args.job or glob_match(asset.job, args.job)]
    if not shown:
        raise LineproofError(f"no job is named {args.job!r}; jobs are named like {found[-1].job!r}")
    if args.format == "json":
        print(json.dumps(assets_json(consumer, shown), indent=2))
    else:
        print(encodable(assets_text(consumer, shown)))
    return 0
