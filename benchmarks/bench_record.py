"""How the time of ``record`` and ``diff`` grows with the number of events."""

import argparse
import json
import tempfile
import time
from pathlib import Path

from lineproof.captures import Capture
from lineproof.diff import compare
from lineproof.record import record

REAL = Path(__file__).resolve().parents[2] / "shared/regressions/loop-shared-runid/fixed.jsonl"


def mapped(events, path, queue):
    """A real DAG run in which one task is mapped as many ways as the number of events asks."""
    real = [json.loads(line) for line in REAL.read_text(encoding="utf-8").splitlines()]
    run_id = next(event["run"]["runId"] for event in real if event["job"]["name"].endswith(".download"))
    pair = [event for event in real if event["run"]["runId"] == run_id]
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(event) + "\n" for event in real if event["job"]["name"] == "loops")
        for index in range(events // 2 - 1):
            for event in pair:
                facets = event["run"]["facets"]
                event["run"]["runId"] = facets["airflow"]["taskUuid"] = f"{index:08x}{run_id[8:]}"
                facets["airflow"]["taskInstance"] |= {
                    "map_index": index,
                    "log_url": f"http://localhost/{index}",
                }
                facets["airflow"]["task"]["queue"] = queue
                facets.get("airflow_mappedTask", {})["mapIndex"] = index
                file.write(json.dumps(event) + "\n")
    return path


def seconds(events, folder):
    """The time of each command. In the diff, every task event has changed."""
    old, new = mapped(events, folder / "old.jsonl", "default"), mapped(events, folder / "new.jsonl", "other")
    began = time.perf_counter()
    recording = record(Capture.open(old), folder / f"expected-{time.time_ns()}")
    recorded = time.perf_counter()
    changes = compare(Capture.open(old), Capture.open(new)).changes
    ended = time.perf_counter()
    assert recording.ok, recording.findings[0]
    assert [change.count for change in changes] == [events - 2], changes
    return {"record": recorded - began, "diff": ended - recorded}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check that it runs")
    small, middle, large = (10, 50, 500) if parser.parse_args().quick else (50, 5_000, 50_000)
    if not REAL.is_file():
        raise SystemExit("../shared, which holds the real capture, is missing")
    with tempfile.TemporaryDirectory() as scratch:
        seconds(small, Path(scratch))  # imports and compiled schemas are paid once
        times = {size: seconds(size, Path(scratch)) for size in (small, middle, large)}
    for command in ("record", "diff"):
        for few, most in ((small, large // small), (middle, 11)):
            ours, beside = times[large][command], times[few][command]
            print(
                f"| `{command}`, {large:,} events | {ours:.2f} s | {few:,} events: {beside:.3f} s "
                f"| {ours / beside:,.1f}x | at most {most:,}x |"
            )


if __name__ == "__main__":
    main()
