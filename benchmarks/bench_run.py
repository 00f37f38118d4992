"""The engine beside ``dag.test()``, each from a cold process with its database already migrated."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil
import workloads

ROOT = Path(__file__).resolve().parents[1]
LINEPROOF = [sys.executable, "-m", "lineproof"]
INTERFACES = {
    "CLI": [*LINEPROOF, "run"],
    "pytest": [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"],
    "Python API": [sys.executable, "-c", "import lineproof\nwith lineproof.Suite() as s: assert s.run().ok"],
}
DAG_TEST = """
import sys
try:
    from airflow.dag_processing.dagbag import DagBag
except ImportError:
    from airflow.models import DagBag
bag = DagBag(sys.argv[1])
assert bag.dags, bag.import_errors
for dag in bag.dags.values():
    state = dag.test().state
    assert state == "success" or sys.argv[2:], (dag.dag_id, state)
"""
PROVIDERS_SLEEP = 10


def timed(command, cwd, env=None):
    began = time.perf_counter()
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]
    return time.perf_counter() - began


def row(work, ours, beside, theirs, target):
    print(
        f"| {work} | {ours:.1f} s | {beside}: {theirs:.1f} s | {theirs / ours:.1f}x | {target} |",
        flush=True,
    )


class DagTest:
    """Runs ``dag.test()`` with the provider on, as the engine has it."""

    def __init__(self, home):
        self.home = home
        transport = {"type": "lineproof.transport.CaptureTransport", "path": str(home / "events.jsonl")}
        self.env = {
            **{
                name: value
                for name, value in os.environ.items()
                if not name.startswith(("AIRFLOW", "OPENLINEAGE"))
            },
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps(transport),
        }
        home.mkdir()
        timed([sys.executable, "-m", "airflow", "db", "migrate"], home, self.env)

    def __call__(self, path, *any_state):
        folder = path if path.is_dir() else path.parent
        env = {**self.env, "AIRFLOW__CORE__DAGS_FOLDER": str(folder)}
        return timed([sys.executable, "-c", DAG_TEST, str(path), *any_state], self.home, env)


def recorded(dags):
    """The project around a folder of DAGs, with expected files that pin every stable value."""
    timed([*LINEPROOF, "record"], dags.parent)
    return dags.parent


def beside_dag_test(dags, dag_test, rounds, interfaces=INTERFACES):
    """The median seconds of ``dag.test()``, and of each interface. They take turns, as the machine drifts."""
    project = recorded(dags)
    taken = [
        (dag_test(dags), *(timed(INTERFACES[one], project) for one in interfaces)) for _ in range(rounds)
    ]
    theirs, *ours = map(median, zip(*taken, strict=True))
    return theirs, dict(zip(interfaces, ours, strict=True))


def dozen(scratch, dag_test, args):
    dags = workloads.suite(scratch / "dozen/dags", 4 if args.quick else 12)
    in_one_process, ours = beside_dag_test(dags, dag_test, args.rounds)
    for name, seconds in ours.items():
        row(f"a dozen DAGs, {name}", seconds, "`dag.test()` in one process", in_one_process, "2.5x")
    if not args.quick:
        # The dozen is three of each shape, so one of each is timed.
        apart = 3 * sum(dag_test(file) + PROVIDERS_SLEEP for file in dags.glob("*_[0-3].py"))
        for name in ("CLI", "pytest"):
            row(f"a dozen DAGs, {name}", ours[name], "a process and 10 s a DAG", apart, "10x")


def other_suites(scratch, dag_test, args):
    for suite in workloads.OTHER_SUITES:
        dags = workloads.other_suite(scratch / suite / "dags", suite, 3 if args.quick else 12)
        theirs, ours = beside_dag_test(dags, dag_test, args.rounds, ["CLI"])
        row(f"the suite {suite}, CLI", ours["CLI"], "`dag.test()` in one process", theirs, "2.5x")


def one_dag(scratch, dag_test, args):
    dags = workloads.write(scratch / "one/dags", "three_tasks", workloads.THREE_TASKS)
    theirs, ours = beside_dag_test(dags, dag_test, args.rounds)
    for name, seconds in ours.items():
        row(f"one three-task DAG, {name}", seconds, "`dag.test()`", theirs, "2x")
    with subprocess.Popen(
        [*LINEPROOF, "run", "--watch"],
        cwd=dags.parent,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as watch:
        times = []
        for _ in range(4):
            began = time.perf_counter()
            assert "PASSED" in "".join(
                iter(watch.stdout.readline, "Watching for changes. Press Ctrl-C to stop.\n")
            )
            times.append(time.perf_counter() - began)
            workloads.write(dags, "three_tasks", workloads.THREE_TASKS)
        watch.send_signal(signal.SIGINT)
    row("saving that DAG in watch mode", median(times[1:]), "`dag.test()`", theirs, "8x")


def time_and_memory(command, project):
    """Seconds; the peak of the whole process tree's memory (PSS); and that of its largest process (RSS)."""
    began, tree, largest = time.perf_counter(), 0, 0
    with subprocess.Popen(command, cwd=project, stdout=subprocess.DEVNULL) as process:
        while process.returncode is None:
            with suppress(psutil.Error):
                leader = psutil.Process(process.pid)
                shares, sizes = zip(*map(memory, [leader, *leader.children(recursive=True)]), strict=True)
                tree, largest = max(tree, sum(shares)), max(largest, *sizes)
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
    assert process.returncode == 0
    return time.perf_counter() - began, tree / 2**20, largest / 2**20


def memory(process):
    with suppress(psutil.Error):
        info = process.memory_full_info()
        return info.pss, info.rss
    return 0, 0


def scale(scratch, dag_test, args):
    tenth = 5 if args.quick else 1
    for work, make, size in (("DAGs", workloads.suite, 120), ("map indexes", workloads.mapped, 500)):
        sizes = size // tenth // 10, size // tenth
        projects = [make(scratch / f"{make.__name__}{n}/dags", n).parent for n in sizes]
        for name in args.interface or ("CLI", "pytest"):
            extra = ["--lineproof-dags=dags"] * (name == "pytest")
            small, large = (time_and_memory([*INTERFACES[name], *extra], project) for project in projects)
            cells = [
                f"{sizes[1]} {work}, {name}",
                "{:.1f} s, {:.0f} MB, {:.0f} MB".format(*large),
                "{} {}: {:.1f} s, {:.0f} MB, {:.0f} MB".format(sizes[0], work, *small),
                f"{large[0] / small[0]:.1f}x the time",
            ]
            print("|", " | ".join(cells), "| at most 11x |", flush=True)


PARTS = {part.__name__: part for part in (dozen, other_suites, one_dag, scale)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of: {', '.join(PARTS)}")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    parser.add_argument(
        "--interface", action="append", choices=("CLI", "pytest"), help="for scale: only this"
    )
    parser.add_argument("--rounds", type=int, default=3, help="how often the two sides take turns")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        dag_test = DagTest(Path(folder, "airflow"))
        for name in args.parts or PARTS:
            PARTS[name](Path(folder), dag_test, args)


if __name__ == "__main__":
    main()
