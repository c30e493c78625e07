"""A machine's disk: its own writable layer, over a root filesystem that is never written."""

import errno
import functools
import os
import stat
from dataclasses import dataclass
from pathlib import Path

from grigri.clouds.protocol import PermanentFailure

_SYSTEM_FOLDERS = ("bin", "etc", "lib", "lib32", "lib64", "opt", "sbin", "srv", "usr", "var")


@dataclass(frozen=True)
class Lower:
    """The root filesystem that machines start from."""

    root: Path
    privileged: bool
    is_image: bool = False  # and so holds no mounts, and belongs to the machines' own users
    skeleton: Path | None = None  # where that layer is kept, if one is needed

    @property
    def needs_skeleton(self) -> bool:
        return not (self.privileged or self.is_image)

    @property
    def needs_mask(self) -> bool:
        return self.privileged and not self.is_image

    @property
    def system_folders(self) -> list[str]:
        paths = (self.root / name for name in _SYSTEM_FOLDERS)
        return [path.name for path in paths if path.is_dir() and not path.is_symlink()]

    @functools.cached_property
    def replaced_folders(self) -> set[str]:
        """Where the skeleton stands alone: an ordinary user cannot overlay a folder with mounts,
        and no layer of an overlay may lie inside another."""
        table = Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()
        obstacles = [Path(line.split()[4]) for line in table]
        obstacles += [self.skeleton] if self.skeleton else []
        optional = (name for name in ("opt", "srv") if _holds_any(self.root / name, obstacles))
        return {"etc", "var", *optional}

    def overlays(self) -> dict[str, list[str]]:
        """The folders that get an overlay each, with their lower layers from the top down.

        One overlay of everything lets a rename cross folders, as on a real disk. But only root
        may mount it over the host's, and it leaves out the filesystems that are mounted below.
        """
        folders = self.system_folders
        if self.needs_skeleton:
            return {name: self._under_skeleton(name) for name in folders}
        if any((self.root / name).is_mount() for name in folders):
            return {name: [str(self.root / name)] for name in folders}
        return {".": [str(self.root)]}

    def _under_skeleton(self, name: str) -> list[str]:
        assert self.skeleton
        if name in self.replaced_folders:
            return [str(self.skeleton / name)]
        if self.skeleton.is_relative_to(self.root / name):
            raise PermanentFailure(
                f"without root, the host's /{name} cannot be part of a machine that is kept in it",
                cure=f"keep GRIGRI_DATA outside /{name}, or run 'grigri add-image'",
            )
        return [str(self.skeleton / name), str(self.root / name)]


def _holds_any(folder: Path, paths: list[Path]) -> bool:
    return any(folder in path.parents for path in paths)


class Layer:
    """Writes the changes that a layer makes to the lower one. Paths have no leading slash."""

    def __init__(self, top: Path, lower: Lower) -> None:
        self._top = top
        self.lower = lower
        top.mkdir()
        top.chmod(0o755)
        for name in lower.system_folders:
            self.folder(name)
        for name in _SYSTEM_FOLDERS:
            if (lower.root / name).is_symlink():
                self.link(name, str((lower.root / name).readlink()))

    def folder(self, path: str | Path) -> Path:
        """Make a folder that merges with the lower one's, and so needs its owner and mode."""
        made, below = self._top / path, self.lower.root / path
        if not made.is_dir():
            self.folder(Path(path).parent)
            made.mkdir()
            found = below.stat() if os.access(below, os.F_OK) else None
            made.chmod(stat.S_IMODE(found.st_mode) | stat.S_IRWXU if found else 0o755)
            if found and self.lower.privileged:
                os.chown(made, found.st_uid, found.st_gid)
        return made

    def empty(self, path: str | Path, mode: int = 0o755) -> None:
        """Make a folder that shows nothing of the lower one's."""
        made = self.folder(path)
        scope = "trusted" if self.lower.privileged else "user"
        try:
            os.setxattr(made, f"{scope}.overlay.opaque", b"y")
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.EPERM):
                raise
            raise PermanentFailure(
                f"the filesystem of {self._top.parent} cannot hold a machine's disk",
                cure="keep GRIGRI_DATA on ext4, XFS or Btrfs",
            ) from None
        made.chmod(mode)

    def write(self, path: str, content: str | bytes, mode: int = 0o644) -> None:
        file = self._place(path)
        file.touch(0o600)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        file.chmod(mode)

    def link(self, path: str, target: str) -> None:
        self._place(path).unlink(missing_ok=True)
        self._place(path).symlink_to(target)

    def remove(self, path: str) -> None:
        if os.path.lexists(self.lower.root / path):
            os.mknod(self._place(path), stat.S_IFCHR, os.makedev(0, 0))  # a whiteout

    def _place(self, path: str) -> Path:
        return self.folder(Path(path).parent) / Path(path).name
