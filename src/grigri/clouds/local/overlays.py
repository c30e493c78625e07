"""Mounting a machine's disk or a volume over the layers that snapshots have frozen.

Paths are relative to the folder of a machine or of a volume, as overlay options cannot hold every
path. The supervisor uses this, so it needs only the standard library's quickest parts. As a script,
`overlays.py VOLUME TARGET [privileged]` copies all that a layered volume holds to a plain folder.
"""

# pathlib is slow to import.
# ruff: noqa: PTH101, PTH103, PTH104, PTH112, PTH116, PTH119, PTH123

import contextlib
import ctypes
import os
import stat
import sys

LAYERS = "layers"  # in the cloud's folder
STACK = "stack"  # in a machine's or a volume's: the names of its frozen layers, from the top down
WORK = "work"
DEVICE = "device"  # in a layered volume's: that of its latest mount
_CONTENT = "content"
_NEW_MOUNTS, _RECURSIVE, _PRIVATE = 0x20000, 0x4000, 0x40000
_ACLS = ("system.posix_acl_access", "system.posix_acl_default")

_libc = ctypes.CDLL(None, use_errno=True)


def read_stack(holder: str) -> list[str]:
    with contextlib.suppress(FileNotFoundError), open(f"{holder}/{STACK}") as file:
        return file.read().split()
    return []


def frozen_layers(holder: str = ".") -> list[str]:
    layers = [f"../../{LAYERS}/{name}" for name in read_stack(holder)]
    for layer in layers:
        if not os.path.isdir(layer):
            raise OSError(f"its layer {os.path.realpath(layer)} is missing")
    return layers


def unshare_mounts() -> None:
    """From now on no mount of this process reaches the host, and each ends with it."""
    flags = ctypes.c_ulong(_RECURSIVE | _PRIVATE)
    if _libc.unshare(_NEW_MOUNTS) or _libc.mount(b"none", b"/", None, flags, None):
        raise OSError(f"cannot make namespaces: {os.strerror(ctypes.get_errno())}")


def make_upper(upper: str, top: str, draft: str) -> None:
    """Make it if it is missing. An overlay's root has its owner and mode, so they are `top`'s."""
    if os.path.isdir(upper):
        return
    found = os.stat(top)
    os.makedirs(draft, exist_ok=True)
    os.chown(draft, found.st_uid, found.st_gid)
    os.chmod(draft, stat.S_IMODE(found.st_mode))
    for name in os.listxattr(top):
        if name in _ACLS or (name.startswith("user.") and not name.startswith("user.overlay.")):
            os.setxattr(draft, name, os.getxattr(top, name))
    os.rename(draft, upper)


def mount_overlay(
    target: str, upper: str, work: str, lowers: list[str], privileged: bool, source: str = "overlay"
) -> None:
    os.makedirs(work, exist_ok=True)
    options = f"lowerdir={':'.join(lowers)},upperdir={upper},workdir={work},index=off"
    options += ",redirect_dir=on" if privileged else ",userxattr"
    if _libc.mount(*map(os.fsencode, (source, target, "overlay")), 0, os.fsencode(options)):
        raise OSError(f"cannot mount overlay: {os.strerror(ctypes.get_errno())}")


def volume_source(volume: str) -> str:
    """What mount tables call its overlay."""
    return os.path.basename(os.path.realpath(volume))


def mount_volume(volume: str, *, privileged: bool) -> None:
    """If it has frozen layers, cover its content with the whole of what it holds."""
    if layers := frozen_layers(volume):
        content = f"{volume}/{_CONTENT}"
        make_upper(content, layers[0], f"{volume}/upper.new")
        work, source = f"{volume}/{WORK}", volume_source(volume)
        mount_overlay(content, content, work, layers, privileged, source)
        device = os.stat(content).st_dev
        with open(f"{volume}/{DEVICE}", "w") as file:
            file.write(f"{os.major(device)}:{os.minor(device)}")


def _copy_volume(volume: str, target: str, privileged: str = "") -> None:
    os.chdir(volume)
    unshare_mounts()
    mount_volume(".", privileged=bool(privileged))
    os.execvp("cp", ["cp", "-aT", "--reflink=auto", "--", _CONTENT, target])


if __name__ == "__main__":
    try:
        _copy_volume(*sys.argv[1:])
    except OSError as error:
        sys.exit(str(error))
