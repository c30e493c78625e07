"""Block devices and mounts: the mount table, loop devices, and formatting a blank device."""

import errno
import os
import re
import shutil
import subprocess
from pathlib import Path

from grigri.domain.errors import Conflict, GrigriError, Unavailable
from grigri.durable import replacing
from grigri.retry import polling

_DEVICE_SECONDS = 60.0
_BLKID_FOUND_NOTHING = 2
# Where ext4 has its first spare superblock, with blocks of 1 KiB and of 4 KiB.
_SPARE_SUPERBLOCKS = (8193 << 10, 32768 << 12)

_COMMAND_SECONDS = 600


def move_folder(folder: Path, target: Path) -> None:
    """An overlay may refuse to rename what a snapshot has frozen. It is then copied and removed."""
    try:
        folder.rename(target)
    except OSError as error:
        if error.errno != errno.EXDEV or mounts_inside(folder):
            raise
        run("cp", "-aT", folder, target)
        shutil.rmtree(folder)


def create_image(image: Path, size_mib: int) -> None:
    """Its room is taken now. A sparse file would fail its writers once the disk was full."""
    draft = image.with_suffix(".part")
    draft.unlink(missing_ok=True)
    if size_mib > (free := shutil.disk_usage(image.parent).free >> 20):
        raise Conflict(f"the machine's disk has {free}M free, and {size_mib}M was asked for")
    with replacing(image, draft=draft) as file:
        os.posix_fallocate(file.fileno(), 0, size_mib << 20)


def attach_loop(image: Path, *, read_only: bool) -> str:
    if known := _loops(image):
        return known[0]
    return run("losetup", "--find", "--show", *["--read-only"] * read_only, image)


def detach_loops(image: Path) -> None:
    for device in _loops(image):
        run("losetup", "--detach", device)


def await_device(device: str) -> None:
    """It appears a moment after its cloud says so, and blkid takes a missing one for blank."""
    if not any(Path(device).exists() for _ in polling(_DEVICE_SECONDS, 0.2)):
        raise Unavailable(f"the device {device} has not appeared on this machine")


def format_if_blank(device: str, *, used: bool) -> None:
    """blkid also finds nothing on a damaged filesystem, which can be repaired."""
    if run("blkid", "--probe", device, allowed=_BLKID_FOUND_NOTHING):
        return
    if used or _has_spare_superblock(device):
        raise Conflict(f"the filesystem on {device} is damaged", cure="repair it with e2fsck")
    run("mkfs.ext4", "-q", "-E", "nodiscard", device)  # A discard would make an image sparse.


def _has_spare_superblock(device: str) -> bool:
    with Path(device).open("rb") as file:
        blocks = [os.pread(file.fileno(), 1024, offset) for offset in _SPARE_SUPERBLOCKS]
    # The magic number, and the number of its group.
    return any((block[56:58], block[90:92]) == (b"\x53\xef", b"\x01\x00") for block in blocks)


def _loops(image: Path) -> list[str]:
    if not (image.exists() and shutil.which("losetup")):
        return []
    return run("losetup", "--noheadings", "-O", "NAME", "--associated", image).split()


def run(*command: str | Path, allowed: int = 0) -> str:
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_COMMAND_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(f"cannot run {command[0]}: {error}") from None
    if done.returncode not in (0, allowed):
        raise GrigriError(" ".join(done.stderr.split()) or f"{command[0]} failed")
    return done.stdout.strip()


def mounts() -> dict[Path, str]:
    """The source of what is uppermost at each mount point."""
    found = {}
    for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
        point = re.sub(rb"\\([0-7]{3})", _unescape, line.split(b" ")[4])
        source = line.partition(b" - ")[2].split(b" ")[1]
        found[Path(os.fsdecode(point))] = os.fsdecode(source)
    return found


def mounts_inside(folder: Path) -> list[Path]:
    top = folder.resolve()
    return [point for point in mounts() if point.is_relative_to(top)]


def unmount(point: Path) -> None:
    # Lazily, as a workload may use it until its stop hook, which comes later.
    if point.resolve() in mounts():
        run("umount", "--lazy", point.resolve())


def _unescape(octal: re.Match[bytes]) -> bytes:
    return bytes([int(octal[1], 8)])
