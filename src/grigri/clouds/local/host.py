"""What this host is, and whether it can hold sandboxes."""

import functools
import platform
import re
from collections.abc import Iterator
from pathlib import Path

from grigri.clouds.local.cgroups import cgroup_mount, find_parent
from grigri.clouds.local.identities import Identity, current_identity
from grigri.clouds.local.prerequisites import (
    Prerequisite,
    causes_of,
    cure_for,
    unmet_by_kernel,
    unmet_for_features,
)
from grigri.clouds.local.programs import find_program, run
from grigri.clouds.local.roots import PYTHON, SYSTEMD, base_of, named_python
from grigri.clouds.protocol import PassingFailure, PermanentFailure
from grigri.domain.bases import Runtime, juju_arch

_OLDEST_KERNEL = (5, 14)  # the first with cgroup.kill
_PROGRAMS = {"ip": "iproute2", **dict.fromkeys(("nsenter", "setsid", "unshare"), "util-linux")}


@functools.cache
def runtime_of(root: Path) -> Runtime:
    return Runtime(base_of(root), _python_version(root), juju_arch(platform.machine()))


def _python_version(root: Path) -> str | None:
    if not (python := root / PYTHON).exists():
        return None
    return named_python(root) or ".".join(run(str(python), "--version").split()[1].split(".")[:2])


def check_host(root: Path) -> None:
    """Refuse, saying what to enable, unless sandboxes over this root filesystem can work."""
    if platform.system() != "Linux":
        raise PermanentFailure("sandboxes need Linux", cure="use a Linux virtual machine")
    check_release(platform.release())
    identity = current_identity()
    if unmet := list(_unmet(root, identity)):
        unmet += unmet_for_features(identity)
        raise PermanentFailure(causes_of(unmet), cure=cure_for(unmet))
    try:
        run("unshare", "--map-root-user", "--mount", "--net", "true")
    except PassingFailure as error:
        cure = "allow them in the seccomp or AppArmor profile of the container that grigri is in"
        raise PermanentFailure(f"user namespaces are forbidden: {error}", cure=cure) from None


def check_release(release: str) -> None:
    if tuple(map(int, re.findall(r"\d+", release)[:2])) < _OLDEST_KERNEL:
        cause = f"Linux {release} is too old for sandboxes"
        raise PermanentFailure(cause, cure="use 5.14 or later")


def _unmet(root: Path, identity: Identity) -> Iterator[Prerequisite]:
    yield from unmet_by_kernel(Path("/"), privileged=identity.privileged)
    for path, package in ((SYSTEMD, "systemd"), (PYTHON, "python3")):
        if not (root / path).exists():
            yield Prerequisite("machines", f"machines need {root / path}", packages=(package,))
    for name, package in _PROGRAMS.items():
        if not find_program(name):
            yield Prerequisite("machines", f"this host has no {name} command", packages=(package,))
    cgroup_mount()
    try:
        find_parent()
    except PermanentFailure as error:
        cause = f"{error.cause} (log in again after the command)"
        yield Prerequisite("machines", cause, steps=(f"loginctl enable-linger {identity.uid}",))
