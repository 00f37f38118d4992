"""The options and the output that every verifying command shares."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

from lineproof import arguments
from lineproof.model.findings import Verdict
from lineproof.output.text.data import verdict_json
from lineproof.output.text.github import github_annotations, on_github
from lineproof.output.text.text import findings_text, scenario_line, summary
from lineproof.settings import Settings
from lineproof.verify import Options, options_from


def add_verify_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--expected", type=Path, metavar="PATH", help="an expected file, or a folder of them")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")
    add_rule_options(parser)


def add_rule_options(parser: argparse.ArgumentParser) -> None:
    arguments.add_rule_options(parser.add_argument, "--")


def verify_options(args: argparse.Namespace, settings: Settings) -> Options:
    """The command line's options on top of the project's settings."""
    fields = arguments.rule_fields(vars(args), "")
    return options_from(settings, expected=getattr(args, "expected", None), **fields)


def show(verdict: Verdict, args: argparse.Namespace, *, scenarios: bool = False) -> int:
    """Print a verdict, with a line for each scenario if asked, and return the exit status."""
    as_json = getattr(args, "format", "text") == "json"
    if as_json:
        print(verdict_json(verdict))
    else:
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        listed = [scenario_line(scenario, colour=colour) for scenario in verdict.scenarios if scenarios]
        blocks = [
            "\n".join(listed),
            findings_text(verdict.findings, colour=colour),
            summary(verdict, colour=colour),
        ]
        print(encodable("\n\n".join(filter(None, blocks))))
    if on_github():
        # The runner reads both streams, and JSON must stay alone on its own.
        for annotation in github_annotations(verdict.findings):
            print(encodable(annotation), file=sys.stderr if as_json else sys.stdout)
    return verdict.exit_status


def encodable(text: str) -> str:
    """The text with what standard output's encoding lacks spelled as escapes."""
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
