"""What becomes of a backup's controller when the backup is restored under another name.

Two controllers must never own the same machines. So the old one is stopped before the new one
starts, and is left in a state in which nothing runs it or clears its clouds.
"""

import glob
import json
import os
import time

from grigri.client.config.files import ClientFiles
from grigri.domain.errors import GrigriError, quoted
from grigri.installer import maintenance
from grigri.installer.node_hosts import known_hosts
from grigri.installer.over_ssh import SshRoot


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


def retire(files: ClientFiles, name: str, heir: str) -> list[str]:
    """Forget it, as destroying it would release what is now the heir's. Returns warnings."""
    taken = set(map(_address, known_hosts(files, heir).values()))  # as when a host is made anew
    hosts = [each for each in known_hosts(files, name).values() if _address(each) not in taken]
    warnings = []
    for host in hosts:
        try:
            maintenance.retire(host, files.controller(name)["uuid"])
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
