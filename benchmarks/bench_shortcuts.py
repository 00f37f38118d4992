"""What each shortcut of the local engine saves: the same DAGs are run with it and without it."""

import argparse
import os
import tempfile
from pathlib import Path
from statistics import median

import workloads
from bench_run import INTERFACES, ROOT, timed

from lineproof.engine import patches
from lineproof.engine.local.engine import LocalEngine
from lineproof.model.scenario import Scenario


def shortcuts():
    """Those that this Airflow has. One is applied only once something defers."""
    with LocalEngine([ROOT / "dags/lifecycle/deferred_task.py"]) as engine:
        list(engine.run([Scenario("deferred_task", "deferred_task")]))
        return [entry.text for entry in engine.log if entry.kind == "shortcut"]


def cost(project, without):
    """Seconds on the clock. Processor time would miss the shortcuts that only remove a wait."""
    return timed(INTERFACES["CLI"], project, {**os.environ, patches.WITHOUT_VARIABLE: without})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="shortcuts; several joined by commas are left out together")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="one shortcut, to see that it works")
    args = parser.parse_args()
    names = args.names or shortcuts()[: 1 if args.quick else None]
    with tempfile.TemporaryDirectory() as folder:
        project = workloads.suite(Path(folder, "dags"), 4 if args.quick else 12).parent
        savings = {name: [] for name in names}
        # The machine drifts, so each run is compared with the two nearest runs that have all shortcuts.
        before = cost(project, "")
        for _ in range(1 if args.quick else args.rounds):
            for start in range(0, len(names), 4):
                group = {name: cost(project, name) for name in names[start : start + 4]}
                after = cost(project, "")
                for name, seconds in group.items():
                    savings[name].append(1 - (before + after) / 2 / seconds)
                before = after
    for name, saved in sorted(savings.items(), key=lambda item: -median(item[1])):
        print(f"| `{name}` | {median(saved):.1%} | {min(saved):.1%} to {max(saved):.1%} |")


if __name__ == "__main__":
    main()
