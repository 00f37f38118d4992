"""Time and memory of ``lineproof record`` and ``--update``, and of matching a long list in any order."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from bench_diff import mapped
from bench_verify import REAL, best, multiply, verified

from lineproof.captures import Capture
from lineproof.expected.document import placed
from lineproof.expected.template.compiling import compile_template
from lineproof.expected.template.templates import Scope
from lineproof.model.findings import Location
from lineproof.record import record

_FOLDERS = count()


def many_tasks(tasks, path, retries):
    """A real DAG run with this many tasks, each writing a table of its own. Every second has ``retries``."""
    real = [json.loads(line) for line in REAL.read_text(encoding="utf-8").splitlines()]
    run_id = next(event["run"]["runId"] for event in real if event["job"]["name"].endswith(".download"))
    pair = [event for event in real if event["run"]["runId"] == run_id]
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(event) + "\n" for event in real if "." not in event["job"]["name"])
        for index in range(tasks):
            for event in pair:
                facets, name = event["run"]["facets"], f"task_{index}"
                event["run"]["runId"] = facets["airflow"]["taskUuid"] = f"{index:08x}{run_id[8:]}"
                event["job"]["name"] = f"loops.{name}"
                event["outputs"] = [{"namespace": "s3://lake", "name": f"{name}/v{retries * (index % 2)}"}]
                for task in (
                    facets["airflow"]["task"],
                    facets["unknownSourceAttribute"]["unknownItems"][0]["properties"],
                ):
                    task.update(task_id=name, retries=retries * (index % 2))
                file.write(json.dumps(event) + "\n")
    return path


def recorded(events, folder=None, **options):
    folder = folder or events.with_name(f"expected-{next(_FOLDERS)}")
    recording = record(Capture.open(events), folder, **options)
    assert recording.ok, recording.findings[:1]
    return folder


def peak_megabytes(events):
    command = [sys.executable, "-m", "lineproof", "record", events, "--expected", events.with_suffix("")]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert os.waitstatus_to_exitcode(status) == 0
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def record_rows(work, events, memory):
    ours, beside = best(lambda: recorded(events), 2), best(lambda: verified(events), 2)
    print(f"| {work} | {ours:.2f} s | verifying it: {beside:.2f} s | {ours / beside:.1f}x | at most 5x |")
    print(f"| {work}, peak memory | {memory:.0f} MB | | | under 300 MB |")


def update_row(tasks, folder):
    old, new = (many_tasks(tasks, Path(folder, f"tasks-{n}.jsonl"), n) for n in (0, 2))
    fresh, files = best(lambda: recorded(new), 2), recorded(old)
    began = time.perf_counter()
    recorded(new, files, update=True)
    ours = time.perf_counter() - began
    work = f"`record --update`, {tasks:,} tasks of which half have changed"
    print(f"| {work} | {ours:.2f} s | a fresh `record`: {fresh:.2f} s | {ours / fresh:.1f}x | at most 2x |")


def unordered_row(size):
    def seconds(number):
        tables, place = [{"namespace": "db", "name": f"t{n}"} for n in range(number)], Location("")
        template = compile_template(placed({"$unordered": tables}, place), place)
        assert not template.compare(tables[::-1], Scope({}))
        return best(lambda: template.compare(tables[::-1], Scope({})), 3)

    ours, beside = seconds(size), seconds(size // 10)
    work = f"`$unordered`, {size:,} datasets in reverse"
    print(f"| {work} | {ours:.3f} s | {size // 10:,}: {beside:.3f} s | {ours / beside:.1f}x | about 10x |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    events, tasks, datasets = (200, 20, 100) if parser.parse_args().quick else (20_000, 1000, 5000)
    with tempfile.TemporaryDirectory() as folder:
        rows = []
        for shape, write in (("of many DAG runs", multiply), ("of one mapped task", mapped)):
            path = write(REAL, events, Path(folder, f"{write.__name__}.jsonl"))
            # Measured first: on Linux, a child's peak is at least the size of the process that started it.
            rows.append((f"`record`, {events:,} events {shape}", path, peak_megabytes(path)))
        for arguments in rows:
            record_rows(*arguments)
        update_row(tasks, folder)
    unordered_row(datasets)


if __name__ == "__main__":
    main()
