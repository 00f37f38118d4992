"""Time of ``lineproof report`` as the capture grows, and the size of its page."""

import argparse
import tempfile
from pathlib import Path

from bench_verify import REAL, best, multiply

from lineproof.captures import Capture
from lineproof.output.html import write_report
from lineproof.verify import verify


def report(events, page):
    capture = Capture.open(events)
    write_report([capture], verify(capture), (), page)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    parser.add_argument("--source", type=Path, default=REAL, help="a passing capture of one DAG run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        measured = []
        for size in (50, 100, 200) if args.quick else (50, 5_000, 50_000):
            events = multiply(args.source, size, Path(folder, "events.jsonl"))
            count = sum(1 for _ in Capture.open(events).entries())
            measured.append((count, best(lambda: report(events, page), 2)))  # noqa: B023
        (few, small), (some, middle), (many, large) = measured
        print(f"| report, {few:,} events | {small:.3f} s | | | |")
        print(
            f"| report, {many:,} events | {large:.2f} s | {some:,} events: {middle:.2f} s "
            f"| {large / middle:.1f}x | linear: about {many / some:.0f}x |"
        )
        written, read = page.stat().st_size, events.stat().st_size
        print(
            f"| its page | {written / 1e6:.1f} MB | capture: {read / 1e6:.1f} MB | {written / read:.1%} | |"
        )


if __name__ == "__main__":
    main()
