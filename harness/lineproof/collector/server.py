"""The HTTP side of the collector."""

from __future__ import annotations

import asyncio
import hmac
import ipaddress
import os
import socket
import threading
from collections.abc import Callable, Coroutine, Sequence
from http import HTTPStatus
from typing import Any

from aiohttp import web

from lineproof.collector.body import MAX_BODY_BYTES, Received, Refusal, decompress, read_events, too_large
from lineproof.model.errors import LineproofError

API_KEY_VARIABLE = "LINEPROOF_API_KEY"
SINGLE = "/api/v1/lineage"
BATCH = "/api/v1/lineage/batch"
#: Seconds that a sender has for one body.
BODY_TIMEOUT = 60


class Collector:
    """Serves from a thread of its own while it is entered. A request is answered once ``store`` returns.

    ``on_refusal`` is told of every refused request. ``on_lost_event`` is told only of those that posted
    something, with as much of the body as could be read. ``sock`` is a socket that is already listening,
    in place of ``host`` and ``port``. ``api_key`` is by default that of the environment.
    """

    def __init__(
        self,
        store: Callable[[Sequence[Received]], None],
        host: str = "127.0.0.1",
        port: int = 0,
        *,
        max_body_bytes: int = MAX_BODY_BYTES,
        on_refusal: Callable[[str], None] = lambda reason: None,
        on_lost_event: Callable[[str, bytes], None] = lambda reason, body: None,
        sock: socket.socket | None = None,
        api_key: str | None = None,
    ) -> None:
        if sock:
            host, port = sock.getsockname()[:2]
        self.host, self.port = host, port
        self.accepted = 0
        self._store = store
        self._limit = max_body_bytes
        self._on_refusal = on_refusal
        self._on_lost_event = on_lost_event
        self._socket = sock
        self._key = os.fsencode(os.environ.get(API_KEY_VARIABLE, "").strip() if api_key is None else api_key)

    @property
    def url(self) -> str:
        return f"http://[{self.host}]:{self.port}" if ":" in self.host else f"http://{self.host}:{self.port}"

    def __enter__(self) -> Collector:
        listener = self._socket or self._listen()
        self.port = listener.getsockname()[1]
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="collector", daemon=True)
        self._thread.start()
        self._call(self._start(listener))
        return self

    def __exit__(self, *_: object) -> None:
        self._call(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _call(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _listen(self) -> socket.socket:
        if not 0 <= self.port <= 65535:
            raise LineproofError(f"{self.port} is not a port; ports go from 0 to 65535")
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
            # IPv4 first: senders that are told "localhost" all try 127.0.0.1, and not all try ::1.
            family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
            if not self._key and not ipaddress.ip_address(address[0]).is_loopback:
                raise LineproofError(
                    f"{self.host} is not a loopback address, so the collector needs an API key; "
                    f"set {API_KEY_VARIABLE}"
                )
            return socket.create_server(address, family=family, backlog=1024)
        except (OSError, UnicodeError) as error:
            reason = os.strerror(code) if (code := getattr(error, "errno", None) or 0) > 0 else error
            raise LineproofError(f"the collector cannot listen on {self.url}: {reason}") from None

    async def _start(self, listener: socket.socket) -> None:
        application = web.Application(client_max_size=self._limit + 1)
        application.router.add_route("*", "/{path:.*}", self._answer)
        # aiohttp would inflate a body before its size could be checked.
        self._runner = web.AppRunner(application, access_log=None, auto_decompress=False, shutdown_timeout=2)
        await self._runner.setup()
        await web.SockSite(self._runner, listener, backlog=1024).start()

    async def _answer(self, request: web.Request) -> web.Response:
        body = b""
        try:
            batch = self._check_headers(request) == BATCH
            encoding = request.headers.get("Content-Encoding", "")
            body = decompress(await self._read(request), encoding, self._limit)
            events = read_events(body, batch=batch)
            try:
                self._store(events)
            except OSError as error:
                reason = f"the events could not be written to {error.filename}: {error.strerror}"
                raise Refusal(HTTPStatus.INSUFFICIENT_STORAGE, reason) from None
        except Refusal as refusal:
            reason = f"{refusal.status.value}: {refusal}"
            self._on_refusal(reason)
            if request.method == "POST" and "Origin" not in request.headers:
                self._on_lost_event(reason, body)
            return web.json_response({"error": str(refusal)}, status=refusal.status)
        self.accepted += len(events)
        if not batch:
            return web.Response()
        summary = {"received": len(events), "successful": len(events), "failed": 0}
        return web.json_response({"status": "success", "summary": summary})

    def _check_headers(self, request: web.Request) -> str:
        """Check a request before any of its body is read, and return its endpoint."""
        if self._key:
            scheme, _, key = request.headers.get("Authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(os.fsencode(key.strip()), self._key):
                raise Refusal(HTTPStatus.UNAUTHORIZED, "the API key is missing or wrong")
        # Any web page that the user has open can post to loopback; browsers mark those requests.
        if "Origin" in request.headers:
            raise Refusal(HTTPStatus.FORBIDDEN, "events are not taken from web pages")
        endpoint = request.path.rstrip("/")
        if endpoint not in (SINGLE, BATCH):
            raise Refusal(HTTPStatus.NOT_FOUND, f"the endpoints are {SINGLE} and {BATCH}")
        if request.method != "POST":
            raise Refusal(HTTPStatus.METHOD_NOT_ALLOWED, "events are sent with POST")
        if (request.content_length or 0) > self._limit:
            raise too_large(self._limit)
        return endpoint

    async def _read(self, request: web.Request) -> bytes:
        try:
            # Most bodies come with their headers, and a timer for each would cost a task.
            arrived = request.content.is_eof()
            body = await (request.read() if arrived else asyncio.wait_for(request.read(), BODY_TIMEOUT))
        except web.HTTPRequestEntityTooLarge:
            raise too_large(self._limit) from None
        except asyncio.TimeoutError:
            raise Refusal(HTTPStatus.REQUEST_TIMEOUT, f"the body took over {BODY_TIMEOUT} s") from None
        except (ConnectionError, web.RequestPayloadError):
            raise Refusal(HTTPStatus.BAD_REQUEST, "the body was cut off") from None
        if len(body) > self._limit:
            raise too_large(self._limit)
        return body
