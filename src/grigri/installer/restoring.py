"""Restoring a backup, on the client's side: picks the controller, loads it, and registers it.

Two controllers must never own the same machines. So if a backup is restored under another name, the
old controller is stopped first, and decommissioned so that nothing runs it or clears its clouds.
"""

import glob
import json
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from typing import TypeVar

from grigri import JUJU_VERSION
from grigri.client import hosted
from grigri.client.api import Client
from grigri.client.config.files import ClientFiles
from grigri.client.config.targets import controller_from_environment
from grigri.client.models import find_models
from grigri.client.systemd_service import SystemdService
from grigri.domain.errors import Conflict, GrigriError, quoted
from grigri.hosting.backup_archive import read_archive
from grigri.installer import installation, maintenance
from grigri.installer.bootstrap import bootstrap_lock
from grigri.installer.node_hosts import await_service, forget_hosts, hosts_of, known_hosts
from grigri.installer.over_ssh import SshRoot
from grigri.installer.undone import Contents, backed_up, running, undone
from grigri.wire.backups import ONE_NODE, Manifest, Restored, RestoreParams
from grigri.wire.codec import decode, encode

T = TypeVar("T")

_ADMIN = "admin"
_OWN_MODEL = "admin/controller"


class Restore:
    def __init__(
        self, files: ClientFiles, archive: str, manifest: Manifest, name: str | None, database: str
    ) -> None:
        self._files, self._manifest, self._database = files, manifest, database
        self._archive = os.path.abspath(archive)
        same = names_of(files, manifest.uuid)
        chosen = name or controller_from_environment() or files.current_controller()
        self.name = chosen or next(iter(same), manifest.name)
        self._folder = files.hosted_folder(self.name)
        self._is_remote = self.name in files.controllers() and not files.is_hosted(self.name)
        self._others = [each for each in same if each != self.name]
        self._is_same = self.name in same
        self._account = next(filter(None, map(files.account, same)), {})
        self._current_model = next(filter(None, map(files.current_model, same)), None)
        # A backup has only the hashes of passwords. On this host the owner's socket needs none.
        self._new_password = secrets.token_hex(16) if self._is_remote and not self._account else ""

    def losses(self) -> dict[str, str]:
        """What it would do to each controller that exists, by name."""
        effects = dict.fromkeys(
            self._others, "is stopped for good, and its machines are taken over"
        )
        if self._is_same:
            effects[self.name] = "is rolled back"
        elif self._is_remote or self._files.is_hosted(self.name):
            effects[self.name] = "is overwritten, and its machines are released with their storage"
        losses = {name: effect + self._lost_models(name) for name, effect in effects.items()}
        if self._database:  # It may hold the store of a controller that this client does not know.
            losses.setdefault(self.name, "replaces any later state of it that the database holds")
        return losses

    def undone_changes(self) -> list[str]:
        """In the models that it keeps, as far as the backup's controller can be asked."""
        names = [self.name] if self._is_same else self._others
        if not names:
            return []
        now: dict[str, Contents] = {}
        for name in names:
            now = self._ask(name, self._kept_contents) or now
        if not now:
            return ["An application that was refreshed since then goes back to its earlier charm"]
        with open(self._archive, "rb") as file:
            then = backed_up(read_archive(file)[2])
        return [
            f"In model {name}, {change}"
            for name, uuid in sorted(self._manifest.models.items())
            for change in (undone(now[uuid], then.get(uuid, Contents())) if uuid in now else ())
        ]

    def _kept_contents(self, client: Client) -> dict[str, Contents]:
        kept = set(_model_uuids(client).values()) & set(self._manifest.models.values())
        return {uuid: running(client, uuid) for uuid in kept}

    def _lost_models(self, controller: str) -> str:
        known = self._ask(controller, _model_uuids) or {
            name: entry.get("uuid", "") for name, entry in self._files.models(controller).items()
        }
        kept = self._manifest.models.values()
        lost = sorted(name for name in known if name != _OWN_MODEL and known[name] not in kept)
        return f"; it loses the models {', '.join(lost)}" if lost else ""

    def _ask(self, controller: str, question: Callable[[Client], T]) -> T | None:
        """None if it does not answer. One that is stopped on this host is not started for this."""
        files = self._files
        if not files.is_hosted(controller) or hosted.pid(files.hosted_folder(controller)):
            with suppress(GrigriError), Client(files, controller) as client:
                return question(client)
        return None

    def run(self, progress: Callable[[str], None]) -> Restored:
        """Returns once the restored controller serves, unless a user has stopped it."""
        files = self._files
        old = next((files.hosted_folder(n) for n in self._others if files.is_hosted(n)), "")
        with bootstrap_lock(files):
            with _serving_again_on_failure(old), hosted.stopped(old) if old else nullcontext():
                restored = self._remotely(old, progress) if self._is_remote else self._here(old)
                if old:
                    self._take_over_service(old)
                    set_aside(files, old)
            self._register(restored)
            warnings = [
                line for name in self._others for line in decommission(files, name, self.name)
            ]
            progress("Starting the controller")
            if self._is_remote:
                maintenance.start(next(iter(hosts_of(files, self.name).values())))
                await_service(files, self.name, progress)
            elif hosted.is_stopped(self._folder):
                warnings.append(f"it stays stopped until 'grigri start-controller {self.name}'")
            else:
                hosted.start(self._folder)
        if self._new_password:
            warnings.append("admin has a new password; 'show-controller --show-password' shows it")
        restored.warnings.extend(warnings)
        return restored

    def _take_over_service(self, old: str) -> None:
        if (service := SystemdService(old)).is_enabled and not self._is_remote:
            SystemdService(self._folder).enable()
        service.disable()

    def _params(self, archive: str, predecessor: str = "") -> RestoreParams:
        return RestoreParams(archive, self.name, self._new_password, self._database, predecessor)

    def _here(self, old: str) -> Restored:
        is_new = not os.path.isdir(self._folder)
        os.makedirs(os.path.dirname(self._folder), 0o700, exist_ok=True)
        os.makedirs(self._folder, 0o700, exist_ok=True)
        try:
            with _serving_again_on_failure(self._folder):
                given = encode(self._params(self._archive, old))
                return decode(Restored, hosted.run_subcommand("restore", self._folder, given, str))
        except GrigriError:
            if is_new and not uuid_in(self._folder):
                shutil.rmtree(self._folder)
            raise

    def _remotely(self, old: str, progress: Callable[[str], None]) -> Restored:
        if old and glob.glob("cloud/machines/*.json", root_dir=old):
            raise Conflict(
                f"its local machines cannot reach a controller on the host of {quoted(self.name)}",
                cure="restore it on this host, or remove those machines first",
            )
        (first, host), *further = hosts_of(self._files, self.name).items()
        uuid, params = self._files.controller(self.name)["uuid"], self._params(maintenance.ARCHIVE)
        with ExitStack() as on_failure:
            for _, each in further:
                installation.stop(each, uuid)
                on_failure.callback(installation.resume, each)
            cloud_type = self._manifest.cloud_type
            restored = maintenance.restore(host, cloud_type, self._archive, params, progress)
            on_failure.pop_all()
        for _, each in further:
            installation.remove(each, uuid)
        if forget_hosts(self._files, self.name, but=[first]):
            restored.warnings.append(ONE_NODE)
        return restored

    def _register(self, restored: Restored) -> None:
        files, models = self._files, self._manifest.models
        details = files.controllers().get(self.name, {})
        endpoints = restored.api_endpoints
        if self._is_remote:  # The host's loopback is not this one's.
            endpoints = [endpoints[0], *(each for each in endpoints[1:] if each[:4] != "127.")]
        details.pop("controller-machine-count", None)
        details |= {
            "uuid": self._manifest.uuid,
            "api-endpoints": endpoints,
            "ca-cert": restored.ca_cert,
            "cloud": restored.cloud,
            "region": restored.region,
            "type": restored.cloud_type,
            "agent-version": JUJU_VERSION,
        }
        account = self._account or {"user": _ADMIN, "last-known-access": "superuser"}
        if self._new_password:
            account["password"] = self._new_password
        choices = (self._current_model, *sorted(models.keys() - {_OWN_MODEL}))
        current = next((each for each in choices if each in models), None)
        files.add_controller(self.name, details, account, models, current)
        if files.current_controller() in (None, *self._others):
            files.switch(self.name)


def _model_uuids(client: Client) -> dict[str, str]:
    return {each.full_name: each.uuid for each in find_models(client)}


@contextmanager
def _serving_again_on_failure(folder: str) -> Iterator[None]:
    was_serving = folder and hosted.pid(folder)
    try:
        yield
    except GrigriError:
        if was_serving:
            with suppress(GrigriError):
                hosted.start(folder)
        raise


def names_of(files: ClientFiles, uuid: str) -> list[str]:
    """A folder counts even if the client's files have lost it."""
    folders = glob.glob(os.path.join(glob.escape(files.folder), "controllers", "*"))
    names = {os.path.basename(folder) for folder in folders if uuid_in(folder) == uuid}
    listed = {name for name, entry in files.controllers().items() if entry.get("uuid") == uuid}
    return sorted(names | listed)


def uuid_in(folder: str) -> str | None:
    try:
        with open(os.path.join(folder, "settings.json"), "rb") as file:
            return str(json.load(file)["uuid"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def set_aside(files: ClientFiles, folder: str) -> None:
    """Its store may be newer than the backup. A launch folder has the only key to such a store."""
    retired = os.path.join(files.folder, "retired")
    os.makedirs(retired, 0o700, exist_ok=True)
    os.rename(folder, os.path.join(retired, f"{os.path.basename(folder)}-{time.time_ns()}"))


def decommission(files: ClientFiles, name: str, successor: str) -> list[str]:
    """Forget it, as destroying it would release what is now the successor's. Returns warnings."""
    # The successor may be on the same address, as when a host is made anew.
    taken = set(map(_address, known_hosts(files, successor).values()))
    hosts = [each for each in known_hosts(files, name).values() if _address(each) not in taken]
    warnings = []
    for host in hosts:
        try:
            maintenance.decommission(host, files.controller(name)["uuid"])
        except GrigriError as error:
            warnings.append(f"make sure that {quoted(name)} never runs again: {error.cause}")
    if hosts:
        warnings.append(f"agents find the controller only if it has the address of {quoted(name)}")
    if files.is_launched(name):
        set_aside(files, files.launch_folder(name))
    files.remove_controller(name)
    return warnings


def _address(host: SshRoot) -> str:
    return host.host.destination.rpartition("@")[2]
