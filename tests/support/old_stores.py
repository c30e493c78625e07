"""A store as an earlier release would have left it."""

import sqlalchemy as sa

from grigri.store import migrations
from grigri.store.sealing import SEALED_COLUMNS, unseal


def downgrade(database, schema):
    """Move the rows into the tables that the migrations up to `schema` make, as far as they fit."""
    with migrations.changing_schema(database) as connection:
        current = _tables(connection)
        rows = {
            name: connection.execute(table.select()).mappings().all()
            for name, table in current.tables.items()
            if name != migrations.VERSION_TABLE
        }
        current.drop_all(connection)
        migrations.create(connection, schema)
        for table in _tables(connection).sorted_tables:
            if table.name in rows:
                connection.execute(table.delete())
                # A subordinate refers to its principal.
                for row in sorted(rows[table.name], key=lambda row: bool(row.get("principal"))):
                    values = {c.name: _in_clear(c, row[c.name], connection) for c in table.c}
                    connection.execute(table.insert(), values)


def _in_clear(column, value, connection):
    if column.name not in SEALED_COLUMNS.get(column.table.name, ()):
        return value
    plain = unseal(value, f"{column.table.name}.{column.name}", connection.dialect)
    return plain if isinstance(value, bytes) else plain.decode()


def _tables(connection):
    found = sa.MetaData()
    found.reflect(connection)
    return found
