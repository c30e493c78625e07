"""One storage's folders and mounts. Each step checks the present state, so it is idempotent.

A filesystem lives at its staging point, and is bound from there to where its charm wants it.
Storage that has been in place is never made anew, a mount hides no file, and nothing is erased
while anything is mounted in it.
"""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from grigri.agent.storage import devices, fstab
from grigri.agent.storage.devices import mounts, mounts_inside, run, unmount
from grigri.domain.errors import Conflict, GrigriError, Unavailable
from grigri.domain.storage import DEFAULT_SIZE_MIB, MACHINE_PROVIDERS, staging_point
from grigri.wire.storage import StorageView

# The source of the empty, read-only filesystem that takes the place of missing storage.
_GUARD = "grigri-storage-missing"
_NO_DEVICE = "/dev/null/missing"  # Nothing can be made there.
_COPY_BENEATH = 'umount --lazy "$1"; [ -z "$(find "$1/" ! -type d)" ] || cp -aT "$1/" "$2"'

# A folder's device and inode. A bind has those of its source.
Identity = tuple[int, int]


class Disk:
    def __init__(self, root: Path, storage: StorageView) -> None:
        self._root = root
        self._storage = storage
        self._staging = root / staging_point(storage.id).lstrip("/")
        self._image = Path(f"{self._staging}.img")
        self._link = Path(f"{self._staging}.device")
        self._copying = Path(f"{self._staging}.copying")
        self._target = root / storage.mount_point.lstrip("/")
        self.displaced: Path | None = None  # where files that the mount would hide have gone

    def mount(self) -> str:
        """Returns where the charm finds it. If it was in place and fails, its location is shut."""
        self._staging.parent.mkdir(parents=True, exist_ok=True)
        try:
            return self._mount()
        except (GrigriError, OSError):
            if self._storage.location:
                with contextlib.suppress(GrigriError, OSError):  # The first cause is the true one.
                    self._guard()
            raise

    def identity(self) -> Identity | None:
        return _identity(self._staging)

    def unmount(self, identity: Identity | None = None) -> None:
        """Its content stays. `identity` finds the bind of a volume that its cloud has taken."""
        self._mount_at_boot([])
        self._link.unlink(missing_ok=True)
        self.unbind(identity)
        if self._storage.device or self._storage.provider == "loop":
            if self._staging.resolve() in mounts():  # One that is in use is not flushed.
                run("sync", "--file-system", self._staging, allowed=1)
            devices.detach_loops(self._image)  # Each goes once it is out of use.
            unmount(self._staging)

    def bind(self) -> None:
        if not self._is_bound():
            self._lift_guard()
            self._target.mkdir(parents=True, exist_ok=True)
            try:
                run("mount", "--bind", self._staging, self._target)
            except GrigriError:
                if self._storage.read_only or any(self._target.iterdir()):
                    raise
                self._target.rmdir()  # This machine may not mount, and a link serves as well.
                self._target.symlink_to(self._staging)
        if self._storage.read_only:
            run("mount", "-o", "remount,bind,ro", self._target)

    def unbind(self, identity: Identity | None = None) -> None:
        """Take it from where its charm finds it, and leave it at its staging point."""
        if self._is_linked():
            self._target.unlink()
        elif self._storage.mount_point and (self._is_bound(identity) or self._is_guarded()):
            unmount(self._target)
            with contextlib.suppress(OSError):
                self._target.rmdir()

    def erase(self) -> None:
        if self._storage.provider != "rootfs":
            unmount(self._staging)
        if live := mounts_inside(self._staging):
            raise Conflict(f"something is mounted at {live[0]}", cure="unmount it")
        devices.detach_loops(self._image)
        self._image.unlink(missing_ok=True)
        self._copying.unlink(missing_ok=True)
        if self._staging.exists():
            shutil.rmtree(self._staging)

    def copy_out_hidden_files(self) -> None:
        """Bring to light what lies beneath the bind, which stays in place meanwhile."""
        if self._storage.mount_point and self._is_bound() and not self._is_linked():
            aside = self._displaced_path()
            run("unshare", "--mount", "sh", "-ec", _COPY_BENEATH, "sh", self._target, aside)
            self.displaced = aside if aside.exists() else None

    def _mount(self) -> str:
        device = self._loop_device() if self._storage.provider == "loop" else self._storage.device
        if device:
            devices.await_device(device)
        if self._storage.kind == "block":
            # A device's name may differ after a reboot, and the charm's path must not.
            self._point_link_at(device)
            return str(self._link)
        self._stage(device)
        if not self._is_bound():
            self._lift_guard()
            self._unbind_nested()
            self._preserve_existing_files()
        self.bind()
        self._mount_at_boot(list(self._boot_entries(device)))
        return str(self._target)

    def _loop_device(self) -> str:
        if not self._image.exists():
            self._check_is_new(self._image)
            devices.create_image(self._image, self._storage.size_mib)
        read_only = self._storage.read_only and self._storage.kind == "block"
        return devices.attach_loop(self._image, read_only=read_only)

    def _stage(self, device: str) -> None:
        if self._storage.provider == "rootfs":
            if not self._staging.is_dir():
                self._check_is_new(self._staging)
                self._check_size("disk", shutil.disk_usage(self._staging.parent).total >> 20)
                self._staging.mkdir()
            return
        self._staging.mkdir(exist_ok=True)
        if self._staging.resolve() in mounts():
            return
        if device:
            devices.format_if_blank(device, used=bool(self._storage.location))
            run("mount", device, self._staging)
        elif self._storage.provider in MACHINE_PROVIDERS:
            if not self._storage.location:
                self._check_size("memory and swap", max(_memory_mib(), DEFAULT_SIZE_MIB))
            run("mount", "-t", "tmpfs", "-o", self._tmpfs_options, "tmpfs", self._staging)
        else:
            raise Unavailable(f"the cloud's volume is not mounted at {self._staging}")

    def _check_is_new(self, missing: Path) -> None:
        if self._storage.location:
            raise Conflict(f"{missing} is missing", cure="put it back, or replace the unit")

    def _check_size(self, what: str, most_mib: int) -> None:
        if (size := self._storage.size_mib) > most_mib:
            raise Conflict(f"the machine has {most_mib}M of {what}, and {size}M was asked for")

    def _unbind_nested(self) -> None:
        """At boot, fstab binds storage inside a volume too early. It is mounted again next."""
        staged = set(map(_identity, self._staging.parent.iterdir()))
        inside = set(mounts_inside(self._target)) - {self._target.resolve()}
        for point in sorted(inside, reverse=True):
            if self._storage.location and _identity(point) in staged:
                unmount(point)

    def _preserve_existing_files(self) -> None:
        """Empty storage starts with a copy of its location's files. Otherwise they move aside."""
        if not (self._target.is_dir() and any(self._target.iterdir())):
            return
        if self._copying.exists() or all(p.name == "lost+found" for p in self._staging.iterdir()):
            self._copying.touch()  # A copy that is cut off is done again.
            run("cp", "-aT", f"{self._target}/", self._staging)
            run("sync", "--file-system", self._staging)
            self._copying.unlink()
        elif any(files for _, _, files in os.walk(self._target)):
            self.displaced, bare = self._displaced_path(), self._target.resolve()
            if live := mounts_inside(bare):
                raise Conflict(f"something is mounted at {live[0]}", cure="unmount it")
            run("mv", "-T", bare, self.displaced)
            bare.mkdir()

    def _displaced_path(self) -> Path:
        names = (Path(f"{self._target.resolve()}.displaced-{n}") for n in itertools.count(1))
        return next(name for name in names if not os.path.lexists(name))

    def _guard(self) -> None:
        if self._storage.kind == "block":
            self._point_link_at(_NO_DEVICE)
            return
        is_staged = self._storage.provider == "rootfs" or self._staging.resolve() in mounts()
        if self._is_linked() or self._is_guarded() or (is_staged and self._is_bound()):
            return
        self.unbind()  # of the bare staging point
        self._target.mkdir(parents=True, exist_ok=True)
        run("mount", "-t", "tmpfs", "-o", "ro,size=4k,mode=755", _GUARD, self._target)

    def _is_guarded(self) -> bool:
        return mounts().get(self._target.resolve()) == _GUARD

    def _lift_guard(self) -> None:
        if self._is_guarded():
            unmount(self._target)

    def _point_link_at(self, source: str | Path) -> None:
        if not self._link.is_symlink() or self._link.readlink() != Path(source):
            self._link.unlink(missing_ok=True)
            self._link.symlink_to(source)

    @property
    def _tmpfs_options(self) -> str:
        return f"size={self._storage.size_mib}m,mode=755"

    def _boot_entries(self, device: str) -> Iterator[fstab.Entry]:
        source = staging = self._staging.resolve()  # systemd mounts on no path that holds a link.
        if self._storage.provider == "tmpfs":
            yield fstab.Entry("tmpfs", staging, "tmpfs", self._tmpfs_options)
        elif self._storage.provider == "loop":
            yield fstab.Entry(self._image, staging, "auto", "loop")
        elif device:
            uuid = run("blkid", "--probe", "--match-tag", "UUID", "--output", "value", device)
            yield fstab.Entry(f"UUID={uuid}", staging, "auto", "defaults")
        elif self._storage.provider == "rootfs":
            # systemd would make a missing source anew, and empty, unless a link is in the way.
            self._point_link_at(staging)
            source = self._link
        else:
            return  # systemd cannot tell whether the cloud has mounted it yet.
        if not self._is_linked():
            options = "bind,ro" if self._storage.read_only else "bind"
            yield fstab.Entry(source, self._target.resolve(), "none", options)

    def _mount_at_boot(self, entries: Sequence[fstab.Entry]) -> None:
        own = self._staging.resolve(), self._link
        changed = fstab.set_entries(self._root / "etc/fstab", own, entries)
        # Until it reloads, systemd would mount a removed entry again as any service starts.
        if changed and not entries and (self._root / "run/systemd/system").is_dir():
            run("systemctl", "daemon-reload")

    def _is_linked(self) -> bool:
        return self._target.is_symlink() and self._target.readlink() == self._staging

    def _is_bound(self, identity: Identity | None = None) -> bool:
        found = _identity(self._target)
        return found is not None and found in (identity, self.identity())


def _identity(folder: Path) -> Identity | None:
    if not folder.exists():
        return None
    facts = folder.stat()
    return facts.st_dev, facts.st_ino


def _memory_mib() -> int:
    rows = map(str.split, Path("/proc/meminfo").read_text().splitlines())
    return sum(int(row[1]) for row in rows if row[0] in ("MemTotal:", "SwapTotal:")) >> 10
