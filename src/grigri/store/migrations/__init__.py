"""Bringing a database to the schema that this code expects.

An empty database gets today's tables directly, which spares a first start Alembic's import; a
test holds that equal to running every migration. To change the schema, edit the records, run
`make migration NAME=what_it_does`, read the file that it writes, and raise `HEAD`.
"""

from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

import grigri.store.records  # noqa: F401
from grigri.domain.errors import Unsupported
from grigri.store.database import Database
from grigri.store.tables import metadata

if TYPE_CHECKING:
    from alembic.config import Config

HEAD = "0001"

_version = sa.Table(
    "alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)


def migrate(database: Database) -> None:
    """Create or upgrade the schema, in one transaction."""
    with database.write() as session:
        connection = session.connection
        if not sa.inspect(connection).has_table(_version.name):
            metadata.create_all(connection, checkfirst=False)
            _version.create(connection)
            connection.execute(_version.insert().values(version_num=HEAD))
            return
        found = connection.execute(sa.select(_version)).scalar_one()
        if found > HEAD:
            raise Unsupported(
                f"the database has format {found}, and this grigri knows only up to {HEAD}",
                cure="install a newer grigri",
            )
        if found < HEAD:
            from alembic import command

            command.upgrade(alembic_config(connection), HEAD)


def alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config
