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
from typing import Any

import sqlalchemy as sa

from grigri.domain.clocks import steady_time
from grigri.domain.errors import Interrupted, Invalid, Unavailable
from grigri.store import fencing, postgresql
from grigri.store.feed import ANYTHING, Change, Feed, merged
from grigri.store.sealing import use_key
from grigri.store.session import QueryStats, Session

_PAST_A_LIMIT = "54000"  # PostgreSQL's, such as on the size of a key. Repeating cannot help.
_NOT_PERMITTED, _NOT_IN_ENCODING = "42501", "22P05"
_POOL_SIZE = 16
# With these, every thread of a node can wait for a lock, and its heartbeat still gets through.
_MORE_AT_NEED = 14
_FOR_SQLITE: dict[str, Any] = {"connect_args": {"cached_statements": 512}}
_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
    "busy_timeout=30000",
    # In KiB. Each connection has a cache of its own, which is void after any other's commit.
    "cache_size=-512",
)
_PROMPT = 0.05  # A slower answer says too little about the time.


def sqlite_url(file: Path) -> sa.URL:
    return sa.URL.create("sqlite", database=str(file))


class Database:
    def __init__(
        self,
        url: sa.URL | str,
        clock: Callable[[], float] | None = None,
        *,
        steady: Callable[[], float] | None = None,
        node: str = "",
        key: bytes = b"",
    ) -> None:
        """A URL for PostgreSQL is text in libpq's own form, which may name several hosts.

        Without the `key`, a sealed column can be neither read nor written. A `clock` stands for
        the wall clock, and for the steady one too unless that is given.
        """
        self.feed = Feed()
        self.query_stats = QueryStats()
        self.node = node
        self.fence: int | None = None  # once it is set, every write checks it
        self.failures = 0  # of transactions, for lack of a server or of room
        self.steady = steady or clock or steady_time
        self.clock = clock or time.time
        self._server = None if str(url).startswith("sqlite") else postgresql.Server(str(url), node)
        self.engine = sa.create_engine(
            "postgresql+psycopg://" if self._server else url,
            pool_size=_POOL_SIZE,
            max_overflow=_MORE_AT_NEED,
            pool_use_lifo=True,
            pool_pre_ping=self.is_shared,
            hide_parameters=True,  # they may be secrets, and errors are logged
            **({"creator": self._server.connect} if self._server else _FOR_SQLITE),
        )
        use_key(self.engine.dialect, key)
        # SQLite has one writer. Queueing here is fair and quick; its own busy loop is neither.
        self._writer: AbstractContextManager[object] = nullcontext()
        if not self.is_shared:
            self._writer = threading.Lock()
            sa.event.listen(self.engine, "connect", _configure_sqlite)

    @property
    def is_shared(self) -> bool:
        """Whether other nodes can use it too."""
        return self._server is not None

    def follow_server_clock(self) -> None:
        """Nodes share their jobs' times, so each keeps the server's, whatever its host's does."""
        with self.read() as session:
            asked = self.steady()
            now = session.connection.execute(sa.select(sa.func.clock_timestamp())).scalar_one()
            if self.steady() - asked < _PROMPT:
                offset = now.timestamp() - asked
                self.clock = lambda: self.steady() + offset

    def relay_other_nodes(self) -> None:
        """Put their changes on the feed, for ever."""
        if self._server:
            self._server.relay(self.feed)

    def disconnect(self, node: str) -> None:
        if self._server:
            with self.read() as session:
                postgresql.disconnect(session.connection, node)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._connection() as connection:
            if self.is_shared:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            else:
                connection.exec_driver_sql("BEGIN")
            session = Session(connection, self.clock(), False, self.query_stats, query_cache={})
            try:
                yield session
            finally:  # Its scopes refer back to it, so its rows would wait for the cycle collector.
                session.query_cache = None
                session.before_commit.clear()
            connection.commit()  # A rollback would make psycopg forget what it has prepared.

    @contextmanager
    def write(self) -> Iterator[Session]:
        """All that the block writes is committed, or none of it if the block raises."""
        with self._writer, self._connection() as connection:
            connection.begin()  # SQLAlchemy does not see what is run on the driver's own cursor.
            if not self.is_shared:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            session = Session(connection, self.clock(), True, self.query_stats)
            if self.fence is not None:
                fencing.check_fence(session, self.fence)
            yield session
            session.finish()
            session.flush()
            self._commit(connection, changes := merged(session.changes))
        for change in changes:
            self.feed.publish(change)

    def close(self) -> None:
        self.engine.dispose()

    def _commit(self, connection: sa.Connection, changes: list[Change]) -> None:
        if self._server:
            for change in changes:
                self._server.announce(connection, change)
        try:
            connection.commit()
        except sa.exc.OperationalError as error:
            if error.connection_invalidated:
                self.feed.publish(Change(ANYTHING))  # It may have been made all the same.
            raise

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.OperationalError, sa.exc.IntegrityError) as error:
            if getattr(error.orig, "sqlstate", None) == _PAST_A_LIMIT:
                cause = "a name or a value is too long for the controller's database"
                raise Invalid(cause, cure="shorten it") from error
            if self._server and (refusal := self._server.tls_refusal(error.orig)):
                raise refusal from error
            transient = self.is_shared and postgresql.is_transient(error.orig)
            if isinstance(error, sa.exc.IntegrityError) and not transient:
                raise
            self.failures += isinstance(error, sa.exc.OperationalError)
            cause = str(error.orig).strip().partition("\n")[0]
            raise (Interrupted if transient else Unavailable)(
                f"the controller's database failed: {cause}",
                cure="check its disk space and its server, then try again",
            ) from error
        except (sa.exc.ProgrammingError, sa.exc.DataError) as error:
            state = getattr(error.orig, "sqlstate", None)
            if state == _NOT_PERMITTED:
                cause = str(error.orig).strip().partition("\n")[0]
                cure = "use the role that owns its tables, or grant this one that right"
                raise Unavailable(f"the controller's database says: {cause}", cure=cure) from error
            if state == _NOT_IN_ENCODING:
                cure = "restore a backup into a database whose encoding is UTF8"
                raise Invalid("the controller's database lacks a character", cure=cure) from error
            raise


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `read` and `write` begin their own transactions
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
