"""The SQLite database: migrated once for each environment, and copied for each scenario."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Callable
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from lineproof.engine.installed import airflow_distributions


def connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=60, isolation_level=None)
    connection.row_factory = sqlite3.Row
    connection.execute("PRAGMA synchronous=OFF")
    return connection


def copy(source: Path, target: Path) -> None:
    """Overwrite ``target`` in a way that connections which are open on it survive."""
    with closing(connect(source)) as reading, closing(connect(target)) as writing:
        reading.backup(writing)


def provide_migrated(cache: Path, target: Path, migrate: Callable[[], None]) -> None:
    """Put an empty Airflow database at ``target``. ``migrate`` builds it there if none is cached."""
    cached = cache / f"airflow-{_fingerprint()}.db"
    checksum = cached.with_suffix(".sha256")
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cached.with_suffix(".lock")):
        # SQLite notices a damaged page only when a query reads it, which may be in any later run.
        if cached.is_file() and checksum.is_file() and checksum.read_bytes() == _digest(cached):
            copy(cached, target)
        else:
            migrate()
            cached.unlink(missing_ok=True)
            copy(target, cached)
            checksum.write_bytes(_digest(cached))
    with closing(connect(target)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")


def _digest(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).hexdigest().encode()


def _fingerprint() -> str:
    # In a checkout of Airflow the schema changes while the version stays the same.
    spec = find_spec("airflow.migrations")
    folders = (spec and spec.submodule_search_locations) or ()
    migrations = sorted((f.name, f.stat().st_size) for d in folders for f in Path(d).glob("versions/*.py"))
    return hashlib.sha256(repr((sorted(airflow_distributions().items()), migrations)).encode()).hexdigest()[
        :16
    ]
