"""Stream events from JSON Lines, JSON arrays, folders and gzip."""

from __future__ import annotations

import codecs
import gzip
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NoReturn

import orjson

from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.nesting import MAX_DEPTH, is_too_deep

MAX_EVENT_BYTES = 64 * 2**20
LEDGER_SUFFIX = ".ledger.json"
_CHUNK = 2**16
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_TOO_DEEP = f"this event is nested more than {MAX_DEPTH} levels deep"
_TOO_LONG = f"this event is longer than {MAX_EVENT_BYTES >> 20} MiB"

_Stream = IO[bytes] | gzip.GzipFile
#: An event, its text on one line, and the file and line where it begins.
Entry = tuple[dict[str, Any], bytes, str, int]


def read_entries(path: Path, name: str) -> Iterator[Entry]:
    """Yield each event of a file or a folder. Messages call it ``name``."""
    if not path.is_dir():
        yield from _read_file(path, name)
        return
    files = sorted(
        file
        for file in path.rglob("*")
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )
    if ledger := next((file for file in files if file.name.endswith(LEDGER_SUFFIX)), None):
        raise LineproofError(
            f"holds a saved capture with its ledger, {ledger.name}. Name the events file, not the folder",
            Location(name),
        )
    for file in files:
        yield from _read_file(file, str(file))


def _read_file(path: Path, name: str) -> Iterator[Entry]:
    with path.open("rb", buffering=_CHUNK) as file:
        stream: _Stream = gzip.GzipFile(fileobj=file) if file.read(2) == b"\x1f\x8b" else file
        file.seek(0)
        reached = 0
        try:
            for entry in (_lines if _is_json_lines(stream, name) else _documents)(stream, name):
                reached = entry[3]
                yield entry
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            message = f"the gzip data is damaged or cut off ({error})"
            raise LineproofError(message, Location(name, reached + 1)) from None


def _is_json_lines(stream: _Stream, name: str) -> bool:
    """Whether the first line is a whole object. Leaves the stream at its start."""
    head = stream.read(_CHUNK)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise LineproofError("is UTF-16 text. Save it as UTF-8", Location(name, 1))
    head = head.removeprefix(codecs.BOM_UTF8).lstrip()
    first = b""
    if head.startswith(b"{"):
        first = head.partition(b"\n")[0] if b"\n" in head else head + stream.readline(MAX_EVENT_BYTES)
    stream.seek(0)
    try:
        orjson.loads(first)
    except orjson.JSONDecodeError:
        return False
    return True


def _lines(stream: _Stream, name: str) -> Iterator[Entry]:
    number = 0
    while line := stream.readline(MAX_EVENT_BYTES + 1):
        number += 1
        if len(line) > MAX_EVENT_BYTES:
            raise LineproofError(_TOO_LONG, Location(name, number))
        # Files joined with `cat` carry a byte order mark in the middle.
        if line := line.removeprefix(codecs.BOM_UTF8).strip():
            yield _entry(line, name, number)


def _entry(text: bytes, name: str, line: int) -> Entry:
    try:
        data = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        if "recursion" in error.msg or "depth" in error.msg:
            raise LineproofError(_TOO_DEEP, Location(name, line)) from None
        problem = f"not JSON: {error.msg.partition(',')[0]} at column {error.colno}"
        if "end of data" in error.msg:
            problem = "this event is cut off"
        elif number := re.match(r"NaN|Infinity", error.doc[max(0, error.pos) :].lstrip("-")):
            problem = f"not JSON: this event holds {number[0]}, which Python writes and JSON does not allow"
        raise LineproofError(problem, Location(name, line)) from None
    if type(data) is not dict:
        kind = {b"[": "a list", b'"': "a string"}.get(text[:1], text[:20].decode())
        raise LineproofError(f"an event must be a JSON object, not {kind}", Location(name, line))
    if is_too_deep(text, data):
        raise LineproofError(_TOO_DEEP, Location(name, line))
    return data, text, name, line


def _documents(stream: _Stream, name: str) -> Iterator[Entry]:
    """Events laid out freely: one after another, or in arrays."""
    text = _Text(stream, name)
    while text.peek():
        if not text.skip("["):
            yield text.event()
        elif not text.skip("]"):
            yield text.event()
            while text.skip(","):
                yield text.event()
            if not text.skip("]"):
                text.refuse("not JSON: expected , or ]" if text.peek() else "the array is cut off")


class _Text:
    """A window on a stream of JSON text, so that an array of any length is read in flat memory."""

    def __init__(self, stream: _Stream, name: str) -> None:
        self._stream, self._name = stream, name
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")()
        self._scanner = json.JSONDecoder(parse_int=str)
        self._window, self._at, self._line = "", 0, 1

    def refuse(self, problem: str) -> NoReturn:
        raise LineproofError(problem, Location(self._name, self._line)) from None

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while not (found := _NOT_SPACE.search(self._window, self._at)):
            self._advance(len(self._window))
            if not self._extend():
                return ""
        self._advance(found.start())
        return found.group()

    def skip(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def event(self) -> Entry:
        if not self.peek():
            self.refuse("the array is cut off")
        end = self._end_of_value()
        # JSON has line breaks only between its tokens, so dropping them alters no value.
        text = self._window[self._at : end].encode().translate(None, b"\r\n")
        entry = _entry(text, self._name, self._line)
        self._advance(end)
        return entry

    def _end_of_value(self) -> int:
        while True:
            try:
                return self._scanner.raw_decode(self._window, self._at)[1]
            except RecursionError:
                self.refuse(_TOO_DEEP)
            except json.JSONDecodeError as error:
                # The window may end inside a string, or inside a short token such as an escape.
                at_edge = error.msg.startswith("Unterminated") or len(self._window) - error.pos < 12
                line = self._line + self._window.count("\n", self._at, error.pos)
                if at_edge and self._extend():
                    continue
                if self._window[self._at] != "{":
                    self.refuse("not JSON: expected an event, or an array of events")
                if at_edge and not self._window[error.pos :].strip()[-1:].endswith(("}", "]")):
                    self.refuse("this event is cut off")
                self.refuse(
                    f"this event is cut off or is not JSON: {error.msg.removesuffix(' at')} on line {line}"
                )

    def _advance(self, to: int) -> None:
        self._line += self._window.count("\n", self._at, to)
        self._at = to

    def _extend(self) -> bool:
        self._window, self._at = self._window[self._at :], 0
        if len(self._window) > MAX_EVENT_BYTES:
            self.refuse(_TOO_LONG)
        chunk = self._stream.read(max(_CHUNK, len(self._window)))
        try:
            self._window += self._decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            self._line += self._window.count("\n") + error.object.count(b"\n", 0, error.start)
            self.refuse("not JSON: the text is not UTF-8")
        return bool(chunk)
