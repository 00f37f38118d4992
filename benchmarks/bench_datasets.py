"""Time and memory of ``lineproof verify`` on events that are mostly datasets, schemas and column lineage."""

import argparse
import json
import tempfile
import uuid
from pathlib import Path

from bench_verify import best, bytes_a_run, loads_alone, verified

SPEC = "https://openlineage.io/spec"
PRODUCER = "https://example.com/producer"
NAMESPACE = "postgres://db:5432"


def facet(name, **fields):
    return {"_producer": PRODUCER, "_schemaURL": f"{SPEC}/facets/1-2-0/{name}.json#/$defs/{name}", **fields}


def table(number, columns):
    schema = facet("SchemaDatasetFacet", fields=[{"name": f"c{n}", "type": "text"} for n in range(columns)])
    return {"namespace": NAMESPACE, "name": f"shop.public.t{number}", "facets": {"schema": schema}}


def step(job, inputs, columns):
    """A job whose output takes each column from each of the tables before it."""
    read = [table(job + n, columns) for n in range(inputs)]
    written = table(job + inputs, columns)
    fields = {
        f"c{n}": {
            "inputFields": [{"namespace": NAMESPACE, "name": t["name"], "field": f"c{n}"} for t in read]
        }
        for n in range(columns)
    }
    written["facets"]["columnLineage"] = facet("ColumnLineageDatasetFacet", fields=fields)
    return {"job": {"namespace": "jobs", "name": f"job{job}"}, "inputs": read, "outputs": [written]}


def write(path, *, runs=1, jobs=1, inputs=2, columns=10):
    steps = [step(job, inputs, columns) for job in range(jobs)]
    with path.open("w", encoding="utf-8") as file:
        for run in range(runs):
            for second, kind in enumerate(("START", "COMPLETE")):
                head = {
                    "eventType": kind,
                    "eventTime": f"2026-01-01T00:00:0{second}Z",
                    "producer": PRODUCER,
                    "schemaURL": f"{SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent",
                    "run": {"runId": str(uuid.UUID(int=run))},
                }
                file.write(json.dumps(head | steps[run % jobs]) + "\n")
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    scale, repeats = (50, 1) if parser.parse_args().quick else (1, 3)
    runs, datasets, columns = 20_000 // scale, 5_000 // scale, 2_000 // scale
    shapes = {
        f"a chain of {datasets:,} datasets": lambda part: {
            "runs": datasets // part,
            "jobs": datasets // part,
        },
        f"one run with {datasets:,} inputs": lambda part: {"inputs": datasets // part},
        f"20 jobs with {columns:,} columns": lambda part: {
            "runs": 20,
            "jobs": 20,
            "columns": columns // part,
        },
    }
    with tempfile.TemporaryDirectory() as folder:
        file = write(Path(folder, "events.jsonl"), runs=runs, jobs=100)

        def seconds():
            return best(lambda: verified(file), repeats)

        verified(file)
        whole, parsing = seconds(), loads_alone(file, repeats)
        work = f"verify {runs:,} runs of 100 jobs with column lineage"
        row(work, f"{whole:.2f} s", f"`json.loads`: {parsing:.2f} s", f"{whole / parsing:.1f}x", "at most 4x")
        row(f"{work}, peak memory", f"{bytes_a_run(file):.0f} bytes a run", "", "", "at most 1 KB")
        for name, shape in shapes.items():
            write(file, **shape(10))
            tenth = seconds()
            write(file, **shape(1))
            whole, parsing = seconds(), loads_alone(file, repeats)
            work, took = f"verify {name}", f"{whole:.2f} s"
            row(work, took, f"a tenth of them: {tenth:.2f} s", f"{whole / tenth:.1f}x", "about 10x")
            row(work, took, f"`json.loads`: {parsing:.2f} s", f"{whole / parsing:.1f}x", "")


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
