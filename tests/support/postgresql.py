"""A private PostgreSQL server, reached only by a socket in a temporary folder."""

import contextlib
import functools
import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from grigri.store.database import Database
from grigri.store.migrations import migrate
from tests.support.services import require

_MEMORY = "/dev/shm"
_ROOM_FOR_ALL = 4 << 30


class Server:
    def __init__(self, programs, folder, durable=False):
        self.programs, self.folder = programs, folder
        self._fsync = "on" if durable else "off"
        self._numbers = itertools.count()

    def control(self, program, *args):
        # The server refuses to run as root.
        user = {"user": "postgres"} if os.geteuid() == 0 else {}
        command = [self.programs / program, "-D", self.folder / "data", *args]
        subprocess.run(command, check=True, cwd="/", stdout=subprocess.DEVNULL, **user)

    def start(self):
        options = f"-k {self.folder} -c listen_addresses= -c fsync={self._fsync}"
        options += f" -c autovacuum={self._fsync}"  # It would visit every test's database.
        self.control("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", options)

    def stop(self):
        self.control("pg_ctl", "stop", "-m", "immediate")

    @contextlib.contextmanager
    def running(self):
        self.start()
        try:
            yield
        finally:
            if (self.folder / "data/postmaster.pid").exists():
                self.stop()

    def new_database(self, like="template1"):
        """The URL of an empty database."""
        name = f"test{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {like}")
        return self.url_of(name)

    def drop(self, url):
        self._execute(f"DROP DATABASE {url.partition('?')[0].rpartition('/')[2]} WITH (FORCE)")

    def new_store(self):
        """The URL of a database with the tables, which are quicker to copy than to make."""
        return self.new_database(like=self._store)

    @functools.cached_property
    def _store(self):
        self._execute("CREATE DATABASE store")
        with contextlib.closing(Database(self.url_of("store"))) as database:
            migrate(database)
        return "store"

    def _execute(self, statement):
        with psycopg.connect(self.url_of("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def url_of(self, name):
        return f"postgresql://postgres@/{name}?host={self.folder}"


@contextlib.contextmanager
def postgresql_server(*, durable=False):
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    require(found[0], "PostgreSQL's server (apt install postgresql)")
    with _folder(durable) as folder:
        server = Server(Path(found[0]).parent, folder, durable)
        server.control("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")
        with server.running():
            yield server


@contextlib.contextmanager
def standby_of(primary):
    """A server that follows another, until `control("pg_ctl", "promote")`."""
    with _folder() as folder:
        standby = Server(primary.programs, folder)
        standby.control("pg_basebackup", "-R", "-N", "-c", "fast", "-d", primary.url_of("postgres"))
        with standby.running():
            yield standby


@contextlib.contextmanager
def _folder(durable=False):
    # Each test's database is hundreds of files, which a disk is slow to make and to delete.
    in_memory = not durable and shutil.disk_usage(_MEMORY).free > _ROOM_FOR_ALL
    parent = _MEMORY if in_memory else None
    with tempfile.TemporaryDirectory(prefix="grigri-pg-", dir=parent) as folder:
        if os.geteuid() == 0:
            shutil.chown(folder, "postgres")
        yield Path(folder)
