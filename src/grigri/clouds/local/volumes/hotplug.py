"""A volume in a running sandbox: `hotplug.py apply|user VOLUME TOKEN CGROUP`.

`apply` mounts or unmounts it, as its attachment says, and `user` prints what still has it.
It runs as a script, on the standard library alone, as a process with threads cannot change its
namespaces. It runs no program of the machine's.
"""

import contextlib
import ctypes
import fcntl
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING or __package__:
    from grigri.clouds.local import overlays
    from grigri.clouds.local.exec import join_namespaces, open_namespaces
    from grigri.clouds.local.volumes import mounts
else:
    sys.path.append(str(Path(__file__).parents[1]))
    import overlays
    from exec import join_namespaces, open_namespaces
    from volumes import mounts

_CONTENT = Path(mounts.CONTENT)  # of the volume, which is the working directory
_DETACH, _NO_FOLLOW = 0x2, 0x8
_SHARED_MAP = r"^\S+ .w.s \S+ (\w+):(\w+) (\d+) +(/.+)$"
_IS_PRIVILEGED = os.geteuid() == 0

_libc = ctypes.CDLL(None, use_errno=True)


class Mount(NamedTuple):
    device: str
    root: Path  # the folder of that device which it shows
    point: Path
    source: str = ""

    def is_within(self, other: "Mount") -> bool:
        return self.device == other.device and self.root.is_relative_to(other.root)


def parse_mounts(mountinfo: bytes) -> list[Mount]:
    """Of two at one point, the later is on top."""
    return [_parse_mount(line.split(b" ")) for line in mountinfo.splitlines()]


def _parse_mount(row: list[bytes]) -> Mount:
    return Mount(row[2].decode(), _unescaped(row[3]), _unescaped(row[4]), os.fsdecode(row[-2]))


def _unescaped(field: bytes) -> Path:
    return Path(os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda at: bytes([int(at[1], 8)]), field)))


def _as_mounted(folder: Path) -> Mount:
    """What a bind mount of the folder looks like in any mount table."""
    table = parse_mounts(Path("/proc/self/mountinfo").read_bytes())
    above = (each for each in reversed(table) if folder.is_relative_to(each.point))
    holder = max(above, key=lambda each: len(each.point.parts))
    return Mount(holder.device, holder.root / folder.relative_to(holder.point), folder)


def _as_overlaid(cgroup: Path) -> Mount:
    """A layered volume's overlay, which is a device of its own until the last user lets go."""
    device = ""
    with contextlib.suppress(FileNotFoundError):
        device = Path(overlays.DEVICE).read_text()
    for mount in _mounts_of(_processes(cgroup)):
        if mount.device == device and mount.source != overlays.volume_source("."):
            return Mount("", Path("/"), _CONTENT)  # Another filesystem has its number by now.
    return Mount(device, Path("/"), _CONTENT)


def _mount_layered(namespaces: dict[str, int], cgroup: Path, path: str) -> None:
    """Never a second time, as two overlays cannot share an upper folder."""
    content, table = _as_overlaid(cgroup), _mounts_of(_processes(cgroup))
    if any(each.is_within(content) and each.point == Path(path) for each in table):
        return
    if user := next(_users(cgroup, content), ""):
        raise OSError(f"the {user} still uses the volume's last mount")
    overlays.unshare_mounts()
    overlays.mount_volume(".", privileged=_IS_PRIVILEGED)
    if _IS_PRIVILEGED:
        join_namespaces(namespaces, ("user",))
    _mount(namespaces, path)


def _mount(namespaces: dict[str, int], path: str) -> None:
    overlays.unshare_mounts()
    content = mounts.clone_mount(mounts.CONTENT)
    join_namespaces(namespaces, ("mnt",))
    os.umask(0o022)
    mounts.place_mount(content, path)


def _unmount(namespaces: dict[str, int], content: Mount, path: str) -> None:
    """Wherever the machine has it, as its agent may be down."""
    own = os.open("/proc/self", os.O_PATH)  # The machine's /proc lacks this process.
    join_namespaces(namespaces, ("mnt",))
    with os.fdopen(os.open("mountinfo", os.O_RDONLY, dir_fd=own), "rb") as table:
        on_top = {each.point: each for each in parse_mounts(table.read())}
    points = {point for point, mount in on_top.items() if mount.is_within(content)}
    for point in sorted(on_top, reverse=True):
        if point in points:
            _libc.umount2(bytes(point), _NO_FOLLOW)  # A busy one stays, and is a user.
        elif points.intersection(point.parents):
            _libc.umount2(bytes(point), _NO_FOLLOW | _DETACH)
    with contextlib.suppress(OSError):
        Path(path).rmdir()  # which also takes it from the machine's other mount namespaces


def _users(cgroup: Path, content: Mount) -> Iterator[str]:
    """What can still reach it. Open files outlast the agent's unmount, which is lazy."""
    processes = _processes(cgroup)
    for process in processes:
        with contextlib.suppress(OSError):  # It has ended.
            if any(_is_on(content, *each) for each in _open_files(process)):
                yield f"process {(process / 'comm').read_text(errors='replace').strip()}"
    yield from (f"mount {each.point}" for each in _mounts_of(processes) if each.is_within(content))


def _mounts_of(processes: list[Path]) -> Iterator[Mount]:
    for process in processes:
        with contextlib.suppress(OSError):  # It has ended.
            yield from parse_mounts((process / "mountinfo").read_bytes())


def _processes(cgroup: Path) -> list[Path]:
    pids = []
    for folder, _, _ in os.walk(cgroup / "machine"):
        with contextlib.suppress(OSError):
            pids += Path(folder, "cgroup.procs").read_text().split()
    return [Path("/proc", pid) for pid in pids]


def _open_files(process: Path) -> Iterator[tuple[Path, int, int]]:
    """Those that it has open, works in, or can write through memory, with devices and inodes."""
    for link in (process / "cwd", *(process / "fd").iterdir()):
        with contextlib.suppress(OSError):
            found = link.stat()
            yield link.readlink(), found.st_dev, found.st_ino
    maps = os.fsdecode((process / "maps").read_bytes())
    for major, minor, inode, path in re.findall(_SHARED_MAP, maps, re.MULTILINE):
        yield Path(path), os.makedev(int(major, 16), int(minor, 16)), int(inode)


def _is_on(content: Mount, path: Path, device: int, inode: int) -> bool:
    number = f"{os.major(device)}:{os.minor(device)}"
    if overlays.read_stack(".") and number == content.device:
        return True
    return (number == content.device or device == Path().stat().st_dev) and _is_inside(path, inode)


def _is_inside(path: Path, inode: int) -> bool:
    """Wherever the whole volume was mounted, some end of its path leads to it in the volume."""
    for start in range(1, len(path.parts) + 1):
        with contextlib.suppress(OSError):
            if _CONTENT.joinpath(*path.parts[start:]).lstat().st_ino == inode:
                return True
    return False


def main(step: str, volume: str, token: str, cgroup: str) -> None:
    os.chdir(volume)
    namespaces = open_namespaces(Path(cgroup))
    # A run can outlive a killed controller, so runs take turns, and read the attachment only then.
    fcntl.flock(os.open("hotplug.lock", os.O_RDONLY | os.O_CREAT, 0o600), fcntl.LOCK_EX)
    attachment, is_layered = mounts.read_attachment("."), bool(overlays.read_stack("."))
    path = mounts.wanted_path(attachment, token) if step == "apply" else ""
    if not (path and is_layered and _IS_PRIVILEGED):  # Only the host's root can redirect folders.
        join_namespaces(namespaces, ("user",))  # whose root may enter what its other users own
    if path and is_layered:
        _mount_layered(namespaces, Path(cgroup), path)
    elif path:
        _mount(namespaces, path)
    else:
        content = _as_overlaid(Path(cgroup)) if is_layered else _as_mounted(_CONTENT.resolve())
        if step == "user":
            sys.stdout.buffer.write(os.fsencode(next(_users(Path(cgroup), content), "")))
        elif attachment and attachment["token"] == token:
            _unmount(namespaces, content, attachment["path"])


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(str(error))
