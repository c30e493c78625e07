"""Dumping and loading one model's rows, for its snapshots.

The tables are found from their metadata, so a new one is in a snapshot without being named. Values
are copied as they are stored, in the pieces of a backup, and none is unsealed.
"""

import threading
from collections.abc import Collection, Iterable, Iterator
from functools import cache

import sqlalchemy as sa

from grigri.store import snapshots
from grigri.store.records.charms import Blob
from grigri.store.records.models import Model
from grigri.store.sealing import use_key
from grigri.store.tables import columns, metadata, table_info

Piece = tuple[str, bytes]  # a table's name, and some of its rows

_MODELS = table_info(Model).table.name
_alembic_in_use = threading.Lock()  # It keeps its context in module globals.


def dump(connection: sa.Connection, uuid: str) -> Iterator[Piece]:
    """The model's own row first. Any other comes after those that it refers to."""
    for table, owner in _tables().items():
        yield from snapshots.pieces_of(connection, table, owner == uuid)


def load(
    connection: sa.Connection, uuid: str, pieces: Iterable[Piece], *, spared: Collection[type] = ()
) -> None:
    """Replace the rows of a model that exists, but for its records of the `spared` kinds."""
    left_alone = {table_info(kind).table.name for kind in spared}
    tables = {table.name: table for table in _tables() if table.name not in left_alone}
    for table in reversed(tables.values()):
        if table.name != _MODELS:
            connection.execute(table.delete().where(table.c.model == uuid))
    for name, piece in pieces:
        if name == _MODELS:
            (row,) = snapshots.rows_of(piece)
            connection.execute(tables[name].update().where(tables[name].c.uuid == uuid), row)
        elif name in tables:
            connection.execute(tables[name].insert(), snapshots.rows_of(piece))


def upgraded(uuid: str, schema: str, pieces: Iterable[Piece], key: bytes) -> list[Piece]:
    """Pieces of an earlier format in today's, by the store's own migrations."""
    engine = sa.create_engine("sqlite://", poolclass=sa.StaticPool, hide_parameters=True)
    use_key(engine.dialect, key)
    try:
        with _alembic_in_use, engine.begin() as connection:
            snapshots.load(connection, schema, pieces)
            return list(dump(connection, uuid))
    finally:
        engine.dispose()


def blobs_of(connection: sa.Connection, uuid: str) -> set[str]:
    """The digests of the files that the model refers to."""
    queries = (
        sa.select(key.parent).where(table.c.model == uuid)
        for table in metadata.tables.values()
        for key in table.foreign_keys
        if key.column is columns(Blob).digest and "model" in table.c
    )
    return {digest for query in queries for digest in connection.scalars(query) if digest}


@cache
def _tables() -> dict[sa.Table, sa.Column[str]]:
    """With plain column types, each with the column that names its model."""
    plain = sa.MetaData()
    for table in metadata.sorted_tables:
        for column in table.to_metadata(plain).c:
            if isinstance(column.type, sa.TypeDecorator):
                column.type = column.type.impl_instance
    models = plain.tables[_MODELS]
    return {models: models.c.uuid} | {
        table: table.c.model
        for table in plain.sorted_tables
        if "model" in table.c and table.c.model.references(models.c.uuid)
    }
