"""What this host is, and whether it can hold sandboxes."""

import functools
import os
import platform
import re
from pathlib import Path

from grigri.clouds.local.cgroups import find_parent
from grigri.clouds.local.programs import program, run
from grigri.clouds.local.roots import PYTHON, SYSTEMD, base_of, named_python
from grigri.clouds.protocol import PassingFailure, PermanentFailure
from grigri.domain.bases import Runtime, juju_arch

_OLDEST_KERNEL = (5, 14)  # the first with cgroup.kill

# A setting, the value that forbids sandboxes, one that allows them, and whether it binds root.
_SWITCHES = (
    ("user.max_user_namespaces", "0", "15000", True),
    ("kernel.unprivileged_userns_clone", "0", "1", False),
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0", False),
)


@functools.cache
def runtime_of(root: Path) -> Runtime:
    return Runtime(base_of(root), _python_version(root), juju_arch(platform.machine()))


def _python_version(root: Path) -> str | None:
    if not (python := root / PYTHON).exists():
        return None
    return named_python(root) or ".".join(run(str(python), "--version").split()[1].split(".")[:2])


def hardware() -> dict[str, str]:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return {
        "arch": juju_arch(platform.machine()),
        "cores": str(os.cpu_count()),
        "mem": f"{memory // 2**20}M",
    }


def check_host(root: Path, *, privileged: bool) -> None:
    """Refuse, saying what to enable, unless sandboxes over this root filesystem can work."""
    if platform.system() != "Linux":
        raise PermanentFailure("sandboxes need Linux", cure="use a Linux virtual machine")
    check_kernel(Path("/"), privileged=privileged)
    for path, package in ((SYSTEMD, "systemd"), (PYTHON, "python3")):
        if not (root / path).exists():
            raise PermanentFailure(f"machines need {root / path}", cure=f"install {package}")
    for name in ("ip", "nsenter", "setsid", "unshare"):
        program(name)
    try:
        run("unshare", "--map-root-user", "--mount", "--net", "true")
    except PassingFailure as error:
        cure = "allow them in the seccomp or AppArmor profile of the container that grigri is in"
        raise PermanentFailure(f"user namespaces are forbidden: {error}", cure=cure) from None
    find_parent()


def check_kernel(root: Path, *, privileged: bool) -> None:
    """Refuse a kernel that forbids sandboxes, going by the `proc` and modules under a root."""
    settings = root / "proc/sys"
    release = (settings / "kernel/osrelease").read_text().strip()
    if tuple(map(int, re.findall(r"\d+", release)[:2])) < _OLDEST_KERNEL:
        raise PermanentFailure(
            f"Linux {release} is too old for sandboxes", cure="use 5.14 or later"
        )
    for name, forbidding, allowing, binds_root in _SWITCHES:
        switch = settings / name.replace(".", "/")
        applies = (binds_root or not privileged) and switch.exists()
        if applies and switch.read_text().strip() == forbidding:
            raise PermanentFailure(
                f"the kernel forbids user namespaces ({name} is {forbidding})",
                cure=f"run 'sudo sysctl -w {name}={allowing}'",
            )
    loaded = "overlay" in (root / "proc/filesystems").read_text().split()
    if not loaded and not (root / "lib/modules" / release / "kernel/fs/overlayfs").exists():
        raise PermanentFailure("the kernel has no overlayfs", cure="run 'sudo modprobe overlay'")
