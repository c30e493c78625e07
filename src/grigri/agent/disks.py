"""One storage's folders, mounts and loop device. Every step looks first, and may be repeated.

A filesystem lives at its staging point, and is bound from there to where its charm wants it.
Nothing is erased while anything is mounted in it, and only a blank device is formatted.
"""

import contextlib
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from grigri.agent import fstab
from grigri.domain.errors import Conflict, GrigriError, Unavailable
from grigri.domain.storage import MACHINE_PROVIDERS, staging_point
from grigri.wire.storage import StorageView

_COMMAND_SECONDS = 600
_DEVICE_SECONDS = 60.0
_BLKID_FOUND_NOTHING = 2

# A folder's device and inode. A bind has those of its source.
Identity = tuple[int, int]


class Disk:
    def __init__(self, root: Path, storage: StorageView) -> None:
        self._root = root
        self._storage = storage
        self._staging = root / staging_point(storage.id).lstrip("/")
        self._image = Path(f"{self._staging}.img")
        self._link = Path(f"{self._staging}.device")
        self._target = root / storage.mount_point.lstrip("/")

    def mount(self) -> str:
        """Returns where the charm finds it."""
        self._staging.parent.mkdir(parents=True, exist_ok=True)
        device = self._loop_device() if self._storage.provider == "loop" else self._storage.device
        if device:
            _await_device(device)
        if self._storage.kind == "block":
            # A device's name may differ after a reboot, and the charm's path must not.
            self._link.unlink(missing_ok=True)
            self._link.symlink_to(device)
            return str(self._link)
        self._stage(device)
        self.bind()
        self._mount_at_boot(list(self._boot_entries(device)))
        return str(self._target)

    def identity(self) -> Identity | None:
        return _identity(self._staging)

    def unmount(self, identity: Identity | None = None) -> None:
        """Its content stays. `identity` finds the bind of a volume that its cloud has taken."""
        self._mount_at_boot([])
        self._link.unlink(missing_ok=True)
        self.unbind(identity)
        if self._storage.device:
            _unmount(self._staging)

    def bind(self) -> None:
        if not self._is_bound():
            self._target.mkdir(parents=True, exist_ok=True)
            try:
                _run("mount", "--bind", self._staging, self._target)
            except GrigriError:
                if self._storage.read_only or any(self._target.iterdir()):
                    raise
                self._target.rmdir()  # This machine may not mount, and a link serves as well.
                self._target.symlink_to(self._staging)
        if self._storage.read_only:
            _run("mount", "-o", "remount,bind,ro", self._target)

    def unbind(self, identity: Identity | None = None) -> None:
        """Take it from where its charm finds it, and leave it at its staging point."""
        if self._target.is_symlink() and self._target.readlink() == self._staging:
            self._target.unlink()
        elif self._storage.mount_point and self._is_bound(identity):
            _unmount(self._target)
            with contextlib.suppress(OSError):
                self._target.rmdir()

    def erase(self) -> None:
        if self._storage.provider != "rootfs":
            _unmount(self._staging)
        staging = self._staging.resolve()
        if live := [point for point in _mount_points() if point.is_relative_to(staging)]:
            raise Conflict(f"something is mounted at {live[0]}", cure="unmount it")
        if self._image.exists():
            for device in self._loop_devices():
                _run("losetup", "--detach", device)
            self._image.unlink()
        if staging.exists():
            shutil.rmtree(staging)

    def _stage(self, device: str) -> None:
        self._staging.mkdir(exist_ok=True)
        if self._storage.provider == "rootfs" or self._staging.resolve() in _mount_points():
            return
        if device:
            if not _run("blkid", "--probe", device, allowed=_BLKID_FOUND_NOTHING):
                _run("mkfs.ext4", "-q", device)
            _run("mount", device, self._staging)
        elif self._storage.provider in MACHINE_PROVIDERS:
            _run("mount", "-t", "tmpfs", "-o", self._tmpfs_options, "tmpfs", self._staging)
        else:
            raise Unavailable(f"the cloud's volume is not mounted at {self._staging}")

    @property
    def _tmpfs_options(self) -> str:
        return f"size={self._storage.size_mib}m,mode=755"

    def _boot_entries(self, device: str) -> Iterator[fstab.Entry]:
        staging = self._staging.resolve()  # systemd mounts on no path that holds a link.
        if self._storage.provider == "tmpfs":
            yield fstab.Entry("tmpfs", staging, "tmpfs", self._tmpfs_options)
        elif self._storage.provider == "loop":
            yield fstab.Entry(self._image, staging, "auto", "loop")
        elif device:
            uuid = _run("blkid", "--probe", "--match-tag", "UUID", "--output", "value", device)
            yield fstab.Entry(f"UUID={uuid}", staging, "auto", "defaults")
        if not self._target.is_symlink() or self._target.readlink() != self._staging:
            options = "bind,ro" if self._storage.read_only else "bind"
            yield fstab.Entry(staging, self._target.resolve(), "none", options)

    def _mount_at_boot(self, entries: Sequence[fstab.Entry]) -> None:
        changed = fstab.set_entries(self._root / "etc/fstab", self._staging.resolve(), entries)
        # Until it reloads, systemd would mount a removed entry again as any service starts.
        if changed and not entries and (self._root / "run/systemd/system").is_dir():
            _run("systemctl", "daemon-reload")

    def _is_bound(self, identity: Identity | None = None) -> bool:
        found = _identity(self._target)
        return found is not None and found in (identity, self.identity())

    def _loop_device(self) -> str:
        with os.fdopen(os.open(self._image, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as image:
            image.truncate(self._storage.size_mib << 20)
        if known := self._loop_devices():
            return known[0]
        read_only = ["--read-only"] * (self._storage.read_only and self._storage.kind == "block")
        return _run("losetup", "--find", "--show", *read_only, self._image)

    def _loop_devices(self) -> list[str]:
        if not shutil.which("losetup"):
            return []
        return _run("losetup", "--noheadings", "-O", "NAME", "--associated", self._image).split()


def _identity(folder: Path) -> Identity | None:
    if not folder.exists():
        return None
    facts = folder.stat()
    return facts.st_dev, facts.st_ino


def _unmount(point: Path) -> None:
    # Lazily, as a workload may use it until its stop hook, which comes later.
    if point.resolve() in _mount_points():
        _run("umount", "--lazy", point.resolve())


def _mount_points() -> list[Path]:
    lines = Path("/proc/self/mountinfo").read_bytes().splitlines()
    points = (re.sub(rb"\\([0-7]{3})", _unescape, line.split(b" ")[4]) for line in lines)
    return [Path(os.fsdecode(point)) for point in points]


def _unescape(octal: re.Match[bytes]) -> bytes:
    return bytes([int(octal[1], 8)])


def _await_device(device: str) -> None:
    """It appears a moment after its cloud says so, and blkid takes a missing one for blank."""
    deadline = time.monotonic() + _DEVICE_SECONDS
    while not Path(device).exists():
        if time.monotonic() >= deadline:
            raise Unavailable(f"the device {device} has not appeared on this machine")
        time.sleep(0.2)


def _run(*command: str | Path, allowed: int = 0) -> str:
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_COMMAND_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(f"cannot run {command[0]}: {error}") from None
    if done.returncode not in (0, allowed):
        raise GrigriError(" ".join(done.stderr.split()) or f"{command[0]} failed")
    return done.stdout.strip()
