"""From the body of a request to the lines that it adds to a capture."""

from __future__ import annotations

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any, NamedTuple

import orjson

from lineproof.model.nesting import MAX_DEPTH, is_too_deep

MAX_BODY_BYTES = 32 * 1024 * 1024

_BETWEEN_ITEMS = re.compile(r"[\s,]*")


class Received(NamedTuple):
    """One event: its text as it was sent, on one line, and that text parsed."""

    line: bytes
    data: dict[str, Any]


class Refusal(Exception):
    """A request that adds nothing to the capture, and what to tell its sender."""

    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def too_large(limit: int) -> Refusal:
    return Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"the body is over the limit of {limit} bytes")


def decompress(body: bytes, encoding: str, limit: int) -> bytes:
    """Undo the Content-Encoding, never inflating more than the limit."""
    encoding = encoding.strip().lower()
    if encoding in ("", "identity"):
        return body
    if encoding not in ("gzip", "x-gzip"):
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "the only Content-Encoding understood is gzip")
    inflated = bytearray()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(body)) as file:
            while piece := file.read(65536):
                inflated += piece
                if len(inflated) > limit:
                    raise too_large(limit)
    except (OSError, EOFError, zlib.error):
        raise Refusal(HTTPStatus.BAD_REQUEST, "the body is not whole, valid gzip") from None
    return bytes(inflated)


def read_events(body: bytes, *, batch: bool) -> list[Received]:
    """Any JSON object counts as an event: a wrong one is for the verifier to report, so it must be kept."""
    body = body.removeprefix(codecs.BOM_UTF8)
    try:
        value = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise Refusal(HTTPStatus.BAD_REQUEST, f"the body is not JSON: {error}") from None
    if not batch:
        if not isinstance(value, dict):
            reason = "the body must be one event, a JSON object; send an array to /api/v1/lineage/batch"
            raise Refusal(HTTPStatus.BAD_REQUEST, reason)
        return [_received(body, value)]
    if not isinstance(value, list):
        raise Refusal(HTTPStatus.BAD_REQUEST, "a batch must be a JSON array of events")
    for index, item in enumerate(value):
        if not isinstance(item, dict):
            raise Refusal(HTTPStatus.BAD_REQUEST, f"item {index} of the batch is not a JSON object")
    try:
        return [_received(text, item) for item, text in zip(value, _item_texts(body), strict=False)]
    except RecursionError:
        raise _too_deep() from None


def _item_texts(array: bytes) -> Iterator[bytes]:
    """Slices of the sender's own text: serialising again would respell numbers and drop repeated keys."""
    text, decoder = array.decode(), json.JSONDecoder()
    end = text.index("[") + 1
    while gap := _BETWEEN_ITEMS.match(text, end):
        _, end = decoder.raw_decode(text, gap.end())
        yield text[gap.end() : end].encode()


def _received(text: bytes, data: dict[str, Any]) -> Received:
    if is_too_deep(text, data):
        raise _too_deep()
    # In valid JSON a line break can only be white space between tokens.
    return Received(text.strip().translate(None, b"\r\n"), data)


def _too_deep() -> Refusal:
    return Refusal(HTTPStatus.BAD_REQUEST, f"an event is nested more than {MAX_DEPTH} levels deep")
