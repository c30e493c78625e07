"""Carrying a mount of a volume's folder from the host's filesystem into a machine's.

The folder is found before the machine's root is entered, and the mount point after, so no link in
a machine leads to the host. The supervisor uses this, so it needs only the standard library.
"""

# pathlib is slow to import.
# ruff: noqa: PTH103, PTH116, PTH123, PTH208

import contextlib
import ctypes
import json
import os

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from typing import TypedDict

    class Attachment(TypedDict):
        token: str  # of its machine
        path: str  # there
        leaving: bool


FOLDER = "volumes"  # in the cloud's, with a folder for each volume, which holds these two
CONTENT = "content"
ATTACHMENT = "attachment.json"

_OPEN_TREE, _MOVE_MOUNT = 428, 429  # the same on every architecture
_AT_CWD, _CLONE, _RECURSIVE, _FROM_DESCRIPTOR = -100, 0x1, 0x8000, 0x4

_libc = ctypes.CDLL(None, use_errno=True)


def clone_mount(folder: str) -> int:
    """A descriptor of a bind mount of the folder, which has no mount point yet."""
    flags = _CLONE | _RECURSIVE | os.O_CLOEXEC
    return checked(_libc.syscall(_OPEN_TREE, _AT_CWD, os.fsencode(folder), flags))


def place_mount(mount: int, path: str) -> None:
    """Put it at this path, unless its folder is there already."""
    os.makedirs(path, exist_ok=True)
    if not os.path.samestat(os.fstat(mount), os.stat(path)):
        target = os.fsencode(path)
        checked(_libc.syscall(_MOVE_MOUNT, mount, b"", _AT_CWD, target, _FROM_DESCRIPTOR))


def read_attachment(volume: str) -> "Attachment | None":
    with contextlib.suppress(FileNotFoundError), open(f"{volume}/{ATTACHMENT}") as file:
        attachment: Attachment = json.load(file)
        return attachment
    return None


def wanted_path(attachment: "Attachment | None", token: str) -> str:
    """Where this machine is to have the volume, or "" for nowhere."""
    if attachment and attachment["token"] == token and not attachment["leaving"]:
        return attachment["path"]
    return ""


def attached(volumes: str, token: str) -> dict[str, str]:
    """The folders of a machine's volumes, by path, less any whose attachment is damaged."""
    found = {}
    for name in os.listdir(volumes) if os.access(volumes, os.F_OK) else ():
        with contextlib.suppress(OSError, ValueError, KeyError):
            if path := wanted_path(read_attachment(f"{volumes}/{name}"), token):
                found[path] = f"{volumes}/{name}"
    return found


def clone_all(volumes: dict[str, str]) -> dict[str, int]:
    """A mount of each one's content, by path, less any that is missing."""
    mounts = {}
    for path, volume in volumes.items():
        with contextlib.suppress(OSError):
            mounts[path] = clone_mount(f"{volume}/{CONTENT}")
    return mounts


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
