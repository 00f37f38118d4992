"""Finds a task's log, and makes its end readable."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lineproof.model.ledger import Execution

_TAIL_LINES = 30
_TAIL_BYTES = 64 * 1024
_LIBRARY = re.compile(r"/(site|dist)-packages/|/lib(64)?/python3|/lineproof/engine/|^<")
# The frames that lead up to a task, and the provider's lines, would push the task's own words out of view.
_AIRFLOW_2_NOISE = re.compile(
    r'^  File "[^"]*/airflow/(models/(taskinstance|baseoperator)|utils/operator_helpers|decorators/base'
    r'|operators/python)\.py".*\n(    .*\n)*'
    r"|^.* INFO - (OpenLineageClient will use|Successfully emitted).*\n",
    re.MULTILINE,
)


def task_log(logs: Path, execution: Execution) -> str | None:
    folder = logs / f"dag_id={execution.dag_id}/run_id={execution.dag_run_id}/task_id={execution.task_id}"
    if execution.map_index is not None and execution.iteration is None:
        folder /= f"map_index={execution.map_index}"
    files = list(folder.rglob(f"attempt={execution.try_number}*.log"))
    if len(files) > 1 and execution.id:
        files = [file for file in files if execution.id.encode() in file.read_bytes()]
    return tail(files[0]) if files else None


def tail(path: Path) -> str:
    """The last lines of a log, with Airflow 3's JSON records as plain text."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        lines = _AIRFLOW_2_NOISE.sub("", file.read().decode(errors="replace")).splitlines()
    readable = [text for line in lines for text in _readable(line) if "::group::" not in text]
    return "\n".join([line for line in readable if "::endgroup::" not in line][-_TAIL_LINES:])


def _readable(line: str) -> Iterator[str]:
    try:
        record: dict[str, Any] = json.loads(line)
        message = f"{record['level'].upper()} {record['event']}"
    except (ValueError, TypeError, KeyError, AttributeError):
        yield line
        return
    if not str(record.get("logger")).startswith(("airflow.providers.openlineage", "openlineage")):
        yield from message.splitlines()
    for error in reversed(record.get("error_detail") or ()):
        for frame in _telling(error.get("frames", ())):
            yield f'  File "{frame["filename"]}", line {frame["lineno"]}, in {frame["name"]}'
        yield from f"{error.get('exc_type')}: {error.get('exc_value')}".splitlines()


def _telling(frames: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The innermost frames of a traceback, and before them the innermost of the user's own."""
    own = [frame for frame in frames[:-3] if not _LIBRARY.search(frame["filename"])]
    return [*own[-3:], *frames[-3:]]
