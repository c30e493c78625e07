"""Unpacking a root filesystem, with its owners, modes, times and links.

Every path is resolved as the machine would resolve it, so no entry lands outside the root. Devices
and pipes are left out, and of extended attributes only file capabilities are kept.

GNU tar cannot do this job: it makes devices, takes a tarball that is cut between two entries for
a whole one, has no limits on size or ids, and will not write through a link that holds "..".
"""

import lzma
import os
import shutil
import tarfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from grigri.clouds.local.roots import within
from grigri.domain.errors import Invalid, quoted
from grigri.id_maps import IDS

MOST_BYTES = 16 * 2**30
MOST_ENTRIES = 500_000
MOST_DEPTH = 100
_DAMAGE = (tarfile.TarError, lzma.LZMAError, zlib.error, EOFError, ValueError, OverflowError)
_CAPABILITY = "security.capability"
_ZSTD = b"\x28\xb5\x2f\xfd"


def unpack(tarball: BinaryIO, root: Path, *, owners: bool, advanced: Callable[[], None]) -> int:
    """Fill a new folder, and return the size of its files."""
    root.mkdir(0o755)
    try:
        with _open(tarball) as archive:
            size = 0
            for count, entry in enumerate(archive, 1):
                size += entry.size
                _check_limits(entry, count, size)
                _extract(archive, entry, root, owners=owners)
                advanced()
            _check_end(archive)
            return size
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # the host's fault, not the tarball's
            raise
        raise Invalid(f"the tarball is damaged: {error}", cure="fetch or make it again") from None


def _open(tarball: BinaryIO) -> tarfile.TarFile:
    tarball.seek(0)
    if tarball.read(len(_ZSTD)) == _ZSTD:
        raise Invalid("the tarball is compressed with zstd", cure="run unzstd on it first")
    tarball.seek(0)
    try:
        return tarfile.open(fileobj=tarball, encoding="utf-8")
    except tarfile.ReadError:
        cure = "give a root filesystem as .tar, .tar.gz, .tar.xz or .tar.bz2, not a disk image"
        raise Invalid("it is not a tarball", cure=cure) from None


def _check_limits(entry: tarfile.TarInfo, count: int, size: int) -> None:
    if count > MOST_ENTRIES or size > MOST_BYTES:
        limits = f"{MOST_BYTES >> 30} GiB or {MOST_ENTRIES:,} entries"
        raise Invalid(f"the tarball holds more than {limits}", cure="use a smaller image")
    if entry.name.count("/") > MOST_DEPTH:
        raise Invalid(f"{quoted(entry.name)} is more than {MOST_DEPTH} folders deep")
    if not (0 <= entry.uid < IDS and 0 <= entry.gid < IDS):
        cure = "make the tarball with the owners that a machine would see"
        raise Invalid(f"{quoted(entry.name)} has a user or group id above {IDS - 1}", cure=cure)


def _check_end(archive: tarfile.TarFile) -> None:
    """tarfile takes a broken header for the end, and stops short of the compressor's checksum."""
    assert archive.fileobj
    archive.fileobj.seek(archive.offset)
    rest = archive.fileobj.read(2**24)
    if not rest or rest.strip(b"\0"):
        raise EOFError("it has no proper end")


def _place(root: Path, name: str) -> Path:
    path = PurePosixPath(name)
    if ".." in path.parts:
        raise Invalid(f"{quoted(name)} leads out of its folder", cure="make the tarball again")
    return within(root, str(path.parent)) / path.name


def _extract(archive: tarfile.TarFile, entry: tarfile.TarInfo, root: Path, *, owners: bool) -> None:
    place = _place(root, entry.name)
    if entry.isdev() or place == root:
        return
    try:
        _create(archive, entry, place, root)
    except (FileExistsError, FileNotFoundError, IsADirectoryError, NotADirectoryError):
        raise ValueError(f"{quoted(entry.name)} does not fit the entries before it") from None
    if entry.islnk():
        return
    if owners:
        os.chown(place, entry.uid, entry.gid, follow_symlinks=False)
    if not entry.issym():
        place.chmod(entry.mode & 0o7777)
    if entry.isfile() and (capabilities := entry.pax_headers.get(f"SCHILY.xattr.{_CAPABILITY}")):
        # Last, as a change of owner clears them.
        os.setxattr(place, _CAPABILITY, capabilities.encode(errors="surrogateescape"))
    os.utime(place, (entry.mtime, entry.mtime), follow_symlinks=False)


def _create(archive: tarfile.TarFile, entry: tarfile.TarInfo, place: Path, root: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    if place.is_symlink() or place.is_file():
        place.unlink()
    if entry.isdir():
        place.mkdir(exist_ok=True)
    elif entry.issym():
        place.symlink_to(entry.linkname)
    elif entry.islnk():
        os.link(_place(root, entry.linkname), place, follow_symlinks=False)
    elif content := archive.extractfile(entry):
        with content, place.open("xb") as file:
            shutil.copyfileobj(content, file)
