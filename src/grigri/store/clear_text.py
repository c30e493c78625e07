"""Sealing what an earlier release stored in clear, and leaving no copy in the database's files."""

import logging
import sqlite3
from contextlib import closing
from typing import Any

import sqlalchemy as sa

from grigri.store.database import Database
from grigri.store.sealing import EMPTY, SEALED_COLUMNS, is_sealed, seal
from grigri.store.tables import metadata

_log = logging.getLogger(__name__)


def seal_all(connection: sa.Connection) -> None:
    """The connection is one of `migrations.changing_schema`, and has today's tables."""
    for name, columns in SEALED_COLUMNS.items():
        changed = [column for column in columns if _seal_column(connection, name, column)]
        if changed and connection.dialect.name == "sqlite":
            connection.exec_driver_sql("PRAGMA user_version = 1")  # for `erase_remains`
        elif changed:
            _rewrite(connection, metadata.tables[name], changed)


def erase_remains(database: Database) -> None:
    """SQLite keeps old values in its free space until a VACUUM, which no transaction can hold."""
    if database.is_shared:
        return
    try:
        with closing(sqlite3.connect(database.engine.url.database or "")) as connection:
            if connection.execute("PRAGMA user_version").fetchone()[0]:
                connection.execute("VACUUM")
                is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                if not is_busy:
                    connection.execute("PRAGMA user_version = 0")
    except sqlite3.OperationalError as error:
        _log.warning("cannot erase the database's free pages until the next start: %s", error)


def _seal_column(connection: sa.Connection, name: str, column: str) -> bool:
    """Whether any value was in clear. It holds one at a time, as a bag may be large."""
    keys = [each.name for each in metadata.tables[name].primary_key]
    table = sa.table(name, *map(sa.column, (*keys, column)))
    where = [table.c[key] == sa.bindparam(f"where_{key}") for key in keys]
    read, write = sa.select(table.c[column]).where(*where), table.update().where(*where)
    changed = False
    for row in connection.execute(sa.select(*(table.c[key] for key in keys))).all():
        values: dict[str, Any] = {f"where_{k}": v for k, v in zip(keys, row, strict=True)}
        value = connection.execute(read, values).scalar_one()
        if value is not None and value != EMPTY and not is_sealed(value):
            is_text = isinstance(value, str)
            text = seal(
                value.encode() if is_text else value, f"{name}.{column}", connection.dialect
            )
            connection.execute(write, values | {column: text if is_text else text.encode()})
            changed = True
    return changed


def _rewrite(connection: sa.Connection, table: sa.Table, columns: list[str]) -> None:
    """PostgreSQL copies only the live rows to a new file, and drops the columns' statistics."""
    changes = (
        f"ALTER {name} TYPE {table.c[name].type.compile(connection.dialect)} USING {name} || ''"
        for name in columns
    )
    connection.exec_driver_sql(f"ALTER TABLE {table.name} {', '.join(changes)}")
