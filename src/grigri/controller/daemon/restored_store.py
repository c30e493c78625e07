"""Loading a backup into a database, in one transaction that ends with it fit to serve."""

from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from grigri.domain.access import ADMIN
from grigri.domain.passwords import hash_token
from grigri.domain.times import rfc3339
from grigri.hosting.backup_archive import Piece
from grigri.operations.change_history.entries import add_entry
from grigri.operations.dry_run.lines import Line
from grigri.operations.models.restoring import Replaced, start_history
from grigri.operations.snapshots.steps import reconcile_with_backup
from grigri.store import migrations, snapshots
from grigri.store.database import Database
from grigri.store.model import ModelTransaction
from grigri.store.records.controller import CloudBinding, Controller, User
from grigri.store.records.models import Model
from grigri.store.session import Session
from grigri.store.transaction import Transaction
from grigri.wire.backups import Manifest, RestoreParams

_REVISIONS = sa.text("SELECT uuid, revision FROM models")
_COUNTERS = sa.text("SELECT model, name, next FROM counters")
_LEADERS = sa.text(
    "SELECT u.model, u.name, u.machine FROM applications AS a"
    " JOIN units AS u ON u.model = a.model AND u.name = a.leader"
)
_MACHINES = sa.text("SELECT * FROM machines WHERE token IS NOT NULL")
_ELECTIONS = sa.text("SELECT model, subject FROM jobs WHERE kind = 'election'")


def load_store(
    database: Database,
    manifest: Manifest,
    pieces: Iterable[Piece],
    params: RestoreParams,
    replaced: Mapping[str, Replaced],
) -> None:
    with migrations.changing_schema(database) as connection:
        snapshots.load(connection, manifest.release.schema, pieces)
        session = Session(connection, database.clock(), writable=True)
        store = Transaction(session)
        store.update_where(Controller, {"name": params.name})
        if params.password:
            store.update_where(User, {"password_hash": hash_token(params.password)}, name=ADMIN)
        restored = Line(f"restore the backup of {rfc3339(manifest.created)}")
        reconcile_with_backup(store)
        for uuid in store.pluck(Model, lambda m: m.uuid):
            model = ModelTransaction(session, uuid)
            start_history(model, replaced.get(uuid, Replaced()))
            add_entry(model, ADMIN, "restore-backup", [restored])
        for finish in session.before_commit:
            finish()


def read_replaced(database: Database) -> dict[str, Replaced]:
    """By model, from a store that is about to be replaced. Any schema will do."""
    with database.read() as session:
        rows = session.connection.execute
        found = {uuid: Replaced(revision) for uuid, revision in rows(_REVISIONS)}
        for uuid, name, number in rows(_COUNTERS):
            found[uuid].counters[name] = number
        for uuid, leader, machine in rows(_LEADERS):
            found[uuid].leaders[leader] = machine
        for uuid, application in rows(_ELECTIONS):
            found[uuid].elections.add(application)
        for machine in rows(_MACHINES).mappings():
            found[machine["model"]].stopped_by[machine["token"]] = machine.get("stopped_by", "")
    return found


def read_cloud_bindings(database: Database) -> list[CloudBinding]:
    with database.read() as session:
        return Transaction(session).find(CloudBinding)
