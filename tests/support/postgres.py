"""A real PostgreSQL server on loopback, for as long as a test needs it."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest

PASSWORD = "made-up-Pa55word"
AUDITED = {
    "shared_preload_libraries": "pgaudit",
    "pgaudit.log": "read,write,ddl",
    "pgaudit.log_relation": "on",
    "log_line_prefix": "%m [%p] %d %a ",
}
_numbers = count()


@dataclass
class Server:
    port: int
    programs: Path

    def uri(self, database, user="etl"):
        return f"postgres://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def run(self, database, sql, **options):
        import psycopg2

        with closing(psycopg2.connect(self.uri(database), **options)) as db:
            db.autocommit = True
            db.cursor().execute(sql)

    def new_database(self, sql):
        name = f"shop{next(_numbers)}"
        self.run("postgres", f"CREATE DATABASE {name}")
        self.run(name, sql)
        return name


def _programs():
    pytest.importorskip("psycopg2")
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    for initdb in map(Path, filter(None, found)):
        if any(initdb.resolve().parents[1].glob("lib/**/pgaudit.*")):
            return initdb.resolve().parent
    return pytest.skip("needs PostgreSQL with pgaudit (Debian: postgresql-15-pgaudit)")


@contextmanager
def postgres(settings=AUDITED):
    programs = _programs()
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, capture_output=True, timeout=120)

        run("initdb", "--no-sync", "--auth=trust", "--username=etl", "--encoding=UTF8", "--no-locale")
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        own = {"port": port, "listen_addresses": "127.0.0.1", "unix_socket_directories": "", "fsync": "off"}
        with Path(folder, "data/postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in {**own, **settings}.items())
        probe.close()
        run("pg_ctl", "--wait", "--log", f"{folder}/log", "start")
        try:
            yield Server(port, programs)
        finally:
            run("pg_ctl", "--mode=immediate", "stop")
