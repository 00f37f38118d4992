"""Record which tables a task reads and writes. This runs in the task's process, without Airflow.

Airflow's own Connection class is not used: reading a connection through it registers the password
with the secrets masker, which would change what the provider redacts from events.
"""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from lineproof.audit.postgres import PostgresRecorder
from lineproof.audit.recorder import Connection, Recorder
from lineproof.audit.sqlite import SqliteRecorder
from lineproof.model.audit import Audit
from lineproof.model.errors import LineproofError

#: By Airflow's connection type. Each takes the connection, and a tag that is unique to the execution.
RECORDERS: dict[str, Callable[[Connection, str], Recorder]] = {
    "postgres": PostgresRecorder,
    "postgresql": PostgresRecorder,
    "sqlite": SqliteRecorder,
}


@contextmanager
def recording(connection_ids: Sequence[str], save: Callable[[Audit], None]) -> Iterator[None]:
    """Save one audit for each connection when the block ends. A failed audit never fails the block."""
    tag = uuid.uuid4().hex
    with ExitStack() as stack:
        for name in connection_ids:
            try:
                recorder = stack.enter_context(closing(_recorder(name, tag)))
                recorder.start()
            except Exception as error:
                save(_failed(name, error))
            else:
                stack.callback(_finish, name, recorder, save)
        yield


def _recorder(name: str, tag: str) -> Recorder:
    if (text := os.environ.get(f"AIRFLOW_CONN_{name.upper()}")) is None:
        advice = f"Add it under `connections`, or export AIRFLOW_CONN_{name.upper()}"
        raise LineproofError(f"there is no such connection. {advice}")
    connection = Connection.parse(name, text)
    if connection.type not in RECORDERS:
        raise LineproofError(f"its type is {connection.type!r}. Only postgres and sqlite can be audited")
    return RECORDERS[connection.type](connection, tag)


def _finish(name: str, recorder: Recorder, save: Callable[[Audit], None]) -> None:
    try:
        audit = recorder.finish()
    except Exception as error:
        audit = _failed(name, error)
    save(audit)


def _failed(name: str, error: Exception) -> Audit:
    if isinstance(error, LineproofError):
        return Audit(name, problem=error.message)
    return Audit(name, problem=f"{type(error).__name__}: {' '.join(str(error).split())}")
