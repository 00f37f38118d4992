"""``lineproof matrix``"""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from lineproof.arguments import positive, setting
from lineproof.captures import Capture
from lineproof.cli.options import add_rule_options, encodable, verify_options
from lineproof.diff.matrix import Column, build_matrix, verified_column
from lineproof.model.errors import LineproofError
from lineproof.output.text.matrix import matrix_data, matrix_markdown, matrix_text
from lineproof.scratch import Scratch
from lineproof.settings import Settings, load_settings

_ONLY_WITH_INSTALL = ("requirements", "rebuild", "events_out", "dag", "config", "timeout", "cores", "engine")
_PASSED_TO_RUN = ("expected", "schemas", "max_event_bytes", "dag", "timeout", "cores", "engine")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "captures", nargs="*", metavar="CAPTURE", help="the events of one version, in any order"
    )
    parser.add_argument("--expected", type=Path, metavar="PATH", help="an expected file, or a folder of them")
    parser.add_argument(
        "--format", choices=("text", "markdown", "json"), default="text", help="default: text"
    )
    parser.add_argument(
        "--partial", action="store_true", help="a DAG that has an expected file but was not run is no failure"
    )
    add_rule_options(parser)
    add = parser.add_argument_group("running the project in other environments").add_argument
    add(
        "--install",
        action="append",
        default=[],
        metavar="SPEC",
        help="run with these pip requirements, such as apache-airflow==3.4.1; once for each environment",
    )
    add(
        "--requirements",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="the project's own requirements (default: those of requirements.txt and pyproject.toml)",
    )
    add("--rebuild", action="store_true", help="build the environments again, with the newest that fits")
    add("--events-out", type=Path, metavar="DIR", help="save each environment's capture in this folder")
    add("--dag", action="append", metavar="ID", help="as for run")
    add("--config", type=setting, action="append", metavar="SECTION.KEY=VALUE", help="as for run")
    add("--timeout", type=positive, metavar="SECONDS", help="as for run")
    add("--cores", type=positive, metavar="N", help="as for run")
    add("--engine", type=str.lower, choices=("local", "stock"), help="as for run")


def execute(args: argparse.Namespace) -> int:
    if not (args.captures or args.install):
        raise LineproofError("name some captures, or environments such as --install apache-airflow==3.4.1")
    for name in _ONLY_WITH_INSTALL:
        if getattr(args, name) and not args.install:
            raise LineproofError(f"{_option(name)} needs --install")
    settings = load_settings()
    options = replace(verify_options(args, settings), partial=args.partial)
    columns = [verified_column(Capture.open(path), args.expected, options) for path in args.captures]
    with Scratch() as scratch:
        if args.install:
            columns += _installed_columns(args, settings, args.events_out or scratch)
        matrix = build_matrix(columns)
    if args.format == "json":
        print(json.dumps(matrix_data(matrix), indent=2))
    else:
        print(encodable((matrix_text if args.format == "text" else matrix_markdown)(matrix)))
    return matrix.exit_status


def _installed_columns(args: argparse.Namespace, settings: Settings, folder: Path) -> Iterator[Column]:
    from lineproof.suite import Request, outputs
    from lineproof.suite.install.requirements import parse_spec, project_requirements
    from lineproof.suite.install.running import run_in

    # A mistake is reported before the first environment is built.
    specs = list(map(parse_spec, dict.fromkeys(args.install)))
    project = project_requirements(settings.file.parent if settings.file else Path(), args.requirements)
    Request(expected=args.expected).expected_path(settings)
    names = (re.sub(r"[^\w.]+", "-", spec.text).strip("-.")[:80] for spec in specs)
    files = [folder / f"{number}-{name}.jsonl" for number, name in enumerate(names, 1)]
    for file in files:
        outputs.prepare(file, inputs=map(Path, args.captures))
    for spec, file in zip(specs, files, strict=True):
        yield run_in(spec, project, list(_run_options(args)), file, rebuild=args.rebuild, progress=_say)
        _say("")


def _run_options(args: argparse.Namespace) -> Iterator[str]:
    for name in _PASSED_TO_RUN:
        given = getattr(args, name)
        for value in filter(None, given if isinstance(given, list) else [given]):
            yield f"{_option(name)}={value}"
    yield from (f"--config={name}={value}" for name, value in args.config or ())
    yield from (word for waiver in args.waive for word in ("--waive", *waiver))
    if args.strict:
        yield "--strict"


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
