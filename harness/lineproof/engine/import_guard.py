"""Turns a DAG file that hangs, or ends its process, into an import error of that file."""

from __future__ import annotations

import faulthandler
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from lineproof.engine import processes

T = TypeVar("T")

# Airflow's own timeout is an exception, which a file can catch. This one comes later, and cannot be caught.
_GRACE = 5
_LONGEST = 600


class ImportGuard:
    """``progress`` holds the DAG file that is being imported, and then where it was stuck, if it was."""

    def __init__(self, roots: Sequence[Path], progress: Path) -> None:
        self._roots = tuple(f"{root}/" for root in roots)
        self._progress = progress
        self._fatal: dict[str, str] = {}
        self._file: Any = None

    def run(self, work: Callable[[], T]) -> T:
        """Call ``work`` in a fork, and again for as long as another file is found to end that fork."""

        def audited() -> T:
            sys.addaudithook(self._on_audit_event)
            return work()

        while True:
            self._progress.write_text("")
            try:
                return processes.Child("parsing DAGs", audited).result()
            except processes.Died:
                file, _, stack = self._progress.read_text(errors="replace").partition("\n")
                if not file or file in self._fatal:
                    raise
                self._fatal[file] = _reason(file, stack)

    @contextmanager
    def importing(self) -> Iterator[None]:
        """In that fork, around the parsing of files."""
        with self._progress.open("ab", buffering=0) as self._file:
            try:
                yield
            finally:
                faulthandler.cancel_dump_traceback_later()
                self._file.truncate(0)

    def _on_audit_event(self, event: str, args: tuple[Any, ...]) -> None:
        if event != "exec" or self._file is None or self._file.closed:
            return
        file = getattr(args[0], "co_filename", "")
        callers = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
        if not file.startswith(self._roots) or any(name.startswith(self._roots) for name in callers):
            return  # not a DAG file, or imported by one
        if file in self._fatal:
            raise RuntimeError(self._fatal[file])
        from airflow.settings import get_dagbag_import_timeout

        limit = get_dagbag_import_timeout(file)
        self._file.truncate(0)
        self._file.write(f"{file}\n".encode())
        faulthandler.dump_traceback_later(
            limit + _GRACE if limit > 0 else _LONGEST, exit=True, file=self._file
        )


def _reason(file: str, stack: str) -> str:
    if not stack:
        return "importing it ends the process, as os._exit() or a crash in a library does"
    place = next((line.strip() for line in stack.splitlines() if file in line), "")
    return f"it is still importing after [core] dagbag_import_timeout, and ignores that timeout. {place}"
