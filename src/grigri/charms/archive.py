"""Reading a `.charm` file. One that is accepted is whole, within limits, and safe to unpack."""

import os
import re
import stat
import zipfile
import zlib
from pathlib import Path
from typing import BinaryIO

from grigri.charms import layout
from grigri.charms.documents import MAX_DOCUMENT_BYTES
from grigri.charms.layout import MAX_ARCHIVE_BYTES, MAX_FILES
from grigri.charms.metadata import Description, parse_charm
from grigri.domain.charm import CharmMeta
from grigri.domain.errors import Invalid, NotFound, quoted

# Everything that zipfile raises for damaged input.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    OverflowError,
)
_MAX_INDEX_BYTES = 200 * MAX_FILES
_REPACK = "pack or download the charm again"


def read_archive(file: Path | BinaryIO, *, verify: bool = True) -> CharmMeta:
    """Check the archive, and return what it declares. An open file must be seekable.

    Without `verify`, the checksums of the files that declare nothing are not compared.
    """
    if not isinstance(file, Path):
        return _read(file, verify)
    try:
        with file.open("rb") as opened:
            return _read(opened, verify)
    except (FileNotFoundError, NotADirectoryError):
        raise NotFound(f"no charm was found at {quoted(file, limit=300)}") from None
    except OSError as error:
        raise Invalid(f"cannot read {quoted(file, limit=300)}: {error.strerror}") from None


def _read(file: BinaryIO, verify: bool) -> CharmMeta:
    if file.seek(0, os.SEEK_END) > MAX_ARCHIVE_BYTES:
        raise Invalid(f"the charm is larger than the limit of {MAX_ARCHIVE_BYTES >> 20} MiB")
    try:
        archive = zipfile.ZipFile(_BoundedReads(file), metadata_encoding="utf-8")
    except UnicodeDecodeError:
        raise Invalid(
            "a file's name in the charm is not UTF-8", cure="make the archive with 'grigri pack'"
        ) from None
    except _DAMAGE:
        raise Invalid("the charm is not a zip archive, or is cut short", cure=_REPACK) from None
    with archive:
        members = _Members(archive)
        if not members.has_file("metadata.yaml"):
            raise Invalid(
                "the archive has no metadata.yaml at its top",
                cure="make it with 'grigri pack', or zip the folder's contents, not the folder",
            )
        meta = parse_charm(Description.load(members.read), python=layout.tied_python(members.paths))
        if verify:
            members.verify()
    return meta


class _BoundedReads:
    """zipfile reads the index in one call, and parses all of it before it can be counted."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def read(self, size: int = -1, /) -> bytes:
        if size > _MAX_INDEX_BYTES:
            raise Invalid(f"the archive's index is too large for the limit of {MAX_FILES} files")
        return self._file.read(size)

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def seekable(self) -> bool:
        return True


class _Members:
    """An archive's entries, once their paths, kinds, links and declared sizes have passed."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        entries = archive.infolist()
        layout.check_totals(len(entries), sum(entry.file_size for entry in entries))
        self.paths = _by_path(entries)
        self._leaves = {path: entry for path, entry in self.paths.items() if not entry.is_dir()}
        self._links = {
            path: self._target(entry)
            for path, entry in self._leaves.items()
            if stat.S_ISLNK(entry.external_attr >> 16)
        }
        layout.check_layout(self.paths, self._leaves, self._links)

    def has_file(self, name: str) -> bool:
        return layout.resolve(name, self._links) in self._leaves

    def read(self, name: str) -> bytes:
        entry = self._leaves.get(layout.resolve(name, self._links))
        return self._content(entry, MAX_DOCUMENT_BYTES) if entry else b""

    def verify(self) -> None:
        """Read every entry to its end, where zipfile compares its checksum."""
        for entry in self.paths.values():
            try:
                with self._archive.open(entry) as member:
                    while member.read(2**20):
                        pass
            except _DAMAGE:
                raise _corrupt(entry) from None

    def _target(self, entry: zipfile.ZipInfo) -> str:
        target = self._content(entry, layout.MAX_PATH_BYTES)
        if not target or b"\0" in target or len(target) > layout.MAX_PATH_BYTES:
            raise Invalid(f"link {quoted(entry.filename)} has no valid target")
        try:
            return target.decode()
        except UnicodeDecodeError:
            raise Invalid(f"the target of link {quoted(entry.filename)} is not UTF-8") from None

    def _content(self, entry: zipfile.ZipInfo, limit: int) -> bytes:
        """At most one byte past the limit, which is enough to tell that it was passed."""
        try:
            with self._archive.open(entry) as member:
                return member.read(limit + 1)
        except _DAMAGE:
            raise _corrupt(entry) from None


def _by_path(entries: list[zipfile.ZipInfo]) -> dict[str, zipfile.ZipInfo]:
    paths: dict[str, zipfile.ZipInfo] = {}
    for entry in entries:
        path = layout.clean_path(entry.orig_filename)
        if not path and not entry.filename.endswith("/"):
            raise Invalid("the archive has a file without a name")
        # A name on Linux may hold a backslash too, such as a systemd unit's with \x2d.
        if "/" not in path and re.search(r"\\(?!x[0-9a-f]{2})", path):
            raise Invalid(
                f"the path {quoted(path)} has Windows' backslashes between its folders",
                cure="make the archive with 'grigri pack', or with zip",
            )
        if path in paths:
            raise Invalid(f"{quoted(path)} is in the archive twice", cure=_REPACK)
        _check_kind(entry)
        paths[path] = entry
    return paths


def _check_kind(entry: zipfile.ZipInfo) -> None:
    name = quoted(entry.filename)
    kinds = (stat.S_IFDIR,) if entry.is_dir() else (stat.S_IFREG, stat.S_IFLNK)
    if stat.S_IFMT(entry.external_attr >> 16) not in (0, *kinds):
        raise Invalid(f"{name} is not a file, a folder or a link")
    if entry.flag_bits & 1:
        raise Invalid(f"{name} is encrypted")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Invalid(f"{name} is compressed by a method other than deflate", cure=_REPACK)


def _corrupt(entry: zipfile.ZipInfo) -> Invalid:
    return Invalid(f"{quoted(entry.filename)} in the archive is corrupt", cure=_REPACK)
