"""``lineproof convert``."""

from __future__ import annotations

import argparse
from pathlib import Path

from lineproof.captures.files import write_atomically
from lineproof.cli.options import encodable
from lineproof.convert import convert, operator_counts
from lineproof.expected.document import read_text
from lineproof.expected.files import find_files
from lineproof.expected.variants import base_name
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.output.text.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="flat files, or folders of them")
    parser.add_argument(
        "--output", type=Path, metavar="DIR", help="where to write (default: beside each file)"
    )
    parser.add_argument(
        "--dags",
        type=Path,
        action="append",
        default=[],
        metavar="PATH",
        help="the DAG files, whose event_count_assertions are carried over (default: beside expected_events)",
    )


def execute(args: argparse.Namespace) -> int:
    """A file that cannot be converted does not hold up the others, but the command then fails."""
    paths = list(dict.fromkeys(file for given in args.paths for file in find_files(given)))
    # The provider keeps its DAGs in the folder above expected_events.
    above = {
        path.resolve().parent.parent for path in paths if path.resolve().parent.name == "expected_events"
    }
    counts = operator_counts(args.dags or sorted(file for folder in above for file in folder.glob("*.py")))
    written, problems = [], []
    for path in paths:
        target = (args.output or path.parent) / f"{path.stem}.yaml"
        try:
            text = convert(path, counts.get(path.stem) or counts.get(base_name(path)))
            if text is not None and target.exists() and read_text(target) != text:
                raise LineproofError(
                    "is there already, and differs. Move it away first", Location(str(target))
                )
        except LineproofError as error:
            problems.append(printable(str(error)))
            continue
        if text is not None:
            write_atomically(target, text)
            written.append(target)
            print(encodable(printable(f"{path} -> {target}")))
    if written and not args.output:
        print("Delete the flat files once you have read these: a folder holds one file for a DAG.")
    if problems:
        raise LineproofError(
            "\n  ".join([f"{len(problems)} not converted, {len(written)} converted:", *problems])
        )
    if not written:
        raise LineproofError(f"no flat files in {', '.join(map(str, args.paths))}")
    return 0
