"""Matching against expected files: beside the provider's ``match()``, and with thousands of mapped runs."""

import argparse
import ast
import copy
import json
import random
import sys
import tempfile
import time
import uuid
import warnings
from datetime import datetime, timedelta
from pathlib import Path

from lineproof.captures import Capture
from lineproof.expected import loads
from lineproof.expected.template.helpers import is_datetime, is_uuid
from lineproof.verify import verify

ROOT = Path(__file__).resolve().parents[1]
REAL = ROOT.parent / "shared/regressions/loop-shared-runid/fixed.jsonl"
JOB = "loops.process_batch.fetch.download"
PATTERNS = {
    "_producer": r"^https:\/\/github.com/apache/airflow/tree/providers-openlineage\/[\d]+\.[\d]+\.[\d]+.*$",
    "_schemaURL": r"^https:\/\/openlineage.io\/spec\/.*\.json\#\/\$defs\/\w+$",
    "log_url": r"^http[s]?:\/\/.*\/dags\/loops\/.*",
}


def providers_checker():
    """Its ``match`` and its Jinja environment, without the operator, which would import Airflow."""
    sys.path.insert(0, str(ROOT / "tests"))
    from support.provider_source import provider_source

    tree = ast.parse((provider_source() / "tests/system/openlineage/operator.py").read_text())
    tree.body = [
        node
        for node in tree.body
        if isinstance(node, ast.FunctionDef | ast.Import | ast.Assign)
        or (isinstance(node, ast.ImportFrom) and not node.module.startswith("airflow"))
    ]
    names = {"__name__": "operator_of_the_provider"}
    exec(compile(tree, "operator.py", "exec"), names)
    return names["match"], names["setup_jinja"]()


def template_of(value, key=None):
    """A template for every field, in the style of the provider's files."""
    if isinstance(value, dict):
        return {name: template_of(child, name) for name, child in value.items()}
    if isinstance(value, list):
        return [template_of(item) for item in value]
    if key in PATTERNS:
        return f'{{{{ regex_match(result, "{PATTERNS[key]}") }}}}'
    if key in ("map_index", "mapIndex"):
        return "{{ result is number }}"
    if is_uuid(value):
        return "{{ is_uuid(result) }}"
    return "{{ is_datetime(result) }}" if is_datetime(value) else value


def mapped_runs(size):
    """A real DAG run and its mapped task, repeated with its own ids and times, finishing in no order."""
    real = [json.loads(line) for line in REAL.read_text().splitlines()]
    first = next(event for event in real if event["job"]["name"] == JOB)
    pair = [event for event in real if event["run"]["runId"] == first["run"]["runId"]]
    events, chance = [], random.Random(1)
    for place, index in enumerate(chance.sample(range(size), size)):
        run_id = str(uuid.UUID(int=chance.getrandbits(128), version=4))
        for event in copy.deepcopy(pair):
            moment = datetime.fromisoformat(event["eventTime"]) + timedelta(microseconds=place)
            event["eventTime"], event["run"]["runId"] = moment.isoformat(), run_id
            facet = event["run"]["facets"]["airflow"]
            facet["taskUuid"] = run_id
            facet["taskInstance"]["map_index"] = index
            facet["taskInstance"]["log_url"] += f"&map_index={index}"
            events.append(event)
    return [event for event in real if event["job"]["name"] == "loops"], events


def timed(path, text, name, errors=0):
    """Seconds to read the file, read the events, apply every rule and match."""
    began = time.perf_counter()
    verdict = verify(Capture.open(path), [loads(text, name)])
    seconds = time.perf_counter() - began
    assert len(verdict.findings) == errors, verdict.findings[:1]
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    size, sample = (50, 10) if parser.parse_args().quick else (5_000, 300)
    if not REAL.is_file():
        sys.exit(f"{REAL} is missing.")
    of_dag, events = mapped_runs(size)
    templates = {event["eventType"]: template_of(event) for event in events[:2]}

    match, environment = providers_checker()
    warnings.simplefilter("ignore", DeprecationWarning)
    began = time.perf_counter()
    assert all(match(templates[event["eventType"]], event, environment) for event in events[:sample])
    theirs = (time.perf_counter() - began) / sample

    def rows(namespace):
        index = "run.facets.airflow.taskInstance.map_index: '{{ map_index }}'"
        block = f"{{job.namespace: {namespace}, {index}}}"
        each = "".join(f"\n      - {{map_index: {n}}}" for n in range(size))
        return f"dag: loops\nruns:\n  - job: {JOB}\n    complete: {block}\n    each:{each}"

    def flat(kind, index):
        run = {
            "facets": {"airflow": {"taskInstance": {"map_index": index}}},
            "runId": "{{ is_uuid(result) }}",
        }
        return {"eventType": kind, "job": {"name": JOB}, "run": run}

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events.jsonl")
        path.write_text("".join(json.dumps(event) + "\n" for event in [*of_dag, *events]))
        counted = json.dumps([{**template, "$count": size} for template in templates.values()])
        ours = timed(path, counted, "loops.json") / len(events)
        pooled = json.dumps([flat(kind, index) for index in range(size) for kind in templates])
        many = {
            "as rows": timed(path, rows("default"), "loops.yaml"),
            "as rows, all of them failing": timed(path, rows("other"), "loops.yaml", size),
            "as flat templates": timed(path, pooled, "loops.json"),
        }
    print(
        f"| `verify` with a template for every field, all rules on | {ours * 1e3:.2f} ms an event "
        f"| the provider's `match()` alone: {theirs * 1e3:.1f} ms "
        f"| {theirs / ours:.0f}x faster | at least 20x |"
    )
    for how, seconds in many.items():
        print(
            f"| {size:,} mapped runs against {size:,} expectations, {how} | {seconds:.1f} s | | | seconds |"
        )


if __name__ == "__main__":
    main()
