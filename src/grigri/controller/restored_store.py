"""Loading a backup into a database, in one transaction that ends with it fit to serve."""

from collections.abc import Iterable, Mapping

from grigri.domain.access import ADMIN
from grigri.domain.passwords import hash_token
from grigri.operations.restoring import overtake_agents
from grigri.store import migrations, snapshots
from grigri.store.database import Database
from grigri.store.model import ModelTransaction
from grigri.store.records.controller import Controller, Site, User
from grigri.store.records.models import Counter, Model
from grigri.store.transaction import Session, Transaction
from grigri.wire.backup_archive import Piece
from grigri.wire.backups import Manifest, Restoration


def load_store(
    database: Database,
    manifest: Manifest,
    pieces: Iterable[Piece],
    order: Restoration,
    storage_numbers: Mapping[str, int] | None = None,
) -> None:
    with migrations.changing_schema(database) as connection:
        given = storage_numbers or {}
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


def read_storage_numbers(database: Database) -> dict[str, int]:
    """The next of each model."""
    with database.read() as session:
        uuids = Transaction(session).pluck(Model, "uuid")
        found = {uuid: ModelTransaction(session, uuid).get(Counter, "storage") for uuid in uuids}
    return {uuid: counter.next for uuid, counter in found.items() if counter}


def read_sites(database: Database) -> list[Site]:
    with database.read() as session:
        return Transaction(session).find(Site)
