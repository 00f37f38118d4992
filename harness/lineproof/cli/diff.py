"""``lineproof diff``"""

from __future__ import annotations

import argparse
import json

from lineproof.captures import Capture
from lineproof.cli.options import encodable
from lineproof.diff import compare
from lineproof.output.text.changes import difference_data, difference_markdown, difference_text
from lineproof.output.text.progress import progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="the capture from before")
    parser.add_argument("new", metavar="NEW", help="the capture from after")
    parser.add_argument(
        "--format", choices=("text", "markdown", "json"), default="text", help="default: text"
    )


def execute(args: argparse.Namespace) -> int:
    with progress("Comparing"):
        difference = compare(Capture.open(args.old), Capture.open(args.new))
    if args.format == "json":
        print(json.dumps(difference_data(difference), indent=2))
    else:
        print(encodable((difference_text if args.format == "text" else difference_markdown)(difference)))
    return 1 if difference.changes else 0
