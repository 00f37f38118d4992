"""Keeps what the provider and the client log, since they swallow their own exceptions."""

from __future__ import annotations

import json
import logging
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lineproof.engine import patches
from lineproof.lines import append_line, read_lines
from lineproof.model.ledger import LogRecord

FILE_VARIABLE = "LINEPROOF_RECORDS"
TASK_VARIABLE = "LINEPROOF_TASK"

_LOGGERS = ("airflow.providers.openlineage", "openlineage", "lineproof.loop_facts")
# Airflow's own words for an exception that the provider did not catch.
_LISTENER_FAILED = "error calling listener"
_LOGGING = re.compile(r"structlog|^lineproof\.engine\.(records|patches)$")
_LEVELS = {"warn": "WARNING", "exception": "ERROR", "fatal": "CRITICAL"}


@cache
def tap() -> None:
    """Copy records from now on, in this process and its forks, however Airflow configures logging."""
    make_record = logging.getLogRecordFactory()

    def make_and_keep(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        if _wanted(record.name, record.msg) and record.levelno >= logging.INFO:
            with suppress(TypeError, ValueError):  # logging itself reports a malformed format
                _keep(record.levelname, record.name, record.getMessage(), record.exc_info)
        return record

    logging.setLogRecordFactory(make_and_keep)
    if find_spec("structlog"):
        _tap_structlog()


def _tap_structlog() -> None:
    # From Airflow 3.1 on, `self.log` writes through structlog and never makes a standard record.
    from structlog import BoundLoggerBase

    @patches.wrap(BoundLoggerBase, "_process_event")
    def keep_and_process(process_event: Any, self: Any, method_name: str, event: Any, event_kw: Any) -> Any:
        if method_name != "debug" and not isinstance(self._logger, logging.Logger):
            name = getattr(self._logger, "name", None) or self._context.get("logger_name") or _caller()
            if _wanted(name, event):
                level = _LEVELS.get(method_name, method_name.upper())
                _keep(level, name, str(event), event_kw.get("exc_info", method_name == "exception"))
        return process_event(self, method_name, event, event_kw)


def _caller() -> str:
    """The module that is logging. With structlog 26, the loggers of Airflow 3.1 lose their names."""
    modules = (str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(sys._getframe()))
    return next((name for name in modules if not _LOGGING.search(name)), "")


def _wanted(logger: object, message: object) -> bool:
    if FILE_VARIABLE not in os.environ:
        return False
    return str(logger).startswith(_LOGGERS) or (
        isinstance(message, str) and _LISTENER_FAILED in message.lower()
    )


def _keep(level: str, logger: str, message: str, exc_info: Any) -> None:
    error = (
        exc_info[1] if isinstance(exc_info, tuple) else sys.exc_info()[1] if exc_info is True else exc_info
    )
    exception = "".join(traceback.format_exception(error)) if isinstance(error, BaseException) else None
    dag_id, task_id = json.loads(os.environ.get(TASK_VARIABLE, "[null, null]"))
    append_line(
        Path(os.environ[FILE_VARIABLE]), json.dumps([level, logger, message, dag_id, task_id, exception])
    )


def attribute_to(dag_id: str, task_id: str) -> None:
    """Say which task this process, and those that it forks from now on, work for."""
    os.environ[TASK_VARIABLE] = json.dumps([dag_id, task_id])


def read(file: Path, scenario: str) -> Iterator[LogRecord]:
    """The distinct records of one scenario, without the line that the provider logs for every event."""
    for fields in read_lines(file):
        record = LogRecord(scenario, *fields)
        if not record.message.startswith(("Successfully emitted", "OpenLineageClient will use")):
            yield record
