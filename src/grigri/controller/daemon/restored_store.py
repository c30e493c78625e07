"""Loading a backup into a database, in one transaction that ends with it fit to serve."""

from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from grigri.domain.access import ADMIN
from grigri.domain.passwords import hash_token
from grigri.hosting.backup_archive import Piece
from grigri.operations.models.restoring import advance_past_agents
from grigri.store import migrations, snapshots
from grigri.store.database import Database
from grigri.store.model import ModelTransaction
from grigri.store.records.controller import CloudBinding, Controller, User
from grigri.store.records.models import Model
from grigri.store.session import Session
from grigri.store.transaction import Transaction
from grigri.wire.backups import Manifest, RestoreParams

_COUNTERS = sa.text("SELECT model, name, next FROM counters")


def load_store(
    database: Database,
    manifest: Manifest,
    pieces: Iterable[Piece],
    params: RestoreParams,
    counters: Mapping[str, Mapping[str, int]],
) -> None:
    with migrations.changing_schema(database) as connection:
        snapshots.load(connection, manifest.release.schema, pieces)
        session = Session(connection, database.clock(), writable=True)
        store = Transaction(session)
        store.update_where(Controller, {"name": params.name})
        if params.password:
            store.update_where(User, {"password_hash": hash_token(params.password)}, name=ADMIN)
        for uuid in store.pluck(Model, lambda m: m.uuid):
            advance_past_agents(ModelTransaction(session, uuid), counters.get(uuid, {}))
        for finish in session.before_commit:
            finish()


def read_counters(database: Database) -> dict[str, dict[str, int]]:
    """By model, those of storage and containers, which outlast a restore. Any schema will do."""
    found: dict[str, dict[str, int]] = {}
    with database.read() as session:
        for uuid, name, number in session.connection.execute(_COUNTERS):
            if name == "storage" or name.startswith("machine-"):
                found.setdefault(uuid, {})[name] = number
    return found


def read_cloud_bindings(database: Database) -> list[CloudBinding]:
    with database.read() as session:
        return Transaction(session).find(CloudBinding)
