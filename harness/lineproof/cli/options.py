"""The options and the output that every verifying command shares."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

from lineproof import arguments
from lineproof.model.findings import Verdict
from lineproof.output.text import text
from lineproof.output.text.data import verdict_json
from lineproof.output.text.github import github_annotations, on_github
from lineproof.settings import Settings
from lineproof.verify import Options, options_from


def add_verify_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--expected", type=Path, metavar="PATH", help="an expected file, or a folder of them")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")
    parser.add_argument("-v", "--verbose", action="store_true", help="list what is otherwise only counted")
    add_rule_options(parser)


def add_rule_options(parser: argparse.ArgumentParser) -> None:
    arguments.add_rule_options(parser.add_argument, "--")


def verify_options(args: argparse.Namespace, settings: Settings) -> Options:
    """The command line's options on top of the project's settings."""
    fields = arguments.rule_fields(vars(args), "")
    return options_from(settings, expected=getattr(args, "expected", None), **fields)


def use_colour(args: argparse.Namespace) -> bool:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or args.format == "json"
    return sys.stdout.isatty() and not plain


def show(verdict: Verdict, args: argparse.Namespace, *, scenarios: bool = False) -> int:
    """Print a verdict, with the scenarios' lines if asked, and return the exit status."""
    as_json = args.format == "json"
    if as_json:
        print(verdict_json(verdict))
    else:
        colour, verbose, number = use_colour(args), getattr(args, "verbose", False), len(verdict.scenarios)
        listed = [one for one in verdict.scenarios if text.is_listed(one, number, verbose=verbose)]
        unlisted = text.altered_lines(verdict) if len(listed) < number else ()
        blocks = [
            "\n".join(text.scenario_line(one, colour=colour) for one in listed if scenarios),
            "\n".join(text.outcome_lines(verdict, colour=colour) if verbose else ()),
            text.findings_text(verdict.findings, colour=colour, verbose=verbose, strict=verdict.strict),
            "\n".join([*unlisted, text.summary(verdict, colour=colour)]),
        ]
        print(encodable("\n\n".join(filter(None, blocks))))
    if on_github():
        # The runner reads both streams, and JSON must stay alone on its own.
        for annotation in github_annotations(verdict.findings):
            print(encodable(annotation), file=sys.stderr if as_json else sys.stdout)
    return verdict.exit_status


def encodable(line: str) -> str:
    """The text, with escapes for the characters that standard output's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    return line.encode(encoding, "backslashreplace").decode(encoding)
