"""``lineproof matrix``"""

from __future__ import annotations

import argparse
import json
from dataclasses import replace
from pathlib import Path

from lineproof.captures import Capture
from lineproof.cli.options import add_rule_options, encodable, verify_options
from lineproof.diff.matrix import build_matrix
from lineproof.output.text.matrix import matrix_data, matrix_markdown, matrix_text
from lineproof.settings import load_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "captures", nargs="+", metavar="CAPTURE", help="the events of one version, in any order"
    )
    parser.add_argument("--expected", type=Path, metavar="PATH", help="an expected file, or a folder of them")
    parser.add_argument(
        "--format", choices=("text", "markdown", "json"), default="text", help="default: text"
    )
    parser.add_argument(
        "--partial", action="store_true", help="a DAG that has an expected file but was not run is no failure"
    )
    add_rule_options(parser)


def execute(args: argparse.Namespace) -> int:
    options = replace(verify_options(args, load_settings()), partial=args.partial)
    matrix = build_matrix([Capture.open(path) for path in args.captures], args.expected, options)
    if args.format == "json":
        print(json.dumps(matrix_data(matrix), indent=2))
    else:
        print(encodable((matrix_text if args.format == "text" else matrix_markdown)(matrix)))
    return 0 if matrix.ok else 1
