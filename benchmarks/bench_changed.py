"""``run --changed`` with one DAG of 120 edited, beside the full run."""

import argparse
import tempfile
from pathlib import Path
from statistics import median

import workloads
from bench_run import INTERFACES, recorded, row, timed

GIT = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
OPTIONS = {"CLI": "--changed", "pytest": "--lineproof-changed"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tiny size, to see that it works")
    parser.add_argument("--interface", action="append", choices=OPTIONS, help="only this")
    args = parser.parse_args()
    size = 8 if args.quick else 120
    with tempfile.TemporaryDirectory() as folder:
        dags = workloads.suite(Path(folder, "dags"), size)
        project = recorded(dags)
        for command in (["init"], ["add", "--all"], ["commit", "-m", "Add the DAGs"]):
            timed([*GIT, *command], project)
        for name in args.interface or OPTIONS:
            option = OPTIONS[name]
            full = timed(INTERFACES[name], project)
            times = []
            for file in sorted(dags.glob("*_[0-3].py")):  # one of each shape
                text = file.read_text()
                file.write_text(f"{text}# edited\n")
                times.append(timed([*INTERFACES[name], option], project))
                file.write_text(text)
            row(f"one DAG of {size} edited, `{option}`", median(times), "the full run", full, "15x")


if __name__ == "__main__":
    main()
