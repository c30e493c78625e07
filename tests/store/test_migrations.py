import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from grigri.domain.errors import Unsupported
from grigri.store.database import Database
from grigri.store.migrations import HEAD, alembic_config, migrate
from grigri.store.tables import metadata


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


def test_a_newer_database_is_refused_untouched(database):
    migrate(database)
    with database.write() as session:
        session.connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Unsupported, match="install a newer grigri"):
        migrate(database)
    with database.read() as session:
        assert MigrationContext.configure(session.connection).get_current_revision() == "9999"
