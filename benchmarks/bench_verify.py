"""Time and memory of ``lineproof verify`` with all rules on, beside ``json.loads`` on the same lines."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from lineproof.captures import Capture
from lineproof.captures.reading import MAX_EVENT_BYTES
from lineproof.verify import Options, verify

REAL = Path(__file__).resolve().parents[1] / "tests/regressions/captures/loop-shared-runid/fixed.jsonl"


def multiply(source, events, path):
    """Repeat a real capture, each time as another DAG run with its own runIds."""
    text = source.read_text(encoding="utf-8")
    lines = text.splitlines()
    run_ids = {json.loads(line)["run"]["runId"] for line in lines}
    dag_run_id = re.search(r'"run_id": ?"([^"]+)"', text)[1]
    with path.open("w", encoding="utf-8") as file:
        for copy in range(-(-events // len(lines))):
            renamed = text.replace(dag_run_id, f"{dag_run_id}_{copy}")
            for run_id in run_ids:
                renamed = renamed.replace(run_id, f"{copy:08x}{run_id[8:]}")
            file.write(renamed)
    return path


def best(work, repeats):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def verified(path):
    verdict = verify(Capture.open(path), options=Options(max_event_bytes=MAX_EVENT_BYTES))
    assert verdict.ok, verdict.findings[0]
    return verdict


def loads_alone(path, repeats):
    lines = path.read_text(encoding="utf-8").splitlines()

    def parse():
        for line in lines:
            json.loads(line)

    return best(parse, repeats)


def bytes_a_run(path):
    tracemalloc.start()
    runs = verified(path).runs
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / runs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    parser.add_argument("--source", type=Path, default=REAL, help="a passing capture of one DAG run")
    args = parser.parse_args()
    if not args.source.is_file():
        sys.exit(f"{args.source} is missing. Name a capture with --source.")
    events, repeats = (1_280, 1) if args.quick else (50_000, 2)
    with tempfile.TemporaryDirectory() as folder:
        large = multiply(args.source, events, Path(folder, "large.jsonl"))
        tenth = multiply(args.source, events // 10, Path(folder, "tenth.jsonl"))
        verified(args.source)
        parsing = loads_alone(large, repeats)
        whole, part = best(lambda: verified(large), repeats), best(lambda: verified(tenth), repeats)
        memory = bytes_a_run(large)
    command = [sys.executable, "-m", "lineproof", "verify", str(args.source)]
    start = best(lambda: subprocess.run(command, check=True, capture_output=True), 2 * repeats + 1)
    work = f"verify {events:,} events"
    rows = [
        (
            f"{work}, all rules",
            f"{whole:.2f} s",
            f"`json.loads`: {parsing:.2f} s",
            f"{whole / parsing:.1f}x",
            "at most 4x",
        ),
        (work, f"{whole:.2f} s", f"a tenth of them: {part:.2f} s", f"{whole / part:.1f}x", "at most 11x"),
        (f"{work}, peak memory", f"{memory:.0f} bytes a run", "", "", "at most 1 KB"),
        ("a small `verify`, from a cold process", f"{start:.2f} s", "", "", "under 0.4 s"),
    ]
    for row in rows:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
