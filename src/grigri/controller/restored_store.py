"""Loading a backup into a database, in one transaction that ends with it fit to serve."""

from collections.abc import Iterable

import sqlalchemy as sa

from grigri.domain.access import ADMIN
from grigri.domain.passwords import hash_token
from grigri.operations.restoring import overtake_agents
from grigri.store import migrations, snapshots
from grigri.store.database import Database
from grigri.store.model import ModelTransaction
from grigri.store.records.controller import Controller, Site, User
from grigri.store.records.models import Model
from grigri.store.transaction import Session, Transaction
from grigri.wire.backup_archive import Piece
from grigri.wire.backups import Manifest, Restoration


def load_store(
    database: Database, manifest: Manifest, pieces: Iterable[Piece], order: Restoration
) -> None:
    with migrations.changing_schema(database) as connection:
        given = _storage_numbers(connection)
        snapshots.load(connection, manifest.release.schema, pieces)
        session = Session(connection, database.clock(), writable=True)
        store = Transaction(session)
        store.update_where(Controller, {"name": order.name})
        if order.password:
            store.update_where(User, {"password_hash": hash_token(order.password)}, name=ADMIN)
        for uuid in store.pluck(Model, "uuid"):
            overtake_agents(ModelTransaction(session, uuid), given.get(uuid, 0))
        for finish in session.before_commit:
            finish()


def _storage_numbers(connection: sa.Connection) -> dict[str, int]:
    """The next of each model, in the store that is about to be replaced."""
    if not sa.inspect(connection).has_table("counters"):
        return {}
    rows = connection.execute(sa.text("SELECT model, next FROM counters WHERE name = 'storage'"))
    return {row.model: row.next for row in rows}


def read_sites(database: Database) -> list[Site]:
    with database.read() as session:
        return Transaction(session).find(Site)
