"""Ownership of a PostgreSQL database. It holds one controller, and outlasts that one's folder."""

import sqlalchemy as sa

from grigri.domain.errors import Conflict, Denied, NotFound, Unsupported, quoted
from grigri.store.database import Database
from grigri.store.records.controller import Controller
from grigri.store.tables import columns, metadata, table_info

_FITNESS = sa.text(
    "SELECT current_setting('server_encoding'), current_user, current_schema(),"
    " has_schema_privilege(current_schema(), 'CREATE')"
)


def check_tenant(database: Database, uuid: str, *, bootstrapping: bool = False) -> None:
    """Before anything is written: it must be this controller's, or be free for a new one."""
    if not database.is_shared:
        return
    with database.read() as session:
        if bootstrapping:
            _check_fit(session.connection)
        tables, own = set(sa.inspect(session.connection).get_table_names()), columns(Controller)
        is_store = table_info(Controller).table.name in tables
        query = sa.select(own.uuid, own.name)
        tenant = session.connection.execute(query).first() if is_store else None
    cure = "give each controller an empty database of its own"
    if tenant and tenant.uuid != uuid:
        raise Conflict(f"the database holds another controller, {quoted(tenant.name)}", cure=cure)
    if tables and not is_store:
        raise Conflict(f"the database has other tables, such as {quoted(min(tables))}", cure=cure)
    if not (tenant or bootstrapping):
        raise NotFound("the database holds no controller", cure="run 'grigri restore-backup'")


def _check_fit(connection: sa.Connection) -> None:
    encoding, role, schema, may_create = connection.execute(_FITNESS).one()
    if encoding != "UTF8":
        raise Unsupported(
            f"the database's encoding is {encoding}, and the controller needs UTF8",
            cure="make one with 'createdb --encoding UTF8 --template template0 NAME'",
        )
    if not may_create:
        raise Denied(
            f"the role {quoted(role)} may not create tables in the database",
            cure=f"have its owner run 'GRANT ALL ON SCHEMA {schema or 'public'} TO {quoted(role)}'",
        )


def drop_tables(database: Database) -> None:
    """Drop a destroyed controller's tables, with its keys and credentials."""
    if database.is_shared:
        with database.write() as session:
            metadata.drop_all(session.connection)
            session.connection.exec_driver_sql("DROP TABLE alembic_version")
