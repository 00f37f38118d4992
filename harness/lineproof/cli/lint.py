"""``lineproof lint``."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from lineproof.cli.options import encodable, show
from lineproof.expected.schema import published_schema
from lineproof.lint import lint
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location, Verdict
from lineproof.output.text.digest import counted
from lineproof.output.text.github import github_annotations, on_github
from lineproof.output.text.text import printable
from lineproof.settings import load_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="expected files, or folders of them (default: the project's)",
    )
    parser.add_argument(
        "--dags",
        type=Path,
        action="append",
        default=[],
        metavar="PATH",
        help="where the DAGs are (default: the project's, or a dags folder beside expected_events)",
    )
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")
    parser.add_argument(
        "--schema", action="store_true", help="print the JSON Schema of expected files instead"
    )


def execute(args: argparse.Namespace) -> int:
    if args.schema:
        sys.stdout.write(published_schema())
        return 0
    settings = load_settings()
    for path in args.dags:
        if not path.exists():
            raise LineproofError("no such file or folder", Location(str(path)))

    def dags_of(file: Path) -> Sequence[Path]:
        if args.dags:
            return list(args.dags)
        if file.resolve().is_relative_to(settings.expected.resolve()):
            return [path for path in settings.dags if path.exists()]
        folders = [folder.parent / "dags" for folder in file.parents if folder.name == "expected_events"]
        return [folder for folder in folders[:1] if folder.is_dir()]

    findings, files = lint(args.paths or [settings.expected], dags_of)
    verdict = Verdict(tuple(findings))
    if args.format == "json":
        return show(verdict, args)
    lines = [
        f"{f.location}: {f.severity} [{f.rule}] {f.message}{f'. {f.hint}' if f.hint else ''}"
        for f in findings
    ]
    severities = Counter(finding.severity for finding in findings)
    totals = (
        ", ".join(counted(severities[s], s) for s in ("error", "warning") if severities[s]) or "no findings"
    )
    lines.append(f"{'PASSED' if verdict.ok else 'FAILED'}: {totals} in {counted(files, 'file')}")
    print(
        encodable("\n".join([*map(printable, lines), *(github_annotations(findings) if on_github() else ())]))
    )
    return 0 if verdict.ok else 1
