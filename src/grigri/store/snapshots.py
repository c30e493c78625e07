"""Dumping and loading every table for a backup, on either database and at any schema.

A piece is MessagePack: `[column names, rows]`. The tables are reflected from the database, so
nothing here depends on the records, and a new table is in a backup without being named.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import sqlalchemy as sa

from grigri.domain.errors import Invalid, quoted
from grigri.store import migrations
from grigri.store.tables import metadata

# These describe running processes, and would be false of a restored controller.
LEFT_OUT = frozenset({"nodes", "presences", "leases", "answers"})
# Migrations drop these, so only an older store or backup has them.
_DROPPED = frozenset({"secret_marks"})
_PIECE_BYTES = 2 * 1024 * 1024


def dump(connection: sa.Connection) -> Iterator[tuple[str, bytes]]:
    """A row comes after those that it refers to."""
    for table in _reflect(connection).sorted_tables:
        if table.name not in (*LEFT_OUT, migrations.VERSION_TABLE):
            yield from pieces_of(connection, table)


def pieces_of(
    connection: sa.Connection, table: sa.Table, *where: sa.ColumnElement[bool]
) -> Iterator[tuple[str, bytes]]:
    names = [str(column.name) for column in table.c]
    for rows in _batches(connection, table, where):
        yield str(table.name), msgspec.msgpack.encode((names, rows))


def rows_of(piece: bytes) -> list[dict[str, Any]]:
    names, rows = msgspec.msgpack.decode(piece, type=tuple[list[str], list[list[Any]]])
    return [dict(zip(names, row, strict=True)) for row in rows]


def load(connection: sa.Connection, schema: str, pieces: Iterable[tuple[str, bytes]]) -> None:
    """Replace the store with pieces dumped at `schema`, and bring that up to date.

    The connection is one of `migrations.changing_schema`.
    """
    migrations.check_known(schema, "its store")
    if migrations.schema_on(connection):
        _reflect(connection).drop_all(connection, checkfirst=False)
    others = {*sa.inspect(connection).get_table_names(), migrations.VERSION_TABLE}
    migrations.create(connection, schema)
    tables = {t.name: t for t in _reflect(connection).sorted_tables if t.name not in others}
    for table in reversed(tables.values()):
        connection.execute(table.delete())  # A migration may have put rows in it.
    for name, piece in pieces:
        try:
            connection.execute(tables[name].insert(), rows_of(piece))
        except sa.exc.OperationalError:
            raise
        except (sa.exc.StatementError, KeyError, ValueError, RecursionError):
            raise Invalid(f"its table {quoted(name)} does not fit store format {schema}") from None
    migrations.upgrade(connection, schema)


def _reflect(connection: sa.Connection) -> sa.MetaData:
    """Without strangers' tables."""
    own = {*metadata.tables, *_DROPPED, migrations.VERSION_TABLE}
    found = sa.MetaData()
    found.reflect(connection, only=lambda name, _: name in own)
    return found


def _batches(
    connection: sa.Connection, table: sa.Table, where: Iterable[sa.ColumnElement[bool]]
) -> Iterator[list[tuple[Any, ...]]]:
    # Within a table, what a row refers to itself refers to a shorter name, or to none.
    depth = [
        sa.func.coalesce(sa.func.length(sa.cast(key.parent, sa.Text)), 0)
        for key in table.foreign_keys
        if key.column.table is table and key.column is not key.parent
    ]
    is_bulky = any(isinstance(column.type, sa.LargeBinary) for column in table.c)
    query = table.select().where(*where).order_by(*depth)
    query = query.execution_options(yield_per=4 if is_bulky else 100)
    rows: list[tuple[Any, ...]] = []
    size = 0
    with connection.execute(query) as result:
        for row in result:
            rows.append(tuple(row))
            size += sum(len(value) + 8 if isinstance(value, str | bytes) else 8 for value in row)
            if size >= _PIECE_BYTES:
                yield rows
                rows, size = [], 0
    if rows:
        yield rows
