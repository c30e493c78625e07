"""The `restore` subcommand: turns a folder into the data directory of a backup's controller.

Nothing changes until the whole backup has been loaded. From then on each step is safe to repeat,
so a restore that was cut off is finished by running it again.
"""

import logging
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from grigri.clouds.local.moving import move_cloud
from grigri.controller.daemon.restored_store import load_store, read_cloud_bindings, read_replaced
from grigri.controller.data_directory import DataDirectory, Settings, needs_network
from grigri.controller.handlers.backups import backups_folder, save_backup
from grigri.controller.host_addresses import LOOPBACK
from grigri.domain.cloud import CloudSpec
from grigri.domain.controller_config import EVERY_ADDRESS
from grigri.domain.errors import GrigriError, Unavailable, Unsupported
from grigri.durable import write_durably
from grigri.hosting.backup_archive import read_archive
from grigri.hosting.subcommands import NODES_FOLDER, Listening
from grigri.operations.models.restoring import Replaced
from grigri.store import migrations
from grigri.store.database import Database, sqlite_url
from grigri.store.records.controller import CloudBinding, Controller
from grigri.store.sealing import KEY_CURE
from grigri.store.tenancy import check_tenant
from grigri.store.transaction import Transaction
from grigri.wire.backups import ONE_NODE, Manifest, Restored, RestoreParams

# Releases all that a controller holds in these clouds, and names those where it cannot.
Release = Callable[[DataDirectory, list[CloudBinding]], list[str]]

_LOCAL = CloudSpec("local", "local")
_NOTES = "before a restore"
_UNKNOWN_CLOUDS = "any cloud but this host: its store could not be read"


def restore(data_dir: DataDirectory, params: RestoreParams, release: Release) -> Restored:
    before = data_dir.settings if data_dir.is_bootstrapped() else Settings("", LOOPBACK, 0)
    url, draft = params.database or before.database, data_dir.draft_store_file
    old = DataDirectory(Path(params.predecessor)) if params.predecessor else None
    with Path(params.archive).open("rb") as file, ExitStack() as loading:
        manifest, key, pieces = read_archive(file)
        database = loading.enter_context(_new_store(url, draft, key))
        migrations.check_known(manifest.release.schema, "its store")
        if url != before.database:
            check_tenant(database, manifest.uuid, bootstrapping=True)
        if before.uuid == manifest.uuid and _lacks_its_key(data_dir):
            write_durably(data_dir.key_file, key)  # so that the newer store can be backed up
        bindings, warnings = _take_leave(data_dir) if data_dir.is_bootstrapped() else ([], [])
        is_unsaved, replaced = bool(warnings), _replaced(old or data_dir)
        if old and url and url == old.settings.database:
            warnings += _take_leave(old)[1]
        elif url != before.database and migrations.stored_schema(database):
            # It outlived its controller's host.
            save_backup(data_dir, database, manifest.port, _NOTES)
            replaced = read_replaced(database) | replaced
        load_store(database, manifest, pieces, params, replaced)
    known = old.settings if old else before
    if known.uuid == manifest.uuid:  # The backup may be older than its port, or another node's.
        manifest = replace(manifest, port=known.port)
    left: list[str] = []
    if before.uuid not in ("", manifest.uuid):
        left = [_UNKNOWN_CLOUDS] if is_unsaved else release(data_dir, bindings)
        if (data_dir.folder / "cloud").exists():
            data_dir.cloud(_LOCAL).clear()
    if is_unsaved:
        warnings.append(f"the files of its folder are kept in {_keep_files(data_dir)}")
    _delete_sqlite(data_dir.store_file)
    if not url:
        draft.rename(data_dir.store_file)  # Its last connection has closed, so it has no log.
    write_durably(data_dir.key_file, key)
    data_dir.save(replace(before, uuid=manifest.uuid, database=url))
    if old:
        _take_over(old, data_dir)
    return _open_as(data_dir, manifest, warnings + _delete_other_nodes(data_dir), left)


@contextmanager
def _new_store(url: str, draft: Path, key: bytes) -> Iterator[Database]:
    """On SQLite it is a new file, as the old one may be too damaged to open."""
    _delete_sqlite(draft)
    try:
        with closing(Database(url or sqlite_url(draft), key=key)) as database:
            yield database
    except BaseException:
        _delete_sqlite(draft)
        raise


def _lacks_its_key(data_dir: DataDirectory) -> bool:
    """Whether the key is missing or does not open the store. A damaged store tells nothing."""
    try:
        with suppress(OSError, sa.exc.SQLAlchemyError), closing(data_dir.database()) as database:
            read_cloud_bindings(database)
    except GrigriError as error:
        return error.cure == KEY_CURE
    return False


def _replaced(data_dir: DataDirectory) -> dict[str, Replaced]:
    """From the store that is about to be replaced, unless it is lost or damaged."""
    with suppress(GrigriError, OSError, KeyError, sa.exc.SQLAlchemyError):
        if data_dir.is_bootstrapped():
            with closing(data_dir.database()) as database:
                return read_replaced(database)
    return {}


def _take_leave(data_dir: DataDirectory) -> tuple[list[CloudBinding], list[str]]:
    """Back up the store that is about to be replaced, which may be lost or damaged."""
    try:
        with closing(data_dir.database()) as database:
            if not migrations.stored_schema(database):
                return [], []
            save_backup(data_dir, database, data_dir.settings.port, _NOTES)
            return read_cloud_bindings(database), []
    except Unsupported:
        raise
    except OSError as error:
        raise Unavailable(
            f"cannot first back up what it would replace, in {data_dir.folder}: {error.strerror}",
            cure="make room there, or fix that folder",
        ) from error
    except (GrigriError, sa.exc.SQLAlchemyError) as error:
        logging.exception("cannot back up the store before a restore")
        cause = error.cause if isinstance(error, GrigriError) else type(error).__name__
        return [], [f"no backup was kept of what the controller held: {cause}"]


def _keep_files(data_dir: DataDirectory) -> Path:
    """A store that could not be read may yet be fixed by hand."""
    folder = backups_folder(data_dir) / f"unreadable-{time.time_ns()}"
    folder.mkdir(0o700)
    with suppress(FileNotFoundError):
        shutil.copy(data_dir.key_file, folder)
    for file in data_dir.folder.glob(f"{data_dir.store_file.name}*"):
        file.rename(folder / file.name)
    return folder


def _take_over(old: DataDirectory, data_dir: DataDirectory) -> None:
    """Local machines have the old folder's `agents` mounted, and follow it wherever it goes."""
    known = old.settings
    address = (known.host or EVERY_ADDRESS) if known.host_is_fixed else None
    fixed = Listening(address, known.port if known.port_is_fixed else None)
    data_dir.save(data_dir.settings.listening(fixed))
    if old.agent_socket.parent.exists():
        shutil.rmtree(data_dir.agent_socket.parent, ignore_errors=True)
        old.agent_socket.parent.rename(data_dir.agent_socket.parent)
    move_cloud(old.folder / "cloud", data_dir.folder / "cloud")


def _delete_other_nodes(data_dir: DataDirectory) -> list[str]:
    shutil.rmtree(data_dir.folder / NODES_FOLDER, ignore_errors=True)
    sockets = list(data_dir.agent_socket.parent.glob("agent-*.sock"))
    for socket in sockets:
        socket.unlink()
    return [ONE_NODE] if sockets else []


def _open_as(
    data_dir: DataDirectory, manifest: Manifest, warnings: list[str], left: list[str]
) -> Restored:
    """Listen where the backup's agents look, if any of them comes over the network."""
    with closing(data_dir.database()) as database, database.read() as session:
        store = Transaction(session)
        controller = store.one(Controller, manifest.uuid)
        cloud = store.one(CloudBinding, controller.site).spec
        is_sought = any(map(needs_network, store.pluck(CloudBinding, lambda c: c.spec)))
    settings = data_dir.settings
    if is_sought:
        data_dir.save(replace(settings, host=settings.only_host, port=manifest.port))
    elif not (data_dir.is_public or settings.port_is_fixed):
        data_dir.save(replace(settings, port=manifest.port))
    endpoints, ca_cert = data_dir.endpoints(), controller.ca_cert
    return Restored(endpoints, ca_cert, cloud.name, cloud.region, cloud.type, warnings, left)


def _delete_sqlite(file: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{file}{suffix}").unlink(missing_ok=True)
