"""Checks the events of a scenario before anything else reads them."""

from __future__ import annotations

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from lineproof.model.values import dig


class Screened(NamedTuple):
    #: For each line that was taken out, why.
    refused: list[str]
    #: The DAG id and run id of each DAG run that an event names.
    dag_runs: set[tuple[str, str]]


def screen(file: Path, dags: Collection[str]) -> Screened:
    """Remove the lines that are not JSON, which a backend would refuse."""
    screened = Screened([], set())
    bad = set()
    with file.open("rb") as lines:
        for number, line in enumerate(lines):
            try:
                event = orjson.loads(line)
            except orjson.JSONDecodeError as error:
                bad.add(number)
                screened.refused.append(why_not_json(line, error))
                continue
            for facet in ("airflow", "airflowDagRun"):
                run = dig(event, "run", "facets", facet, "dagRun")
                dag_id, run_id = dig(run, "dag_id"), dig(run, "run_id")
                if isinstance(dag_id, str) and isinstance(run_id, str) and dag_id in dags:
                    screened.dag_runs.add((dag_id, run_id))
    if bad:
        original = file.replace(file.with_suffix(".original"))
        with original.open("rb") as lines, file.open("wb") as kept:
            kept.writelines(line for number, line in enumerate(lines) if number not in bad)
    return screened


def why_not_json(line: bytes, error: orjson.JSONDecodeError) -> str:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return f"an event is not JSON: {error.msg}"
    what = f"the {dig(event, 'eventType')} of {dig(event, 'job', 'name')} is not JSON"
    return f"{what}: {next(_non_finite(event, ''), error.msg)}"


def _non_finite(value: Any, path: str) -> Any:
    if isinstance(value, float) and value - value != 0:
        yield f"{path.lstrip('.')} is {json.dumps(value)}"
    elif isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _non_finite(child, f"{path}.{key}" if isinstance(key, str) else f"{path}[{key}]")
