"""Disk space: how much the database takes, and how much it has left."""

import shutil
from pathlib import Path

import sqlalchemy as sa

from grigri.domain.errors import Unavailable
from grigri.store.database import Database

# What an upload must leave free, so that it is never what stops small changes.
RESERVE_BYTES = 8 * 2**20


def database_bytes(database: Database) -> int:
    query = (
        "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
        if _file_of(database)
        else "SELECT pg_database_size(current_database())"
    )
    with database.read() as session:
        return int(session.connection.execute(sa.text(query)).scalar_one())


def free_bytes(database: Database) -> int | None:
    """None for PostgreSQL, whose disk cannot be seen from here."""
    file = _file_of(database)
    return shutil.disk_usage(Path(file).absolute().parent).free if file else None


def require_room(database: Database, size: int) -> None:
    free, needed = free_bytes(database), size + RESERVE_BYTES
    if free is not None and free < needed:
        raise Unavailable(
            f"the controller's disk is full: it has {free >> 20} MiB free, "
            f"and this needs {-(-needed >> 20)} MiB",
            cure="free some space on it, then try again",
        )


def _file_of(database: Database) -> str | None:
    return database.engine.url.database if database.engine.name == "sqlite" else None
