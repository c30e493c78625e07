"""A machine's disk: its own writable layer, over a root filesystem that is never written."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

_SYSTEM_FOLDERS = ("bin", "etc", "lib", "lib32", "lib64", "opt", "sbin", "srv", "usr", "var")


@dataclass(frozen=True)
class Lower:
    """The root filesystem that machines start from."""

    root: Path
    privileged: bool

    @property
    def system_folders(self) -> list[str]:
        paths = (self.root / name for name in _SYSTEM_FOLDERS)
        return [path.name for path in paths if path.is_dir() and not path.is_symlink()]

    @property
    def overlays(self) -> list[str]:
        """The folders that get an overlay each.

        One overlay of everything lets a rename cross folders, as on a real disk. But only root
        may mount it, and it leaves out the filesystems that are mounted below.
        """
        folders = self.system_folders
        whole = self.privileged and not any((self.root / name).is_mount() for name in folders)
        return ["."] if whole else folders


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
        os.setxattr(made, f"{'trusted' if self.lower.privileged else 'user'}.overlay.opaque", b"y")
        made.chmod(mode)

    def write(self, path: str, text: str, mode: int = 0o644) -> None:
        file = self._place(path)
        file.touch(0o600)
        file.write_text(text, encoding="utf-8")
        file.chmod(mode)

    def link(self, path: str, target: str) -> None:
        self._place(path).symlink_to(target)

    def remove(self, path: str) -> None:
        if os.path.lexists(self.lower.root / path):
            os.mknod(self._place(path), stat.S_IFCHR, os.makedev(0, 0))  # a whiteout

    def _place(self, path: str) -> Path:
        return self.folder(Path(path).parent) / Path(path).name
