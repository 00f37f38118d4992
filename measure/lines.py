"""Run the examples under coverage.py, and report how much of the provider they execute.

python measure/lines.py [--missing] [--target PERCENT] [ARGUMENTS OF lineproof run]
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import coverage

import reach

ROOT = Path(__file__).resolve().parents[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--missing", action="store_true", help="print each reachable line that did not run")
    parser.add_argument("--target", type=float, default=90, help="fail below this percentage")
    args, rest = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data")
        options = [f"--data-file={data}", f"--include={reach.SOURCE}/*", "--parallel"]
        # Tracing slows the listener down, and its default limit is 10 s.
        run = ["lineproof", "run", "--config", "openlineage.execution_timeout=120", *rest]
        ran = subprocess.run([sys.executable, "-m", "coverage", "run", *options, "-m", *run], cwd=ROOT)
        measured = coverage.Coverage(data_file=data, config_file=False)
        measured.combine([folder])
        share = report(measured, args.missing)
    return ran.returncode or share < args.target


def report(measured, show_missing):
    measured.clear_exclude()  # what cannot run is for reach.py to say
    total = Counter()
    print(f"\n{'file':32}{'reachable':>10}{'executed':>10}")
    for path, dead in reach.unreachable().items():
        _, statements, _, missing, _ = measured.analysis2(str(path))
        if wrongly := (set(statements) - set(missing)) & set(dead):
            sys.exit(f"{path}: lines {sorted(wrongly)} were executed, but reach.py calls them unreachable")
        live = [line for line in statements if line not in dead]
        missed = [line for line in missing if line not in dead]
        total.update(dead[line] for line in statements if line in dead)
        total.update(statements=len(statements), reachable=len(live), executed=len(live) - len(missed))
        if live:
            print(f"{path.relative_to(reach.SOURCE)!s:32}{len(live):10}{len(live) - len(missed):10}")
        text = path.read_text(encoding="utf-8").splitlines()
        for line in missed if show_missing else ():
            print(f"    {line:5} {text[line - 1].strip()}")
    share = 100 * total["executed"] / total["reachable"]
    print(
        f"\n{total['statements']} statements: {total['another version']} are for another version, "
        f"and {total['never called']} are never called.\n"
        f"Executed: {total['executed']} of {total['reachable']} reachable ({share:.1f}%), "
        f"and {100 * total['executed'] / total['statements']:.1f}% of all."
    )
    return share


if __name__ == "__main__":
    sys.exit(main())
