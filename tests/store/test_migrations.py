import hashlib
import subprocess
import sys

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from grigri.domain.errors import Unsupported
from grigri.store import snapshots
from grigri.store.database import Database
from grigri.store.migrations import (
    HEAD,
    VERSION_TABLE,
    alembic_config,
    changing_schema,
    create,
    migrate,
)
from grigri.store.records.charms import Blob
from grigri.store.tables import metadata
from grigri.store.transaction import Transaction


@pytest.fixture
def database(database_url):
    database = Database(database_url)
    yield database
    database.close()


def test_the_migrations_lead_to_the_schema_of_the_records(database):
    with database.write() as session:
        config = alembic_config(session.connection)
        command.upgrade(config, "head")
        assert compare_metadata(MigrationContext.configure(session.connection), metadata) == []
        assert ScriptDirectory.from_config(config).get_current_head() == HEAD


def test_a_new_database_is_one_that_alembic_knows_as_current(database):
    migrate(database)
    migrate(database)
    with database.read() as session:
        assert MigrationContext.configure(session.connection).get_current_revision() == HEAD


@pytest.mark.parametrize("by_migrations", [False, True])
def test_a_database_has_its_partial_indexes(database, by_migrations):
    """Alembic neither generates nor compares their conditions."""
    if by_migrations:
        with database.write() as session:
            command.upgrade(alembic_config(session.connection), "head")
    migrate(database)
    declared = [index for table in metadata.sorted_tables for index in table.indexes]
    with database.read() as session:
        made = sa.inspect(session.connection).get_multi_indexes().values()
        where = f"{session.connection.dialect.name}_where"
    partial = {
        index["name"]
        for each in made
        for index in each
        if where in index.get("dialect_options", ())
    }
    assert partial == {index.name for index in declared if "where" in index.info} != set()


def test_the_schema_is_declared_without_loading_postgresqls_dialect():
    script = "import sys, grigri.store.migrations; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "sqlalchemy.dialects.postgresql" not in imported


def test_a_newer_database_is_refused_untouched(database):
    migrate(database)
    with database.write() as session:
        session.connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Unsupported, match="install a newer grigri"):
        migrate(database)
    with database.read() as session:
        assert MigrationContext.configure(session.connection).get_current_revision() == "9999"


@pytest.mark.slow
def test_files_that_were_uploaded_earlier_get_their_fingerprints(database):
    with changing_schema(database) as connection:
        create(connection, "0002")
        blob = "INSERT INTO blobs (digest, size, uploaded, complete) VALUES ('d', 4, 0, TRUE)"
        connection.execute(sa.text(blob))
        chunk = sa.text("INSERT INTO blob_chunks (digest, number, data) VALUES ('d', :n, :data)")
        connection.execute(chunk, [{"n": 1, "data": b"cd"}, {"n": 0, "data": b"ab"}])
    migrate(database)
    with database.read() as session:
        found = Transaction(session).one(Blob, "d")
    assert found.fingerprint == hashlib.sha384(b"abcd").hexdigest()


@pytest.mark.slow
def test_a_restore_replaces_every_table_that_any_schema_had(database):
    with changing_schema(database) as connection:
        config, seen = alembic_config(connection), sa.MetaData()
        for script in reversed(list(ScriptDirectory.from_config(config).walk_revisions())):
            command.upgrade(config, script.revision)
            for name in set(sa.inspect(connection).get_table_names()) - set(seen.tables):
                sa.Table(name, seen, sa.Column("id", sa.Integer))
        seen.create_all(connection)  # Stand-ins for those that a later migration has dropped.
        snapshots.load(connection, HEAD, [])
        assert set(sa.inspect(connection).get_table_names()) == {*metadata.tables, VERSION_TABLE}
