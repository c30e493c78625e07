"""Restoring a backup: on which controller, and what becomes of the one that it was taken of.

Two controllers must never own the same machines. So the old one, if this client knows it, is
stopped before the new one starts, and is left in a state in which nothing runs or clears it.
"""

import glob
import json
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress

from grigri import JUJU_VERSION
from grigri.client import hosted, remote_upkeep
from grigri.client.api import Client
from grigri.client.bootstrap import bootstrap_lock
from grigri.client.controller_hosts import host_of, is_installed
from grigri.client.files import ClientFiles
from grigri.client.launch_folder import LaunchFolder
from grigri.client.over_ssh import await_api
from grigri.client.targets import controller_from_environment
from grigri.domain.errors import Conflict, GrigriError, quoted
from grigri.wire.backups import Manifest, Restoration, Restored
from grigri.wire.codec import decode, encode
from grigri.wire.hosting import Registration
from grigri.wire.models import ListModels

_ADMIN = "admin"
_OWN_MODEL = "admin/controller"


class Restore:
    def __init__(
        self, files: ClientFiles, archive: str, manifest: Manifest, name: str | None, database: str
    ) -> None:
        self._files, self._manifest, self._database = files, manifest, database
        self._archive = os.path.abspath(archive)
        same = _names_of(files, manifest.uuid)
        chosen = name or controller_from_environment() or files.current_controller()
        self.name = chosen or next(iter(same), manifest.name)
        self._folder = files.hosted_folder(self.name)
        self._is_remote = self.name in files.controllers() and not files.is_hosted(self.name)
        self._others = [each for each in same if each != self.name]
        self._account = next(filter(None, map(files.account, [*same, self.name])), {})
        self._current_model = next(filter(None, map(files.current_model, same)), None)
        if not self._account.get("password") or not (same or self._account["user"] == _ADMIN):
            self._account = {"user": _ADMIN, "password": secrets.token_hex(16)}

    def models_to_lose(self) -> list[str]:
        """Those of the controller that the backup does not have."""
        known = {name: entry.get("uuid") for name, entry in self._files.models(self.name).items()}
        if self._is_remote or self._files.is_hosted(self.name):
            with suppress(GrigriError), Client(self._files, self.name) as client:
                known = {each["name"]: each["model-uuid"] for each in client.call(ListModels())}
        kept = self._manifest.models.values()
        return sorted(name for name in known if name != _OWN_MODEL and known[name] not in kept)

    def run(self, progress: Callable[[str], None]) -> list[str]:
        """Returns warnings once the restored controller serves."""
        files = self._files
        old = next((files.hosted_folder(n) for n in self._others if files.is_hosted(n)), "")
        with bootstrap_lock(files):
            with _serving_again_on_failure(old), hosted.stopped(old) if old else nullcontext():
                restored = self._remotely(old, progress) if self._is_remote else self._here(old)
                if old:
                    _set_aside(files, old)
            registration = self._register(restored)
            warnings = [line for name in self._others for line in _retire(files, name)]
            progress("Starting the controller")
            if self._is_remote:
                remote_upkeep.start(host_of(files, self.name))
                await_api(registration, progress)
            else:
                hosted.start(self._folder)
        return restored.warnings + warnings

    def _order(self, archive: str, predecessor: str = "") -> Restoration:
        # A backup has only the hash of a password, and this client must be able to log in.
        password = self._account["password"] if self._account["user"] == _ADMIN else ""
        return Restoration(archive, self.name, password, self._database, predecessor)

    def _here(self, old: str) -> Restored:
        is_new = not os.path.isdir(self._folder)
        os.makedirs(os.path.dirname(self._folder), 0o700, exist_ok=True)
        os.makedirs(self._folder, 0o700, exist_ok=True)
        try:
            with _serving_again_on_failure(self._folder):
                given = encode(self._order(self._archive, old))
                return decode(Restored, hosted.ask("restore", self._folder, given, str))
        except GrigriError:
            if is_new and not _uuid_in(self._folder):
                shutil.rmtree(self._folder)
            raise

    def _remotely(self, old: str, progress: Callable[[str], None]) -> Restored:
        if old and glob.glob("cloud/machines/*.json", root_dir=old):
            raise Conflict(
                f"its local machines cannot reach a controller on the host of {quoted(self.name)}",
                cure="restore it on this host, or remove those machines first",
            )
        host, details = host_of(self._files, self.name), self._files.controller(self.name)
        order = self._order(remote_upkeep.ARCHIVE)
        return remote_upkeep.restore(host, details["type"], self._archive, order, progress)

    def _register(self, restored: Restored) -> Registration:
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
        account = {"last-known-access": "superuser", **self._account}
        choices = (self._current_model, *sorted(models.keys() - {_OWN_MODEL}))
        current = next((each for each in choices if each in models), None)
        files.add_controller(self.name, details, account, models, current)
        if files.current_controller() in (None, *self._others):
            files.switch(self.name)
        login = account["user"], account["password"]
        return Registration(self._manifest.uuid, endpoints, restored.ca_cert, *login, models)


def _names_of(files: ClientFiles, uuid: str) -> list[str]:
    """A folder counts even if the client's files have lost it."""
    folders = glob.glob(os.path.join(glob.escape(files.folder), "controllers", "*"))
    names = {os.path.basename(folder) for folder in folders if _uuid_in(folder) == uuid}
    return sorted(
        names | {n for n, each in files.controllers().items() if each.get("uuid") == uuid}
    )


def _uuid_in(folder: str) -> str | None:
    try:
        with open(os.path.join(folder, "settings.json"), "rb") as file:
            return str(json.load(file)["uuid"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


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


def _set_aside(files: ClientFiles, folder: str) -> None:
    """Its store is kept, as it may be newer than the backup."""
    retired = os.path.join(files.folder, "retired")
    os.makedirs(retired, 0o700, exist_ok=True)
    os.rename(folder, os.path.join(retired, f"{os.path.basename(folder)}-{time.time_ns()}"))


def _retire(files: ClientFiles, name: str) -> list[str]:
    """Forget it, as destroying it would release what is now the restored controller's."""
    warnings = []
    if is_installed(files, name):
        try:
            remote_upkeep.retire(host_of(files, name))
        except GrigriError as error:
            warnings.append(f"make sure that {quoted(name)} never runs again: {error.cause}")
        warnings.append(f"agents find the controller only if it has the address of {quoted(name)}")
    if files.is_launched(name):
        LaunchFolder(files, name).discard()
    files.remove_controller(name)
    return warnings
