"""Upgrading a controller to this client's release. Every check is made before it is stopped."""

import os
from collections.abc import Callable
from contextlib import suppress

import grigri
from grigri.client import hosted
from grigri.client.api import Client
from grigri.client.cache import cache_folder
from grigri.client.config.files import ClientFiles
from grigri.client.systemd_service import SystemdService
from grigri.domain.errors import GrigriError, Unsupported
from grigri.installer import maintenance
from grigri.installer.backups import add_backup
from grigri.installer.bootstrap import bootstrap_lock
from grigri.installer.node_hosts import await_service, hosts_of
from grigri.installer.nodes import node_hosts
from grigri.wire.backups import Release, ShowRelease
from grigri.wire.releases import numbers

Notify = Callable[[str], None]


def own_release() -> Release:
    """The store is the controller's to import, but its migrations' names say enough."""
    migrations = os.listdir(os.path.join(grigri.__path__[0], "store/migrations/versions"))
    return Release(grigri.VERSION, max(name[:4] for name in migrations if name[:4].isdecimal()))


def check_upgrade(files: ClientFiles, name: str) -> Release | None:
    """What it runs. None for one that is stopped on this host, as asking would upgrade it."""
    if not files.is_hosted(name):
        hosts_of(files, name)
    elif not hosted.pid(files.hosted_folder(name)):
        return None
    with Client(files, name) as client:
        running = client.call(ShowRelease())
    if running.schema > own_release().schema or numbers(running.version) > numbers(grigri.VERSION):
        raise Unsupported(
            f"it runs {running}, which is newer than this client's {own_release()}",
            cure="install a newer grigri",
        )
    return running


def upgrade(files: ClientFiles, name: str, progress: Notify, note: Notify) -> None:
    """Returns once the controller serves again, unless a user has stopped it."""
    with suppress(OSError):  # An earlier release let every user read the charms that it built.
        (cache_folder() / "archives").chmod(0o700)
    with bootstrap_lock(files):
        if files.is_hosted(name):
            _upgrade_here(files, name, progress, note)
            return
        progress("Taking a backup")
        note(f"Backed up to {_back_up(files, name)}")
        try:
            maintenance.upgrade(node_hosts(files, name), files.controller(name)["type"], progress)
        except GrigriError:
            with suppress(GrigriError):  # for the old software, which is starting again
                await_service(files, name, progress)
            raise
        await_service(files, name, progress)


def _upgrade_here(files: ClientFiles, name: str, progress: Notify, note: Notify) -> None:
    folder = files.hosted_folder(name)
    if (service := SystemdService(folder)).is_enabled:
        service.enable()  # This client may be installed in another place than the last.
    if hosted.is_stopped(folder):
        progress("Migrating the store")
        hosted.run_subcommand("migrate", folder, b"", progress)  # which backs an older one up
        note(f"It stays stopped until 'grigri start-controller {name}'")
        return
    progress("Taking a backup")
    note(f"Backed up to {_back_up(files, name)}")
    progress("Restarting the controller")
    hosted.stop(folder)
    hosted.start(folder)


def _back_up(files: ClientFiles, name: str) -> str:
    folder = files.backups_folder(name)
    os.makedirs(folder, 0o700, exist_ok=True)
    with Client(files, name) as client:
        return str(add_backup(client, folder, "before an upgrade")[0])
