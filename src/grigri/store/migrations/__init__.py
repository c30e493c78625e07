"""Bringing a database to the schema that this code expects.

An empty database gets today's tables directly, which spares a first start Alembic's import; a
test holds that equal to running every migration. To change the schema, edit the records, run
`make migration NAME=what_it_does`, read the file that it writes, and raise `HEAD`.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

import grigri.store.records  # noqa: F401
from grigri.domain.errors import Conflict, Unavailable, Unsupported, quoted
from grigri.store.clear_text import erase_remains, seal_all
from grigri.store.database import Database
from grigri.store.disk_space import require_room
from grigri.store.tables import metadata

if TYPE_CHECKING:
    from alembic.config import Config

HEAD = "0027"
VERSION_TABLE = "alembic_version"

_version = sa.Table(
    VERSION_TABLE, sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)
_SCHEMA_LOCK = 0x67726967  # any number that all nodes agree on


def migrate(database: Database) -> None:
    """Create or upgrade the schema, in one transaction. A newer one is refused untouched."""
    if stored_schema(database) == HEAD:
        return
    with changing_schema(database) as connection:
        if found := schema_on(connection):
            upgrade(connection, found)
        else:
            create(connection, HEAD)


def stored_schema(database: Database) -> str | None:
    """None if the database has no store. Nothing is written, and a newer store is refused."""
    url = database.engine.url
    if url.get_backend_name() == "sqlite":
        try:
            found = _schema_in_file(Path(url.database or ""))
        except Unavailable:
            require_room(database, 0)  # A full disk looks like damage, and needs no restore.
            raise
    else:
        with database.read() as session:
            found = schema_on(session.connection)
    check_known(found or HEAD, "the database")
    return found


def _schema_in_file(file: Path) -> str | None:
    # A connection that may write folds the log into the file as it closes.
    if not file.exists():
        return None
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as reader:
            if reader.execute(f"PRAGMA table_info({VERSION_TABLE})").fetchone() is None:
                return None
            return str(reader.execute(f"SELECT version_num FROM {VERSION_TABLE}").fetchone()[0])
    except sqlite3.Error as error:
        raise Unavailable(
            f"cannot read {file}: {error}", cure="fix that, or run 'grigri restore-backup FILE'"
        ) from None


def schema_on(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.execute(sa.select(_version)).scalar()


def check_known(schema: str, what: str) -> None:
    if not (len(schema) == len(HEAD) and schema.isdecimal() and "0001" <= schema <= HEAD):
        raise Unsupported(
            f"{what} has format {quoted(schema)}, and this grigri knows only up to {HEAD}",
            cure="install a newer grigri",
        )


@contextmanager
def changing_schema(database: Database) -> Iterator[sa.Connection]:
    """One transaction, of one node at a time, in which tables may be made anew."""
    with database.write() as session:
        connection = session.connection
        if connection.dialect.name != "sqlite":
            connection.exec_driver_sql("SET LOCAL statement_timeout = 0")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})")
            yield connection
            return
        # SQLite alters a table by copying and dropping it, which would take with it all that
        # refers to it. Its keys can be switched off only between transactions.
        connection.detach()
        for statement in ("ROLLBACK", "PRAGMA foreign_keys=OFF", "BEGIN IMMEDIATE"):
            connection.exec_driver_sql(statement)
        yield connection
        if broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise Conflict(f"a row of {broken[0]} would refer to a missing row of {broken[2]}")
    erase_remains(database)


def create(connection: sa.Connection, schema: str) -> None:
    """Give an empty database the tables of that revision."""
    if schema == HEAD:
        # `create_all` makes indexes in a random order, by which SQLite chooses among equal plans.
        for table in metadata.sorted_tables:
            connection.execute(sa.schema.CreateTable(table))
            for index in sorted(table.indexes, key=lambda each: str(each.name)):
                index.dialect_options[connection.dialect.name]["where"] = index.info.get("where")
                index.create(connection)
        _version.create(connection)
        connection.execute(_version.insert().values(version_num=HEAD))
    else:
        _run_migrations(connection, schema)


def upgrade(connection: sa.Connection, found: str) -> None:
    check_known(found, "the database")
    if found != HEAD:
        _run_migrations(connection, HEAD)
        seal_all(connection)


def _run_migrations(connection: sa.Connection, last: str) -> None:
    from alembic import command

    command.upgrade(alembic_config(connection), last)


def alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config
