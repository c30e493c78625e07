"""The database: SQLite or PostgreSQL behind the same two kinds of transaction.

A reader sees one snapshot. A writer's commit is on disk before it returns, and only then is
it announced on the feed.
"""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import sqlalchemy as sa

from grigri.domain.errors import Unavailable
from grigri.store.feed import Feed
from grigri.store.transaction import Session

_POOL_SIZE = 16


def sqlite_url(file: Path) -> sa.URL:
    return sa.URL.create("sqlite", database=str(file))


class Database:
    def __init__(self, url: sa.URL | str, clock: Callable[[], float] = time.time) -> None:
        url = sa.make_url(url)
        self.clock = clock
        self.feed = Feed()
        self._sqlite = url.get_backend_name() == "sqlite"
        self.engine = sa.create_engine(
            url if self._sqlite else url.set(drivername="postgresql+psycopg"),
            pool_size=_POOL_SIZE,
            pool_use_lifo=True,
            pool_pre_ping=not self._sqlite,
            hide_parameters=True,  # they may be secrets, and errors are logged
        )
        # SQLite has one writer. Queueing here is fair and quick; its own busy loop is neither.
        self._writer: AbstractContextManager[object] = nullcontext()
        if self._sqlite:
            self._writer = threading.Lock()
            sa.event.listen(self.engine, "connect", _configure_sqlite)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._connection() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield Session(connection, self.clock(), writable=False)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """All that the block writes is committed, or none of it if the block raises."""
        with self._writer, self._connection() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            session = Session(connection, self.clock(), writable=True)
            yield session
            for finish in session.before_commit:
                finish()
            connection.commit()
        for change in session.changes:
            self.feed.publish(change)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except sa.exc.OperationalError as error:
            cause = str(error.orig).strip().partition("\n")[0]
            raise Unavailable(
                f"the controller's database failed: {cause}",
                cure="check its disk space and its server, then try again",
            ) from error


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `read` and `write` begin their own transactions
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "busy_timeout=30000"):
        connection.execute(f"PRAGMA {pragma}")
