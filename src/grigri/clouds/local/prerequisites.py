"""What an administrator has yet to give this host, and the one command that gives it all.

Whatever a message is about, its command meets every prerequisite, so that nobody has to ask twice.
"""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from grigri.clouds.local.identities import Identity
from grigri.clouds.local.programs import find_program
from grigri.clouds.local.supervisor import APPARMOR_NAMESPACE
from grigri.id_maps import IDS, can_map_ids, spare_ids, unassigned_id

Feature = Literal["machines", "users", "ports", "fuse", "apparmor"]

_SETTINGS_FILE = "/etc/sysctl.d/60-grigri.conf"  # after Ubuntu's 10-apparmor.conf
_PROFILE_FILE = "/etc/apparmor.d/grigri"
# A setting, the value that forbids sandboxes, one that allows them, and whether it binds root.
_SWITCHES = (
    ("user.max_user_namespaces", "0", "15000", True),
    ("kernel.unprivileged_userns_clone", "0", "1", False),
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0", False),
)
_PROFILE_SWITCH = "kernel.apparmor_restrict_unprivileged_unconfined"


@dataclass(frozen=True)
class Prerequisite:
    """One that this host does not meet."""

    stops: Feature
    cause: str
    packages: tuple[str, ...] = ()  # as Debian and Ubuntu name them
    steps: tuple[str, ...] = ()  # for root's shell


def command_for(unmet: Sequence[Prerequisite]) -> str:
    """Empty if there are only packages to install, and no apt to do it."""
    steps = [step for each in unmet for step in each.steps]
    if (packages := _packages(unmet)) and find_program("apt-get"):
        steps.insert(0, f"apt-get update; apt-get -y install {packages}")
    return f"sudo sh -c {shlex.quote(' && '.join(steps))}" if steps else ""


def cure_for(unmet: Sequence[Prerequisite]) -> str:
    by_hand = "" if find_program("apt-get") else _packages(unmet)
    command = command_for(unmet)
    return ", and ".join(
        filter(None, [by_hand and f"install {by_hand}", command and f"run: {command}"])
    )


def causes_of(unmet: Sequence[Prerequisite]) -> str:
    return "; ".join(each.cause for each in unmet)


def _packages(unmet: Sequence[Prerequisite]) -> str:
    return " ".join(dict.fromkeys(name for each in unmet for name in each.packages))


def unmet_by_kernel(root: Path, *, privileged: bool) -> Iterator[Prerequisite]:
    """Going by the `proc` and the modules under a root."""
    for name, forbidding, allowing, binds_root in _SWITCHES:
        if (binds_root or not privileged) and _setting(root, name) == forbidding:
            cause = f"the kernel forbids user namespaces ({name} is {forbidding})"
            yield Prerequisite("machines", cause, steps=(_set_for_good(name, allowing),))
    module = root / "lib/modules" / _setting(root, "kernel.osrelease") / "kernel/fs/overlayfs"
    if "overlay" not in (root / "proc/filesystems").read_text().split() and not module.exists():
        yield Prerequisite("machines", "the kernel has no overlayfs", steps=("modprobe overlay",))


def _setting(root: Path, name: str) -> str:
    file = root / "proc/sys" / name.replace(".", "/")
    return file.read_text().strip() if os.access(file, os.R_OK) else ""


def _set_for_good(name: str, value: str) -> str:
    return f"sysctl -w {name}={value} >> {_SETTINGS_FILE}"  # it prints the line that belongs there


def unmet_for_features(identity: Identity, root: Path = Path("/")) -> list[Prerequisite]:
    """Machines boot without these."""
    return [
        *_unmet_for_ids(identity),
        *_unmet_for_ports(root),
        *_unmet_for_device("fuse", root, "fuse"),
        *_unmet_for_apparmor(identity, root),
    ]


def _unmet_for_ids(identity: Identity) -> Iterator[Prerequisite]:
    if identity.many_users:
        return
    if not can_map_ids():
        yield Prerequisite("users", "uidmap is not installed", packages=("uidmap",))
    if tables := [each for each in ("subuid", "subgid") if not spare_ids(each, identity.uid)]:
        steps = (f"echo {identity.uid}:{unassigned_id(t)}:{IDS} >> /etc/{t}" for t in tables)
        where = " and ".join(f"/etc/{table}" for table in tables)
        yield Prerequisite(
            "users", f"you have no {IDS} subordinate ids in {where}", steps=tuple(steps)
        )


def _unmet_for_ports(root: Path) -> Iterator[Prerequisite]:
    if not find_program("slirp4netns"):
        yield Prerequisite("ports", "slirp4netns is not installed", packages=("slirp4netns",))
    yield from _unmet_for_device("ports", root, "net/tun")


def _unmet_for_device(stops: Feature, root: Path, name: str) -> Iterator[Prerequisite]:
    if not (device := root / "dev" / name).exists():
        cause = f"there is no /dev/{name} (a container has to be given that device)"
        yield Prerequisite(stops, cause, steps=(f"modprobe {device.name}",))
    elif not os.access(device, os.R_OK | os.W_OK):
        yield Prerequisite(stops, f"you may not use /dev/{name}", steps=(f"chmod 666 /dev/{name}",))


def _unmet_for_apparmor(identity: Identity, root: Path) -> Iterator[Prerequisite]:
    """Profiles attach by path, so the host's would keep a machine's snap-confine from working.

    None attaches in an AppArmor namespace that is empty, which only root can make.
    """
    enabled = root / "sys/module/apparmor/parameters/enabled"
    is_on = os.access(enabled, os.R_OK) and enabled.read_text().strip() == "Y"
    if not is_on or not any((root / "etc/apparmor.d").glob("*snap-confine*")):
        return
    steps = []
    if not _has_apparmor_namespace(identity, root):
        profile = f'echo "profile :grigri:placeholder {{}}" > {_PROFILE_FILE}'
        steps += [profile, f"apparmor_parser -r {_PROFILE_FILE}"]
    if not identity.privileged and _setting(root, _PROFILE_SWITCH) == "1":
        steps.append(_set_for_good(_PROFILE_SWITCH, "0"))
    if steps:
        cause = "the host's AppArmor profiles would confine the snapd of a machine"
        yield Prerequisite("apparmor", cause, steps=tuple(steps))


def _has_apparmor_namespace(identity: Identity, root: Path) -> bool:
    namespace = root / APPARMOR_NAMESPACE.lstrip("/")
    return os.access(namespace, os.F_OK) or (
        identity.privileged and os.access(namespace.parent, os.W_OK)
    )
