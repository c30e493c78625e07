"""A private PostgreSQL server, reached only by a socket in a temporary folder."""

import contextlib
import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.services import require


class Server:
    def __init__(self, programs, folder):
        self._programs, self._folder = programs, folder
        self._numbers = itertools.count()

    def control(self, program, *args):
        # The server refuses to run as root.
        user = {"user": "postgres"} if os.geteuid() == 0 else {}
        command = [self._programs / program, "-D", self._folder / "data", *args]
        subprocess.run(command, check=True, cwd="/", stdout=subprocess.DEVNULL, **user)

    def start(self):
        options = f"-k {self._folder} -c listen_addresses= -c fsync=off"
        self.control("pg_ctl", "start", "-w", "-l", self._folder / "log", "-o", options)

    def stop(self):
        self.control("pg_ctl", "stop", "-m", "immediate")

    def new_database(self):
        """The URL of an empty database."""
        name = f"test{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://postgres@/{name}?host={self._folder}"


@contextlib.contextmanager
def postgresql_server():
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    require(found[0], "PostgreSQL's server (apt install postgresql)")
    with tempfile.TemporaryDirectory(prefix="grigri-pg-") as folder:
        if os.geteuid() == 0:
            shutil.chown(folder, "postgres")
        server = Server(Path(found[0]).parent, Path(folder))
        server.control("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")
        server.start()
        try:
            yield server
        finally:
            server.stop()
