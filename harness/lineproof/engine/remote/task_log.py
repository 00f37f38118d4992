"""The log of one try, fetched only if something is asked of it."""

from __future__ import annotations

import ast
from contextlib import suppress
from functools import cached_property
from typing import Any

from lineproof.engine.remote.api import Api
from lineproof.engine.rest import Json
from lineproof.model.errors import LineproofError

TAIL_LINES = 40


class TaskLog:
    def __init__(self, api: Api, where: str, params: Json) -> None:
        self._api, self._where, self._params = api, where, params

    @property
    def tail(self) -> str | None:
        return "\n".join(self._text.splitlines()[-TAIL_LINES:]) or None

    @property
    def deferrals(self) -> int:
        return self._text.count("Pausing task as DEFERRED")

    @property
    def reschedules(self) -> int:
        return self._text.count("marking task as UP_FOR_RESCHEDULE")

    @property
    def silenced(self) -> bool:
        return "Skipping OpenLineage event emission for task" in self._text

    @cached_property
    def _text(self) -> str:
        try:
            content = self._api.get(self._where, **self._params)["content"]
        except LineproofError as error:  # It may have died with its worker. That changes no verdict.
            return f"(the log is out of reach: {error})"
        if isinstance(content, str):
            # Airflow 2 sends the repr of a list of (host, text) pairs.
            with suppress(ValueError, SyntaxError, TypeError):
                return "\n".join(text for _, text in ast.literal_eval(content))
            return content
        return "\n".join(line for record in content for line in _lines(record))


def _lines(record: Any) -> list[str]:
    if not isinstance(record, dict):
        return [str(record)]
    event = str(record.get("event", ""))
    lines = [] if event.startswith(("::group::", "::endgroup::")) else [event]
    for error in reversed(record.get("error_detail") or ()):
        lines += [f'  File "{f["filename"]}", line {f["lineno"]}, in {f["name"]}' for f in error["frames"]]
        lines.append(f"{error['exc_type']}: {error['exc_value']}")
    return lines
