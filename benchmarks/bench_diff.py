"""Time and memory of ``lineproof diff``, beside verifying both captures."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bench_verify import REAL, best, multiply, verified

from lineproof.captures import Capture
from lineproof.diff import compare


def mapped(source, events, path):
    """A real DAG run in which one task is mapped many ways, each writing a dataset of its own."""
    real = [json.loads(line) for line in source.read_text(encoding="utf-8").splitlines()]
    run_id = next(event["run"]["runId"] for event in real if event["job"]["name"].endswith(".download"))
    pair = [event for event in real if event["run"]["runId"] == run_id]
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(event) + "\n" for event in real if "." not in event["job"]["name"])
        for index in range(events // 2 - 1):
            for event in pair:
                facets = event["run"]["facets"]
                event["run"]["runId"] = facets["airflow"]["taskUuid"] = f"{index:08x}{run_id[8:]}"
                facets["airflow"]["taskInstance"] |= {"map_index": index, "log_url": f"http://web/{index}"}
                event["outputs"] = [{"namespace": "s3://lake", "name": f"orders/part-{index}"}]
                file.write(json.dumps(event) + "\n")
    return path


def changed(old, path):
    """The same events, with another queue in each task's."""
    with old.open(encoding="utf-8") as lines, path.open("w", encoding="utf-8") as file:
        for event in map(json.loads, lines):
            event["run"]["facets"].get("airflow", {}).get("task", {})["queue"] = "other"
            file.write(json.dumps(event) + "\n")
    return path


def peak_megabytes(old, new):
    process = subprocess.Popen(
        [sys.executable, "-m", "lineproof", "diff", old, new], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 1
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def row(work, old, new, memory):
    def diff():
        (change,) = compare(Capture.open(old), Capture.open(new)).changes
        assert change.path == "run.facets.airflow.task.queue"

    ours, beside = best(diff, 2), best(lambda: (verified(old), verified(new)), 2)
    print(f"| {work} | {ours:.2f} s | verifying both: {beside:.2f} s | {ours / beside:.1f}x | at most 3x |")
    print(f"| {work}, peak memory | {memory:.0f} MB | | | under 300 MB |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    events = 200 if parser.parse_args().quick else 20_000
    with tempfile.TemporaryDirectory() as folder:
        rows = []
        for shape, write in (("of many DAG runs", multiply), ("of one mapped task", mapped)):
            old = write(REAL, events, Path(folder, f"{write.__name__}.jsonl"))
            new = changed(old, old.with_stem(f"{old.stem}-new"))
            # Measured first: on Linux, a child's peak is at least the size of the process that started it.
            rows.append((f"`diff`, {events:,} changed events {shape}", old, new, peak_megabytes(old, new)))
        for arguments in rows:
            row(*arguments)


if __name__ == "__main__":
    main()
