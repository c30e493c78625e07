"""A bundle's or an overlay's file, and the files that it names.

An archive is someone else's work, so it can name only what is inside it. Text that a client
sent to the controller can name no file at all.
"""

import os
import posixpath
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

from grigri.charms.documents import MAX_DOCUMENT_BYTES, ParsedYaml, read_bytes
from grigri.charms.fields import Fields
from grigri.domain.errors import Invalid, NotFound, quoted
from grigri.domain.frozen import frozen

BUNDLE_FILE = "bundle.yaml"
_TYPED_FIELDS = ("options", "resources", "revision", "num_units", "scale", "expose", "trust")


@frozen
class BundleFile:
    path: Path
    is_archive: bool = False
    sent: str | None = None  # its text, if `path` is only what to call it

    @classmethod
    def at(cls, path: Path) -> "BundleFile":
        """`path` is a YAML file, or a folder or an archive that holds a bundle.yaml."""
        if path.is_dir():
            return cls(path / BUNDLE_FILE)
        return cls(path, path.is_file() and zipfile.is_zipfile(path))

    def documents(self) -> tuple[list[Fields], set[str]]:
        """With the top keys under which anchors are defined."""
        source = quoted(self.path, limit=300)
        data: bytes | str | None = self.sent
        if data is None:
            data = self.read(BUNDLE_FILE) if self.is_archive else read_bytes(self.path)
        parsed = ParsedYaml(data, source=source)
        found = map(_with_text, parsed.documents(), parsed.documents(as_written=True))
        documents = [Fields(each, source) for each in found if each is not None]
        return documents, parsed.keys_with_anchors

    def is_upload(self, name: str) -> bool:
        """Whether it is the name that the controller gave to a charm or a resource."""
        given = r"local:([a-z0-9]+/)?[a-z][a-z0-9-]*-[0-9]+|pending-[0-9a-f]+"
        return self.sent is not None and re.fullmatch(given, name) is not None

    def locate(self, name: str) -> Path:
        if self.sent is not None:
            raise Invalid(
                f"a bundle that is sent to the controller cannot name the path {quoted(name)}",
                cure="deploy it with 'grigri deploy', which reads the files here",
            )
        if self.is_archive:
            raise Invalid(
                f"a bundle in an archive cannot name the path {quoted(name)}",
                cure="unpack it, and deploy the folder",
            )
        if not name.isprintable():
            raise Invalid(f"the path {quoted(name)} holds a control character", cure="remove it")
        path = Path(name).expanduser() if name.startswith("~/") else Path(name)
        return Path(os.path.realpath(self.path.parent / path))

    def read(self, name: str) -> bytes:
        try:
            data = self._read_member(name) if self.is_archive else self._read_file(name)
        except (KeyError, FileNotFoundError, NotADirectoryError):
            raise NotFound(f"file {quoted(name)} not found for {quoted(self.path, 300)}") from None
        except OSError as error:
            raise Invalid(f"cannot read {quoted(name)}: {error.strerror or error}") from None
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError) as error:
            raise Invalid(f"cannot read {quoted(name)}: {error}") from None
        if len(data) > MAX_DOCUMENT_BYTES:
            limit = MAX_DOCUMENT_BYTES // 2**20
            raise Invalid(f"{quoted(name)} is larger than the limit of {limit} MiB")
        return data

    def _read_file(self, name: str) -> bytes:
        with self.locate(name).open("rb") as file:
            return file.read(MAX_DOCUMENT_BYTES + 1)

    def _read_member(self, name: str) -> bytes:
        with (
            zipfile.ZipFile(self.path, metadata_encoding="utf-8") as archive,
            archive.open(posixpath.normpath(name)) as file,
        ):
            return file.read(MAX_DOCUMENT_BYTES + 1)


def _with_text(typed: Any, written: Any, path: tuple[str, ...] = ()) -> Any:
    """A scalar in a text field keeps its text, so that the channel 1.30 is not 1.3."""
    if typed is None or (len(path) == 3 and path[2] in _TYPED_FIELDS):
        return typed
    if isinstance(typed, dict):
        return {key: _with_text(typed[key], written[key], (*path, key)) for key in typed}
    if isinstance(typed, list):
        return [_with_text(*pair, (*path, "")) for pair in zip(typed, written, strict=True)]
    return written
