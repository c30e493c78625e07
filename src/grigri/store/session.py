"""A session: one database transaction, shared by the scopes that work in it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from grigri.store import filters as sql
from grigri.store.batching import sets
from grigri.store.batching.batch import Batch
from grigri.store.batching.writes import Write
from grigri.store.feed import Change
from grigri.store.journal import Journal
from grigri.store.prepared import Prepared, Statement, prepare
from grigri.store.sealing import key_of

Values = Mapping[str, object]
_SMALLEST_SET = 32  # For fewer rows, PostgreSQL may take longer to plan and join than to write.


@dataclass
class QueryStats:
    """What a database has been asked, for tests that guard a cost by counting."""

    statements: int = 0
    rows: int = 0  # read or written


class OverBudget(Exception):
    """A session has done more than it was allowed."""


@dataclass
class Session:
    _connection: sa.Connection
    now: float
    writable: bool
    query_stats: QueryStats = field(default_factory=QueryStats)
    # Given for a snapshot, which cannot change, so that a question is put to it only once.
    query_cache: dict[object, list[Any]] | None = None
    before_commit: list[Callable[[], None]] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    journal: Journal | None = None  # kept for a dry run, and for the change history
    budget: int | None = None  # how many more statements it may run
    batch: Batch | None = None  # if it serves many requests

    @property
    def connection(self) -> sa.Connection:
        """For SQL that the session does not see, and that may so read or write anything."""
        self.flush()
        if self.batch:
            self.batch.cache.forget()
        return self._connection

    def flush(self) -> None:
        """Make the writes that its batch has held back."""
        if self.batch and self.batch.writes:
            for write in self.batch.writes.take():
                self._write(write)

    def finish(self) -> None:
        """Make the writes that its views leave to the last. New views may follow."""
        for step in self.before_commit:
            step()
        self.before_commit.clear()

    @contextmanager
    def tentatively(self, budget: int) -> Iterator[None]:
        """All that the block writes is taken back. It must use only scopes that it has opened."""
        assert self.batch is None, "its cache would keep what is taken back"
        before, steps = (self.journal, self.budget), len(self.before_commit)
        savepoint, self.budget = self.connection.begin_nested(), budget
        try:
            yield
        finally:
            self.journal, self.budget = before
            del self.before_commit[steps:]
            savepoint.rollback()

    def select(self, statement: Statement, values: Values) -> list[Any]:
        """The rows for a statement that is kept, and so need be compiled only once."""
        self.flush()
        return self._select(statement, values)

    def select_by(self, kind: type, names: tuple[str, ...], filters: Values) -> list[Any]:
        """Those columns of the rows that keyword filters choose, which a batch shares."""
        if batch := self.batch:
            if (rows := batch.cache.select(kind, names, filters, self._fetch)) is not None:
                return rows
            if batch.writes.would_change(kind, names):
                self.flush()
        return self._fetch(kind, names, filters)

    def change(
        self, statement: Statement, *rows: Values, written: Sequence[str] | None = None
    ) -> None:
        """Run a kept statement for each set of values. `written` names the columns that it sets."""
        self._spend(len(rows))
        self._catch_up(statement)
        self._change(statement, rows, written)

    def insert(self, kind: type, rows: list[Values]) -> None:
        if not (self.batch and self.batch.defer_insert(kind, rows)):
            self._spend(len(rows))
            self._catch_up(sql.insert(kind))
            self._write(Write(kind, (), rows))

    def run_once(self, statement: Statement, values: Values) -> list[Any]:
        """For a statement that was made just now."""
        self._spend(1)
        self._catch_up(statement)
        result = self._connection.execute(statement, values)
        rows = list(result) if result.returns_rows else []
        self.query_stats.statements += 1
        self.query_stats.rows += len(rows) if result.returns_rows else result.rowcount
        return rows

    def _fetch(self, kind: type, names: tuple[str, ...], filters: Values) -> list[Any]:
        if self.batch and self.batch.writes.would_change(kind, filters):
            self.flush()
        shape, values = sql.bind(filters)
        return self._select(sql.select(kind, names, shape), values)

    def _select(self, statement: Statement, values: Values) -> list[Any]:
        prepared = prepare(statement, self._database, self._key)
        arguments = prepared.arguments(values)
        if self.query_cache is None or list in map(type, arguments):  # An array has no hash.
            return self._rows(prepared, arguments)
        if (rows := self.query_cache.get((prepared, arguments))) is None:
            rows = self.query_cache[prepared, arguments] = self._rows(prepared, arguments)
        return rows.copy()

    def _catch_up(self, statement: Statement) -> None:
        """The statement must see what the batch has written, and the batch what it writes."""
        if self.batch:
            self.flush()
            if not isinstance(statement, sa.Select):
                self.batch.note_write(statement)

    def _write(self, write: Write) -> None:
        kind, changed, rows = write
        if len(rows) >= _SMALLEST_SET and self._database == "postgresql":
            statement = sets.update(kind, changed) if changed else sets.insert(kind)
            if statement is not None:
                self._change(statement, [{sets.ROWS: rows}], None)
                return
        if changed:
            self._change(sql.update_by_key(kind), sql.with_key_parameters(kind, rows), changed)
        else:
            self._change(sql.insert(kind), rows, None)

    def _change(
        self, statement: Statement, rows: Sequence[Values], written: Sequence[str] | None
    ) -> None:
        prepared = prepare(statement, self._database, self._key, written)
        if len(rows) == 1:
            self._execute(self._cursor.execute, prepared, prepared.arguments(rows[0]))
        else:  # PostgreSQL's driver sends them all before it waits for an answer.
            self._execute(self._cursor.executemany, prepared, list(map(prepared.arguments, rows)))
        self.query_stats.rows += self._cursor.rowcount

    def _spend(self, statements: int) -> None:
        if self.budget is not None:
            self.budget -= statements
            if self.budget < 0:
                raise OverBudget

    def _rows(self, prepared: Prepared, arguments: tuple[object, ...]) -> list[Any]:
        self._spend(1)
        rows = self._execute(self._cursor.execute, prepared, arguments, fetch=True)
        self.query_stats.rows += len(rows)
        return prepared.read(rows)

    def _execute(
        self,
        run: Callable[..., object],
        prepared: Prepared,
        arguments: object,
        *,
        fetch: bool = False,
    ) -> list[Any]:
        self.query_stats.statements += 1
        try:
            run(prepared.sql, arguments)
            return self._cursor.fetchall() if fetch else []
        except self._connection.dialect.loaded_dbapi.Error as error:
            base = self._connection.dialect.loaded_dbapi.Error
            raise sa.exc.DBAPIError.instance(prepared.sql, None, error, base) from error

    @cached_property
    def _database(self) -> str:
        return self._connection.dialect.name

    @cached_property
    def _key(self) -> bytes:
        return key_of(self._connection.dialect)

    @cached_property
    def _cursor(self) -> Any:
        return self._connection.connection.cursor()
