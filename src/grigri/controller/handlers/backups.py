"""Writing backups: for a client that asks, and before a store is migrated or replaced."""

import json
import os
import time
from pathlib import Path
from typing import IO

import sqlalchemy as sa

from grigri import VERSION
from grigri.controller.data_directory import DataDirectory
from grigri.controller.engine import Engine
from grigri.domain.errors import NotFound
from grigri.durable import replacing
from grigri.hosting.backup_archive import write_archive
from grigri.hosting.subcommands import API_PORT
from grigri.store import migrations, snapshots
from grigri.store.clear_text import erase_remains
from grigri.store.database import Database
from grigri.store.records.nodes import Node
from grigri.store.sealing import key_of, unseal
from grigri.wire.backups import Manifest, Release, backup_name
from grigri.wire.nodes import FIRST_NODE

_CONTROLLER = sa.text(
    "SELECT uuid, controller.name, spec FROM controller JOIN sites ON sites.name = controller.site"
)


def write_backup(file: IO[bytes], database: Database, key: bytes, port: int, notes: str) -> None:
    """It reads one snapshot, and holds up no writer."""
    with database.read() as session:
        connection = session.connection
        # Not through the records, as the store may be older than they are.
        uuid, name, cloud = connection.execute(_CONTROLLER).one()
        models = connection.execute(sa.text("SELECT owner, name, uuid FROM models")).all()
        manifest = Manifest(
            Release(VERSION, migrations.schema_on(connection) or ""),
            session.now,
            notes,
            uuid,
            name,
            port,
            {f"{owner}/{short}": model for owner, short, model in models},
            json.loads(unseal(cloud, "sites.spec", connection.dialect))["type"],
        )
        write_archive(file, manifest, key, snapshots.dump(connection))


def write_running_backup(file: IO[bytes], engine: Engine, notes: str) -> None:
    with engine.controller() as scope:
        key, first = scope.context.secret_key, scope.get(Node, FIRST_NODE)
    # Further nodes on the same host have ports of their own, and are not restored.
    addresses = (first and first.addresses) or engine.addresses
    port = next((int(address.rpartition(":")[2]) for address in addresses), API_PORT)
    write_backup(file, engine.database, key, port, notes)


def save_backup(data_dir: DataDirectory, database: Database, port: int, notes: str) -> Path:
    """Put a backup in the controller's own folder."""
    path = new_backup_path(backups_folder(data_dir))
    with replacing(path) as file:
        write_backup(file, database, key_of(database.engine.dialect), port, notes)
    return path


def new_backup_path(folder: Path) -> Path:
    return folder / backup_name(time.time()).replace(".tar", f"-{os.urandom(4).hex()}.tar")


def backups_folder(data_dir: DataDirectory) -> Path:
    data_dir.backups.mkdir(0o700, exist_ok=True)
    return data_dir.backups


def migrate_store(data_dir: DataDirectory, database: Database) -> None:
    """Migrate the store of a controller that has been bootstrapped, after backing it up."""
    found = migrations.stored_schema(database)
    if found is None:
        raise NotFound(
            "the controller's database is gone or empty",
            cure="run 'grigri restore-backup FILE', or destroy the controller, its machines and "
            "their data with 'grigri kill-controller'",
        )
    if found != migrations.HEAD:
        notes = f"before migrating from {found} to {migrations.HEAD}"
        save_backup(data_dir, database, data_dir.settings.port, notes)
        migrations.migrate(database)
    else:
        erase_remains(database)  # A migration may have been cut off just before it.
