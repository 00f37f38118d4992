"""The ``lineproof`` command. Each subcommand is a module with ``add_arguments`` and ``execute``."""

from __future__ import annotations

import argparse
import json
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from lineproof.model.errors import LineproofError

COMMANDS = {
    "run": "run DAGs on real Airflow and verify their events",
    "verify": "verify saved events from any producer",
    "record": "write expected files from DAGs or from saved events",
    "lint": "check expected files without running anything",
    "convert": "turn the provider's flat files into lineproof's spelling",
    "diff": "say what changed between two captures",
    "matrix": "run or compare several versions of Airflow, and say what each upgrade changes",
    "merge": "join the captures of shards into one",
    "report": "write a capture and its findings as one HTML page",
    "lineage": "show which jobs, datasets and columns feed which, and the gaps",
    "catalog": "show the assets that a data catalog would read from a capture",
    "serve": "collect events over OpenLineage's HTTP API",
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"lineproof {version('lineproof')}")
        parser.exit()


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="lineproof",
        description="Run DAGs on real Airflow and prove that their OpenLineage events are right.",
        epilog="Exit status: 0 passed, 1 findings or differences, 2 could not do the job.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        # Only the chosen command is imported, which keeps start-up short.
        if argv and argv[0] == name:
            module = import_module(f"lineproof.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(execute=module.execute)
    if not argv:
        parser.exit(2, parser.format_help())
    return parser.parse_args(argv)


def _masked(text: str) -> str:
    """An error may quote a log of Airflow, or a URL with a password in it."""
    from lineproof.captures.secrets import Secrets
    from lineproof.model.secrets import environment_secrets

    return Secrets(environment_secrets(os.environ)).mask(text)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    args = _parse(sys.argv[1:] if argv is None else argv)
    # CI cancels a job with SIGTERM. As after Ctrl-C, processes are stopped and temporary files deleted.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(args.execute(args))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
    except (LineproofError, OSError) as error:
        message = _masked(str(error))
        if getattr(args, "format", None) == "json":
            finding = {"rule": "unusable-input", "severity": "error", "message": message}
            print(json.dumps({"ok": False, "findings": [finding]}))
        print(f"lineproof: error: {message}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("lineproof: interrupted", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, earlier)
