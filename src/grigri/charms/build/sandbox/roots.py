"""The sandbox's root filesystem: a base's image, or the host's programs without its private files.

Either way, what is written lands in the build's own folder.
"""

import contextlib
import os
import platform
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from grigri.charms.build.sandbox.init import Mounts
from grigri.domain.bases import Base

_PROGRAMS = ("usr", "bin", "sbin", "lib", "lib32", "lib64")
# The package manager's state. Its bulk is only ever replaced whole, and so needs no copy.
_STATE = ("var/lib/dpkg", "var/lib/apt", "var/lib/ucf", "var/cache/debconf")
_BULK = ("/var/lib/dpkg/info", "/var/lib/apt/lists")
_EMPTY = (
    *("home", "opt", "run/lock", "srv", "tmp", "var/tmp", "var/log/apt"),
    *("var/cache/apt/archives/partial", "var/cache/ldconfig"),
)
_RESOLVER = ("etc/resolv.conf", "etc/hosts")


def host_base() -> Base | None:
    with contextlib.suppress(OSError, KeyError):
        release = platform.freedesktop_os_release()
        return Base(release["ID"], release["VERSION_ID"])
    return None


def image_root(folder: Path, image: Path) -> Mounts:
    _share_resolver(folder / "upper")
    return Mounts(overlays={"": str(image)}, writable={}, read_only={}, hidden=[])


def host_root(folder: Path) -> Mounts:
    """Only the host's programs, packages and the part of /etc that any user may read."""
    root, upper = folder / "root", folder / "upper"
    for name in _EMPTY:
        _make_folder(root / name)
    for name in ("tmp", "var/tmp"):
        (root / name).chmod(0o1777)
    _repeat(Path("/etc"), root / "etc", with_files=True)
    _share_resolver(root)
    overlays = {}
    for name in (*_PROGRAMS, *_STATE):
        if (source := Path("/", name)).is_symlink() and name in _PROGRAMS:
            (root / name).symlink_to(source.readlink())
        elif source.is_dir():
            overlays[name] = str(source)
            _make_folder(upper / name)
            # To an ordinary user's namespace the host's folders are nobody's, even in an overlay.
            if os.geteuid():
                _repeat(source, upper / name, with_files=name in _STATE)
            elif name in _STATE:
                _cover(_private(source), upper)
    # Root could read a private file anywhere, and an ordinary user has files only in /usr/local.
    searched = ["usr/local"] if os.geteuid() else [name for name in _PROGRAMS if name in overlays]
    private = [path for name in searched for path in _private(Path("/", name))]
    if Path("/usr") in (home := Path.home().resolve()).parents:
        private.append(home)
    hidden = [str(path)[1:] for path in private]
    return Mounts(overlays=overlays, writable={}, read_only={}, hidden=hidden)


def _cover(private: Iterator[Path], upper: Path) -> None:
    """With empty files and folders, which unlike hidden ones can be locked and renamed from."""
    for path in private:
        cover = upper / path.relative_to("/")
        _make_folder(cover if path.is_dir() else cover.parent)
        if path.is_dir():
            os.setxattr(cover, "user.overlay.opaque", b"y")
        else:
            cover.touch()


def _share_resolver(root: Path) -> None:
    """The network is the host's, and so are its names."""
    _make_folder(root / "etc")
    for name in _RESOLVER:
        (root / name).unlink(missing_ok=True)
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(Path("/", name), root / name)


def _make_folder(path: Path) -> None:
    """With the usual mode, whatever the user's umask."""
    if not path.is_dir():
        _make_folder(path.parent)
        path.mkdir()
        path.chmod(0o755)


def _is_public(entry: os.DirEntry[str]) -> bool:
    needed = stat.S_IROTH | (stat.S_IXOTH if entry.is_dir(follow_symlinks=False) else 0)
    return entry.stat(follow_symlinks=False).st_mode & needed == needed


def _entries(folder: Path | os.DirEntry[str]) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _private(folder: Path | os.DirEntry[str]) -> Iterator[Path]:
    for entry in _entries(folder):
        with contextlib.suppress(FileNotFoundError):
            if not _is_public(entry):
                yield Path(entry)
            elif entry.is_dir(follow_symlinks=False):
                yield from _private(entry)


def _repeat(source: Path, copy: Path, *, with_files: bool) -> None:
    """Make the folders again as the user's own. A private file is repeated empty, or not at all."""
    _make_folder(copy)
    with_files = with_files and str(source) not in _BULK
    for entry in _entries(source):
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if entry.is_dir(follow_symlinks=False):
                if _is_public(entry):
                    _repeat(Path(entry), copy / entry.name, with_files=with_files)
                else:
                    _make_folder(copy / entry.name)
            elif entry.name in ("lock", "lock-frontend", "Lock", "passwords.dat"):
                (copy / entry.name).touch()
            elif with_files and (entry.is_symlink() or (entry.is_file() and _is_public(entry))):
                shutil.copy2(entry, copy / entry.name, follow_symlinks=False)
