"""Events a second that ``lineproof serve`` acknowledges, and its memory as they add up."""

import argparse
import asyncio
import gzip
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
import psutil
from bench_verify import REAL

CONNECTIONS = 16
BATCH = 100


async def post(url, body, requests, headers):
    """Seconds that it takes to have ``requests`` copies of ``body`` acknowledged."""
    left = iter(range(requests))

    async def sender(session):
        for _ in left:
            async with session.post(url, data=body) as answer:
                await answer.read()

    async with aiohttp.ClientSession(headers=headers, raise_for_status=True) as session:
        began = time.perf_counter()
        await asyncio.gather(*(sender(session) for _ in range(CONNECTIONS)))
        return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    parser.add_argument("--source", type=Path, default=REAL, help="a capture to take a 6 KB event from")
    args = parser.parse_args()
    if not args.source.is_file():
        sys.exit(f"{args.source} is missing. Name a capture with --source.")
    lines = args.source.read_bytes().splitlines()
    event = min((line for line in lines if len(line) >= 6000), key=len, default=max(lines, key=len))
    assert isinstance(json.loads(event), dict)
    count = 200 if args.quick else 20_000
    ways = [
        ("one a request", "", event, 1, {}),
        ("one a request, gzip", "", gzip.compress(event), 1, {"Content-Encoding": "gzip"}),
        (f"{BATCH} a request", "/batch", b"[" + b",".join([event] * BATCH) + b"]", BATCH, {}),
    ]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "events.jsonl")
        command = [sys.executable, "-m", "lineproof", "serve", "--port", "0", "--events-out", file]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                url = server.stdout.readline().split()[2] + "/api/v1/lineage"
                asyncio.run(post(url, event, count // 10, {}))
                memory = [psutil.Process(server.pid).memory_info().rss / 1e6]
                for name, endpoint, body, each, headers in ways:
                    rate = count / asyncio.run(post(url + endpoint, body, count // each, headers))
                    memory.append(psutil.Process(server.pid).memory_info().rss / 1e6)
                    work = f"serve, {len(event) / 1000:.1f} KB events, {name}"
                    print(f"| {work} | {rate:,.0f} events/s | 2,000 events/s | {rate / 2000:.1f}x | >= 1x |")
            finally:
                server.kill()
        assert file.stat().st_size == (count // 10 + 3 * count) * (len(event) + 1)
    first, last = memory[0], memory[2]
    print(
        f"| serve, memory after {count // 10 + 2 * count:,} events | {last:.0f} MB "
        f"| after {count // 10:,}: {first:.0f} MB | {last / first:.2f}x | flat |"
    )


if __name__ == "__main__":
    main()
