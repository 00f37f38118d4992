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

from lineproof.engine import (
    dag_runs,
    database,
    journal,
    measuring,
    processes,
    provider,
    provider_suite,
    records,
    sources,
)
from lineproof.engine.adapters import choose
from lineproof.engine.adapters.base import Adapter
from lineproof.engine.discovery import discover, rediscover
from lineproof.engine.import_guard import ImportGuard
from lineproof.engine.installed import installed_versions
from lineproof.engine.local import lane, warmth
from lineproof.engine.local.pool import LanePool
from lineproof.engine.messages import Discover, Discovery, Plan
from lineproof.model.errors import LineproofError


def main() -> None:
    descriptor = int(sys.argv[1])
    client = Connection(descriptor)
    os.set_inheritable(descriptor, False)
    plan: Plan = client.recv()
    processes.keep_orphans()
    # The client stops this process before it kills it, and may itself be killed in between.
    processes.signal_when_parent_ends(signal.SIGCONT)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    abandoned = False
    try:
        _serve(client, plan)
    except (EOFError, ConnectionError, SystemExit):
        abandoned = True  # the client was killed, so it cannot remove the engine's files
    except Exception as error:
        with suppress(OSError):
            client.send(processes.failure("starting", error))
    finally:
        processes.kill_descendants(os.getpid())
        with suppress(ChildProcessError):
            while True:
                os.wait()
        if abandoned:
            shutil.rmtree(plan.work.parent, ignore_errors=True)
        os._exit(0)


def _serve(client: Connection, plan: Plan) -> None:
    adapter = choose(installed_versions()[0], plan)
    warmth.prepare()
    sources.distrust_bytecode([*plan.roots, *plan.python_path, Path.cwd()])
    adapter.load()
    provider_suite.prepare(plan.roots)
    records.tap()

    def serve(connection: Connection, path: Path) -> None:
        client.close()
        lane.serve(connection, adapter, plan, path)

    pool = LanePool(plan, serve)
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
    guard = ImportGuard(plan.roots, plan.work / "importing")

    def prepare() -> Discovery:
        client.close()
        if request.known:
            source, found = request.known
            database.copy(source, plan.database)
            return found
        if before and (updated := guard.run(lambda: rediscover(adapter, plan, request, before, guard))):
            return updated
        database.provide_migrated(plan.cache, plan.database, lambda: _migrate(adapter))
        with closing(database.connect(plan.database)) as db:
            journal.install(db)
            dag_runs.hold_timetables(db)
        return guard.run(lambda: discover(adapter, plan, request, guard))

    parsing = processes.Child("parsing DAGs", prepare)
    if before is None:
        _warm(adapter, plan)
    if client in wait([client, parsing.connection]):
        raise EOFError  # it says nothing until it has the answer, so it has gone
    found = parsing.result()
    adapter.preload(found.preload)
    pinned = sources.loaded_own_files()
    sources.compile_ahead(pinned.union(found.imports, *found.imports.values()))
    measuring.save()
    warmth.finish()
    client.send(replace(found, pinned=pinned))
    return found


def _warm(adapter: Adapter, plan: Plan) -> None:
    os.environ[records.FILE_VARIABLE] = str(plan.records)
    adapter.warm()
    del os.environ[records.FILE_VARIABLE]
    for name, error in adapter.plugin_errors().items():
        # Airflow goes on without it, and the events would be those of no deployment.
        if name.endswith(".py") or name.startswith(("lineproof", "airflow.providers.openlineage")):
            raise LineproofError(f"the plugin {name} does not import: {error}")
    provider.keep_the_pool_out_of_forks()


def _migrate(adapter: Adapter) -> None:
    # Migrations reconfigure logging and the ORM, which must not happen to the process that parses.
    processes.Child("migrating its database", adapter.migrate).result()
