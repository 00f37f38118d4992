"""How the time of ``lineproof lineage`` grows with datasets and with columns."""

import argparse
import contextlib
import io
import json
import tempfile
import uuid
from pathlib import Path

from bench_verify import best

from lineproof.cli import main as lineproof

NAMESPACE = "postgres://db:5432"


def chain(path, datasets, columns):
    """Each job copies every column of one table to the next."""
    with path.open("w", encoding="utf-8") as file:
        for at in range(1, datasets):
            source = {"namespace": NAMESPACE, "name": f"shop.public.t{at - 1}"}
            fields = {f"c{n}": {"inputFields": [{**source, "field": f"c{n}"}]} for n in range(columns)}
            target = {"namespace": NAMESPACE, "name": f"shop.public.t{at}"}
            event = {
                "eventType": "COMPLETE",
                "eventTime": "2025-01-01T00:00:00Z",
                "run": {"runId": str(uuid.UUID(int=at))},
                "job": {"namespace": "default", "name": f"copy{at}"},
                "inputs": [source],
                "outputs": [{**target, "facets": {"columnLineage": {"fields": fields}}}],
            }
            file.write(json.dumps(event) + "\n")
    return path


def seconds(folder, datasets, columns):
    path = chain(Path(folder, "events.jsonl"), datasets, columns)

    def downstream():
        with contextlib.redirect_stdout(io.StringIO()) as out:
            lineproof(["lineage", str(path), "--downstream", "shop.public.t0"])
        assert f"{(datasets - 1) * columns:,} column links" in out.getvalue()

    return best(downstream, 3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    datasets, columns = (50, 20) if parser.parse_args().quick else (5_000, 2_000)
    sizes = {
        f"{datasets:,} datasets": ((datasets, 5), (datasets // 10, 5)),
        f"{columns:,} columns in each of 10 datasets": ((10, columns), (10, columns // 10)),
    }
    with tempfile.TemporaryDirectory() as folder:
        for work, both in sizes.items():
            whole, part = (seconds(folder, *size) for size in both)
            times = f"{whole:.2f} s | a tenth of them: {part:.2f} s | {whole / part:.1f}x"
            print(f"| `lineage`, {work} | {times} | linear: about 10x |")


if __name__ == "__main__":
    main()
