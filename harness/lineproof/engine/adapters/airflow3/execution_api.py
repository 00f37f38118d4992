"""Airflow 3's execution API, served on loopback by the lane's own thread between scheduler passes.

The scheduler relies on row locks to keep out of the API's way, and SQLite has none. Taking turns
gives the same guarantee, and means that no request is under way when the lane forks a worker.
"""

from __future__ import annotations

import asyncio
import selectors
import socket
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import Any

from lineproof.engine import patches

_serving = ContextVar("serving", default=False)


def full_app() -> Any:
    from airflow.api_fastapi.execution_api.app import create_task_execution_api_app

    app = create_task_execution_api_app()
    with suppress(ImportError):  # where this is gone, the app has added the handlers itself
        from airflow.api_fastapi.core_api.app import init_error_handlers

        init_error_handlers(app)
    return app


def forget_dags(app: Any) -> None:
    """An API caches DAGs, and the next scenario may store another under the same id and version."""
    try:
        from airflow.api_fastapi.common.dagbag import create_dag_bag
    except ImportError:  # it moved within 3.0
        from airflow.api_fastapi.core_api.init_dagbag import get_dag_bag as create_dag_bag

    app.state.dag_bag = create_dag_bag()


def newest_version_app(full: Any) -> Any:
    """Airflow's routes as they are written, without the copy that it derives for each past API version."""
    from airflow.api_fastapi.execution_api.app import lifespan
    from airflow.api_fastapi.execution_api.routes import execution_api_router
    from airflow.api_fastapi.execution_api.versions import bundle
    from airflow.sdk.api.datamodels._generated import API_VERSION
    from fastapi import FastAPI

    if bundle.versions[0].value != API_VERSION or bundle.head_version.changes:
        raise LookupError(f"the task SDK speaks {API_VERSION}, which is not the newest version")
    app = FastAPI(lifespan=lifespan, exception_handlers=full.exception_handlers, openapi_url=None)
    app.include_router(execution_api_router)
    app.state = full.state
    set_version = bundle.api_version_var.set

    async def as_newest_version(scope: Any, receive: Any, send: Any) -> None:
        set_version(API_VERSION)
        await app(scope, receive, send)

    return as_newest_version


def derive_only_the_newest_version() -> None:
    """For the API that the triggerer builds inside itself, which needs Cadwyn's request handling."""
    from airflow.api_fastapi.execution_api.versions import bundle
    from cadwyn import route_generation

    @patches.wrap(route_generation._EndpointTransformer, "transform")
    def transform_once(transform: Any, self: Any) -> Any:
        patches.replace(self, "routes_that_never_existed", [])
        with patches.replaced(type(bundle), "__iter__", lambda versions: iter(versions.versions[:1])):
            return transform(self)


def answer_without_threads() -> None:
    """FastAPI sends each synchronous step to a thread and back. One request at a time needs none."""
    from anyio import to_thread

    run_in_a_thread = to_thread.run_sync

    async def run_here(function: Any, *args: Any, **options: Any) -> Any:
        if not _serving.get():
            return await run_in_a_thread(function, *args, **options)
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)  # as it would be in a thread
        try:
            return copy_context().run(function, *args)
        finally:
            asyncio._set_running_loop(loop)

    patches.replace(to_thread, "run_sync", run_here)


class Server:
    """Listens from the start, but answers only during ``serve``."""

    def __init__(self, app: Any) -> None:
        import uvicorn

        self._app = app
        self._active = 0
        self._open = asyncio.Event()
        self._idle = asyncio.Event()
        self._turn = asyncio.Lock()
        # Forks share an epoll object with their parent, but not a poll object.
        self._loop = asyncio.SelectorEventLoop(selectors.PollSelector())
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        # Forks hold copies of open connections, so a client would not notice one being closed.
        config = uvicorn.Config(
            self._admit,
            interface="asgi3",
            log_config=None,
            access_log=False,
            ws="none",
            timeout_keep_alive=10**6,
        )
        config.load()
        server = uvicorn.Server(config)
        server.lifespan = config.lifespan_class(config)
        self._loop.run_until_complete(server.startup([listener]))

    async def _admit(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)  # type: ignore[no-any-return]
        await self._open.wait()
        self._active += 1
        self._idle.clear()
        _serving.set(True)
        try:
            # SQLite has one writer, and makes any other sleep before it tries again.
            async with self._turn:
                await self._app(scope, receive, send)
        finally:
            self._active -= 1
            if not self._active:
                self._idle.set()

    def serve(self, seconds: float, until_readable: Any) -> None:
        self._loop.run_until_complete(self._serve(seconds, until_readable))

    async def _serve(self, seconds: float, until_readable: Any) -> None:
        wake = asyncio.Event()
        timer = self._loop.call_later(seconds, wake.set)
        self._loop.add_reader(until_readable, wake.set)
        self._open.set()
        await wake.wait()
        self._open.clear()
        self._loop.remove_reader(until_readable)
        timer.cancel()
        await asyncio.sleep(0)  # requests that were just admitted count themselves
        while self._active:
            await self._idle.wait()
