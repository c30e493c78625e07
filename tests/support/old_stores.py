"""A store as an earlier release would have left it."""

import sqlalchemy as sa

from grigri.store import migrations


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
                for row in rows[table.name]:
                    connection.execute(table.insert(), {c.name: row[c.name] for c in table.c})


def _tables(connection):
    found = sa.MetaData()
    found.reflect(connection)
    return found
