"""``lineproof run``"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from lineproof.arguments import add_run_options, request_fields
from lineproof.captures import Capture
from lineproof.cli.options import add_verify_options, encodable, show, use_colour, verify_options
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Verdict
from lineproof.output.text.progress import progress
from lineproof.output.text.text import is_listed, scenario_line
from lineproof.suite import Request, Suite, outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="DAG files or folders (default: dags)"
    )
    add_verify_options(parser)
    add_run_options(parser.add_argument, "--")
    parser.add_argument("--watch", action="store_true", help="stay, and redo what each saved file affects")


def execute(args: argparse.Namespace) -> int:
    request = Request(tuple(args.paths), args.expected, **request_fields(vars(args), ""))
    settings = request.settings()
    if args.watch and request.airflow_url:
        raise LineproofError("--watch needs the local engine, and cannot go with --airflow-url")
    if args.watch and request.changed:
        raise LineproofError("--watch already reruns only what changes, and cannot go with --changed")
    options = verify_options(args, settings)
    outputs.prepare(args.events_out, args.report, inputs=[*request.inputs(settings), *options.schemas])
    with Suite(request, settings, options) as suite:
        _say(args, f"Airflow {suite.engine.airflow}, OpenLineage provider {suite.engine.provider}")
        return _watch(suite, args) if args.watch else _once(suite, args)


def _say(args: argparse.Namespace, text: str) -> None:
    print(encodable(text), file=sys.stderr if args.format == "json" else sys.stdout, flush=True)


def _progress(args: argparse.Namespace, verdict: Verdict, among: int = 1) -> None:
    for scenario in verdict.scenarios:
        if is_listed(scenario, among, verbose=args.verbose):
            _say(args, scenario_line(scenario, colour=use_colour(args)))


def _once(suite: Suite, args: argparse.Namespace) -> int:
    verdicts, captures = [], []
    with progress("Parsing DAGs"):
        cases = suite.cases()
    wanted = sum(not case.not_run for case in cases)
    with progress("Running scenarios", len(cases)) as advance:
        for verdict, capture in suite.results(cases):
            advance()
            _progress(args, verdict, wanted if capture else len(cases))
            verdicts.append(verdict)
            if capture and (args.events_out or args.report):
                captures.append(Capture(capture.path, capture.ledger, name=capture.name))
    total = Verdict.total(verdicts)
    total += suite.conclusion(total)
    outputs.write(captures, total, suite.files, args.events_out, args.report)
    _say(args, "")
    return show(total, args)


def _watch(suite: Suite, args: argparse.Namespace) -> int:
    from lineproof.suite.watch import Watcher

    def reopen() -> Suite:
        settings = suite.request.settings()
        return Suite(suite.request, settings, verify_options(args, settings))

    watcher = Watcher(suite, reopen, lambda verdict: _progress(args, verdict))
    for verdict in watcher.rounds():
        if isinstance(verdict, LineproofError):
            _say(args, f"lineproof: error: {verdict}")
        else:
            outputs.write(watcher.captures, verdict, watcher.suite.files, args.events_out, args.report)
            show(verdict, args)
        _say(args, "Watching for changes. Press Ctrl-C to stop.\n")
    return 0
