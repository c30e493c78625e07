"""A private copy of an SQLite store, for long work whose writes are to be thrown away.

Making it only reads the store, so no writer waits. It is one of SQLite's temporary databases,
whose file has no name and goes with the process.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from grigri.domain.errors import Unavailable
from grigri.store.database import Database
from grigri.store.records.change_history import ChangeEntry
from grigri.store.records.charms import BlobChunk
from grigri.store.records.logs import LogEntry
from grigri.store.records.snapshots import SnapshotPiece
from grigri.store.sealing import key_of, use_key
from grigri.store.session import Session
from grigri.store.tables import table_info

# They can be most of a store, and no request that changes a model reads them.
_LEFT_EMPTY = {
    table_info(kind).table.name for kind in (BlobChunk, ChangeEntry, LogEntry, SnapshotPiece)
}
_SCHEMA = (
    "SELECT type, name, sql FROM original.sqlite_master"
    " WHERE sql IS NOT NULL AND name NOT GLOB 'sqlite_*' ORDER BY type != 'table'"
)


class ScratchCopy:
    """For one thread. The copy is made by its first transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._engine = sa.create_engine(
            "sqlite://", creator=self._copy, poolclass=sa.StaticPool, hide_parameters=True
        )
        use_key(self._engine.dialect, key_of(database.engine.dialect))

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that is always rolled back."""
        try:
            with self._engine.connect() as connection:
                connection.exec_driver_sql("BEGIN")
                yield Session(connection, self._database.clock(), True)
        except sa.exc.OperationalError as error:
            raise Unavailable(
                f"the controller cannot work on a copy of its database: {error.orig}",
                cure="free some space in its folder for temporary files, then try again",
            ) from error

    def close(self) -> None:
        self._engine.dispose()

    def _copy(self) -> sqlite3.Connection:
        copy = sqlite3.connect("", isolation_level=None)
        copy.execute("ATTACH ? AS original", (self._database.engine.url.database,))
        copy.execute("BEGIN")  # one snapshot of all the tables
        for kind, name, definition in copy.execute(_SCHEMA).fetchall():
            copy.execute(definition)
            if kind == "table" and name not in _LEFT_EMPTY:
                copy.execute(f'INSERT INTO main."{name}" SELECT * FROM original."{name}"')
        for last in ("COMMIT", "DETACH original", "PRAGMA foreign_keys=ON"):
            copy.execute(last)
        return copy
