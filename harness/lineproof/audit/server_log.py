"""Read what a PostgreSQL server adds to its log, over a connection to it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from lineproof.model.errors import LineproofError

#: Runs a query with its parameters, and returns the rows.
Query = Callable[..., list[Any]]

#: The most that the log may grow during one execution.
MAX_BYTES = 256 << 20
_CHUNK = 4 << 20
# Without the logging collector, the log is wherever the server's standard error goes.
_STDERR = "SELECT '/proc/self/fd/2', coalesce((pg_stat_file('/proc/self/fd/2', true)).size, 0)"
_COLLECTED = """SELECT current_setting('log_directory') || '/' || name, size FROM pg_ls_logdir()
    WHERE name !~ '[.](csv|json|gz)$' ORDER BY modification, name"""
_ESCAPE = re.compile(r"%-?\d*(.)|[^%]+", re.DOTALL)
_TIME = r"\S+ \S+ \S+?"
_FIELDS = {"a": ("application", r".*?"), "d": ("database", r"\S*?"), "p": ("pid", r"\d+")}
_OTHER_FIELDS = {"m": _TIME, "t": _TIME, "s": _TIME, "b": r".*?", "i": r".*?", "q": "", "%": "%"}


class LogEntry(NamedTuple):
    """One message. What ``log_line_prefix`` does not give is None."""

    application: str
    database: str | None
    pid: int | None
    message: str


def prefix_fields(prefix: str) -> set[str]:
    """The letters of the escapes in a ``log_line_prefix``."""
    return set(_ESCAPE.findall(prefix))


def entry_pattern(prefix: str) -> re.Pattern[str]:
    unused = dict(_FIELDS)

    def translated(found: re.Match[str]) -> str:
        if not (letter := found[1]):
            return re.escape(found[0])
        pattern = _OTHER_FIELDS.get(letter, r"\S*?")
        if letter in _FIELDS:
            name, pattern = _FIELDS[letter]
            pattern = f"(?P<{name}>{pattern})" if unused.pop(letter, None) else pattern
        return f" *{pattern} *" if len(found[0]) > 2 else pattern

    # The severity is translated, the SQLSTATE is there if the log is verbose, and a tab continues a line.
    rest = r"[^\s:]+ ?:  (?:00000: )?(?P<message>.*(?:\n\t.*)*)"
    return re.compile(_ESCAPE.sub(translated, prefix) + rest)


class ServerLog:
    """The entries that are written after this is created, also across a rotation."""

    def __init__(self, query: Query, settings: Mapping[str, str]) -> None:
        self._query = query
        #: Whether an entry may reach the file only after its statement has returned.
        self.is_delayed = settings["logging_collector"] == "on"
        self._listing = _COLLECTED if self.is_delayed else _STDERR
        self._pattern = entry_pattern(settings["log_line_prefix"])
        self._offsets: dict[str, int] = dict(query(self._listing))
        self._unread = b""
        self._total = 0

    def read(self) -> Iterator[LogEntry]:
        """The entries since the last call. The newest is held back, because it may not be whole yet."""
        for file, size in self._query(self._listing):
            offset = self._offsets.get(file, 0)
            offset = offset if offset <= size else 0
            self._total += size - offset
            if self._total > MAX_BYTES:
                advice = "Use less data, or a server that nothing else uses"
                raise LineproofError(f"the log grew by over {MAX_BYTES >> 20} MB during one task. {advice}")
            for start in range(offset, size, _CHUNK):
                length = min(_CHUNK, size - start)
                ((data,),) = self._query("SELECT pg_read_binary_file(%s, %s, %s)", file, start, length)
                *whole, self._unread = re.split(rb"\n(?=[^\t])", self._unread + bytes(data))
                for text in whole:
                    if found := self._pattern.match(text.decode(errors="replace")):
                        yield _entry(found.groupdict())
            self._offsets[file] = size


def _entry(fields: Mapping[str, Any]) -> LogEntry:
    pid, message = fields.get("pid"), fields["message"].replace("\n\t", "\n")
    return LogEntry(fields["application"], fields.get("database"), pid and int(pid), message)
