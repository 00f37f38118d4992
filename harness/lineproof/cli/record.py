"""``lineproof record``"""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from lineproof.arguments import past_instant, positive, setting
from lineproof.captures import Capture, check_outputs, separate
from lineproof.cli.options import add_rule_options, encodable, verify_options
from lineproof.expected import ExpectedFile
from lineproof.expected.shared import is_shared
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Verdict
from lineproof.output.text.progress import progress
from lineproof.output.text.recording import recording_json, recording_text
from lineproof.record import Recording, record
from lineproof.settings import Settings, load_settings
from lineproof.verify import Options, conclude

_CONFIG = "an Airflow setting for every scenario, which new files keep"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="*", metavar="SOURCE", help="DAG files or folders (default: dags), or saved events")
    add("--expected", type=Path, metavar="DIR", help="where the files go (default: expected_events)")
    add("--update", action="store_true", help="change existing files where they no longer hold")
    add("--flat", action="store_true", help="write new files in the provider's flat format")
    add(
        "--lineage-only",
        action="store_true",
        help="in new files, pin only runs, datasets, schemas and column lineage",
    )
    add("--allow-failure", action="store_true", help="record a DAG run although it failed")
    target = parser.add_mutually_exclusive_group()
    for flag, versions, summary in (
        ("--this-version", "this", "put the changes under a condition on the versions at hand"),
        ("--all-versions", "all", "make the changes for every version"),
    ):
        target.add_argument(flag, dest="versions", action="store_const", const=versions, help=summary)
    add("--dag", action="append", default=[], metavar="ID", help="run only this DAG; * stands for any text")
    add("--config", type=setting, action="append", default=[], metavar="SECTION.KEY=VALUE", help=_CONFIG)
    add("--timeout", type=positive, metavar="SECONDS", help="how long a scenario may take (default: 300)")
    add("--logical-date", type=past_instant, metavar="DATE", help="the DAG runs' logical date (default: now)")
    add("--format", choices=("text", "json"), default="text", help="default: text")
    add_rule_options(parser)


def execute(args: argparse.Namespace) -> int:
    settings = load_settings()
    options, folder = verify_options(args, settings), args.expected or settings.expected
    dags = [Path(source) for source in args.sources if _holds_dags(Path(source))]
    check_outputs(folder / "*.yaml", captures=[one for one in args.sources if Path(one) not in dags])
    saved = separate(*(Capture.open(source) for source in args.sources if Path(source) not in dags))
    if saved and not dags and (args.dag or args.timeout or args.logical_date):
        raise LineproofError("--dag, --timeout and --logical-date are for running DAGs, and these are events")
    total = Recording()
    for capture in saved:
        total += _record([capture], folder, args, options, None)
    if dags or not saved:
        total += _from_dags(dags, folder, args, settings, options)
    idle = conclude(Verdict(waived=total.waived), options, whole=False)
    total += Recording(findings=idle.findings)
    print(recording_json(total) if args.format == "json" else encodable(recording_text(total)))
    return 0 if total.ok else 1


def _holds_dags(path: Path) -> bool:
    return any(path.rglob("*.py")) if path.is_dir() else path.suffix == ".py"


def _record(
    captures: list[Capture],
    folder: Path,
    args: argparse.Namespace,
    options: Options,
    files: list[ExpectedFile] | None,
) -> Recording:
    return record(
        captures,
        folder,
        update=args.update,
        flat=args.flat,
        lineage_only=args.lineage_only,
        allow_failure=args.allow_failure,
        options=options,
        config=dict(args.config),
        versions=args.versions or "auto",
        existing=files,
    )


def _from_dags(
    paths: list[Path], folder: Path, args: argparse.Namespace, settings: Settings, options: Options
) -> Recording:
    from lineproof.suite import Request, Suite, kept

    request = Request(
        tuple(paths),
        folder,
        config=dict(args.config),
        only=tuple(args.dag),
        timeout=args.timeout,
        logical_date=args.logical_date,
    )
    with Suite(request, settings, recording=True) as suite:
        print(
            f"Airflow {suite.engine.airflow}, OpenLineage provider {suite.engine.provider}", file=sys.stderr
        )
        cases = suite.runnable_cases()
        if not cases:
            raise LineproofError("there is nothing to record: every scenario is skipped on these versions")
        captures = {}
        with progress("Running scenarios", len(cases)) as advance:
            for case, outcome in suite.outcomes(cases):
                captures[case.name] = suite.capture(outcome)
                print(f"ran {case.name}", file=sys.stderr, flush=True)
                advance()
        # All at once, since what they share goes in one file.
        files = list({file.path: file for case in cases for file in case.files}.values())
        total = _record([captures[name] for name in sorted(captures)], folder, args, options, files)
        for name in {finding.scenario for finding in total.findings} & captures.keys():
            kept.keep(captures[str(name)])
    return replace(
        total, files=tuple(sorted(total.files, key=lambda file: (is_shared(file.path), file.path)))
    )
