"""The warm process: imports Airflow once, and forks everything else."""

from __future__ import annotations

import os
import shutil
import signal
import sys
from contextlib import closing, suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from pathlib import Path

from lineproof.engine import database, journal, processes, provider_suite, records, sources
from lineproof.engine.adapters import choose
from lineproof.engine.adapters.base import Adapter
from lineproof.engine.discovery import discover, rediscover
from lineproof.engine.installed import installed_versions
from lineproof.engine.local import lane, warmth
from lineproof.engine.local.pool import Pool
from lineproof.engine.messages import Discover, Discovery, Plan


def main() -> None:
    descriptor = int(sys.argv[1])
    client = Connection(descriptor)
    os.set_inheritable(descriptor, False)
    plan: Plan = client.recv()
    processes.keep_orphans()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        _serve(client, plan)
    except (EOFError, ConnectionError, SystemExit):
        pass  # the client has closed the engine, or was killed
    except Exception as error:
        with suppress(OSError):
            client.send(processes.failure("starting", error))
    finally:
        processes.kill_descendants(os.getpid())
        with suppress(ChildProcessError):
            while True:
                os.wait()
        shutil.rmtree(plan.work, ignore_errors=True)
        os._exit(0)


def _serve(client: Connection, plan: Plan) -> None:
    adapter = choose(installed_versions()[0], plan)
    warmth.prepare(adapter)
    adapter.load()
    provider_suite.prepare(plan.roots)
    records.tap()
    sources.distrust_bytecode([*plan.roots, Path.cwd()])

    def serve(connection: Connection, path: Path) -> None:
        client.close()
        lane.serve(connection, adapter, plan, path)

    pool = Pool(plan, serve)
    found = None
    while True:
        wait([client, *pool.connections], pool.patience)
        while client.poll():
            if isinstance(message := client.recv(), Discover):
                found = _discover(client, message, adapter, plan, found)
                pool.dags = found.dags
            else:
                pool.add(message)
        for finished in pool.advance():
            client.send(finished)


def _discover(
    client: Connection, request: Discover, adapter: Adapter, plan: Plan, before: Discovery | None
) -> Discovery:
    def prepare() -> Discovery:
        client.close()
        if before and (updated := rediscover(adapter, plan, request, before)):
            return updated
        database.provide_migrated(plan.cache, plan.database, lambda: _migrate(adapter))
        with closing(database.connect(plan.database)) as db:
            journal.install(db)
        return discover(adapter, plan, request.setups)

    parsing = processes.Child("parsing DAGs", prepare)
    if before is None:
        adapter.warm()
    if client in wait([client, parsing.connection]):
        raise EOFError  # it says nothing until it has the answer, so it has gone
    found = parsing.result()
    adapter.preload(found.preload)
    sources.compile_ahead(set(found.imports).union(*found.imports.values()))
    warmth.finish()
    client.send(replace(found, pinned=sources.loaded_own_files(), notes=tuple(adapter.notes)))
    return found


def _migrate(adapter: Adapter) -> None:
    # Migrations reconfigure logging and the ORM, which must not happen to the process that parses.
    processes.Child("migrating its database", adapter.migrate).result()
