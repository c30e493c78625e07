"""A backup's file: a .tar.gz that is written and read in one pass, a small member at a time.

    FORMAT            the number of this layout, which every later one also puts first
    manifest.json     a `Manifest`
    secrets.key
    tables/NAME/N     pieces of tables, each after those that it refers to
    SHA256            the digest of the names and contents of all the above, in order

A reader is known to have read a sound file only once it has reached the end.
"""

import gzip
import hashlib
import io
import json
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, cast

from grigri.domain.errors import GrigriError, Invalid, Unsupported, quoted
from grigri.wire.backups import Manifest
from grigri.wire.codec import decode, encode

FORMAT = 1
MAX_MEMBER_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 256 * 2**30
_MAX_HEADER_BYTES = 64 * 1024
_FORMAT, _MANIFEST, _KEY, _DIGEST = "FORMAT", "manifest.json", "secrets.key", "SHA256"

Piece = tuple[str, bytes]  # a table's name, and some of its rows


def write_archive(file: IO[bytes], manifest: Manifest, key: bytes, pieces: Iterable[Piece]) -> None:
    digest, total = hashlib.sha256(), 0
    with (
        gzip.GzipFile("", "wb", 1, file) as packed,
        tarfile.open(fileobj=packed, mode="w|") as archive,
    ):

        def add(name: str, content: bytes) -> None:
            nonlocal total
            total += len(content)
            _check_size(len(content), total)
            member = tarfile.TarInfo(name)
            member.size, member.mode, member.mtime = len(content), 0o600, int(manifest.created)
            archive.addfile(member, io.BytesIO(content))
            digest.update(_summary(name, content))

        add(_FORMAT, b"%d\n" % FORMAT)
        add(_MANIFEST, encode(manifest))
        add(_KEY, key)
        for number, (table, rows) in enumerate(pieces):
            add(f"tables/{table}/{number}", rows)
        add(_DIGEST, digest.hexdigest().encode())


def read_archive(file: IO[bytes]) -> tuple[Manifest, bytes, Iterator[Piece]]:
    """The manifest, the key and the pieces. A fault further on is raised by the iterator."""
    members = _checked(_members(file))
    number = _next(members, _FORMAT).strip()
    if number != b"%d" % FORMAT:
        raise Unsupported(
            f"its format is {quoted(number.decode(errors='replace'))}, "
            f"and this grigri reads only {FORMAT}",
            cure="install a newer grigri",
        )
    text = _next(members, _MANIFEST)
    try:
        manifest = decode(Manifest, json.loads(text))
    except (GrigriError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise _damaged("its manifest cannot be read") from None
    key = _next(members, _KEY)
    return manifest, key, ((name.rpartition("/")[0][7:], rows) for name, rows in members)


def check_archive(file: IO[bytes]) -> Manifest:
    manifest, _, pieces = read_archive(file)
    for _piece in pieces:
        pass
    return manifest


def _summary(name: str, content: bytes) -> bytes:
    return name.encode(errors="replace") + b"\0" + hashlib.sha256(content).digest()


def _next(members: Iterator[tuple[str, bytes]], wanted: str) -> bytes:
    name, content = next(members, ("", b""))
    if name != wanted:
        raise Invalid("it is not a backup of grigri's", cure="make one with 'grigri create-backup'")
    return content


def _checked(members: Iterator[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    digest = hashlib.sha256()
    for name, content in members:
        if name == _DIGEST:
            if content != digest.hexdigest().encode() or next(members, None):
                raise _damaged("it does not match its checksum")
            return
        digest.update(_summary(name, content))
        yield name, content
    raise _damaged("it ends before its checksum")


def _members(file: IO[bytes]) -> Iterator[tuple[str, bytes]]:
    stream, total = _LimitedReader(gzip.GzipFile(mode="rb", fileobj=file)), 0
    try:
        with tarfile.open(fileobj=cast("IO[bytes]", stream), mode="r|") as archive:
            for member in archive:
                total += max(member.size, tarfile.BLOCKSIZE)
                _check_size(member.size, total)
                stream.limit = member.size + _MAX_HEADER_BYTES
                if not member.isfile() or not (content := archive.extractfile(member)):
                    raise _damaged(f"its member {quoted(member.name)} is not a file")
                yield member.name, content.read()
        while stream.read(tarfile.RECORDSIZE):  # gzip's own checksum comes last
            pass
    except EOFError:
        raise _damaged("it is cut short") from None
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, ValueError) as error:
        if str(error).startswith("Not a gzipped file") and not total:
            cure = "if a browser or an archiver has made a .tar of the backup, run gzip on that"
            raise Invalid("it is not a .tar.gz", cure=cure) from None
        raise _damaged("it is not a sound .tar.gz") from None


class _LimitedReader:
    """`tarfile` would read a header of any size into memory."""

    def __init__(self, stream: gzip.GzipFile) -> None:
        self._stream = stream
        self.limit = _MAX_HEADER_BYTES

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self.limit -= len(data)
        if self.limit < 0:
            raise _damaged("it holds more than its members")
        return data


def _check_size(member: int, total: int) -> None:
    if member > MAX_MEMBER_BYTES or total > MAX_UNPACKED_BYTES:
        raise Invalid(
            f"it is past a backup's limits of {MAX_MEMBER_BYTES >> 20} MiB a member "
            f"and {MAX_UNPACKED_BYTES >> 30} GiB in all"
        )


def _damaged(why: str) -> Invalid:
    return Invalid(
        f"the backup is damaged: {why}",
        cure="use a copy that is as create-backup wrote it, or another backup",
    )
