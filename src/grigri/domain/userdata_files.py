"""The files and certificates in cloudinit-userdata, read by cloud-init's rules."""

import base64
from collections.abc import Mapping
from dataclasses import field
from typing import Any

from grigri.domain.errors import Invalid
from grigri.domain.frozen import frozen

FILE_KEYS = ("write_files", "ca_certs", "ca-certs")

_BASE64 = ("b64", "base64")
_GZIP = tuple(f"{packed}+{text}" for packed in ("gz", "gzip") for text in _BASE64)


@frozen
class File:
    path: str
    content: bytes | None = field(repr=False)  # None: it has only a `source`, to download
    gzipped: bool
    mode: int
    owner: str  # as chown takes it; may be empty
    append: bool
    defer: bool  # until the packages are installed


@frozen
class Certificates:
    trusted: tuple[str, ...]
    remove_defaults: bool


def parse_files(document: Mapping[str, Any]) -> list[File]:
    entries = document.get("write_files") or []
    if not isinstance(entries, list):
        raise Invalid("write_files is not a list", cure='start each entry\'s line with "- "')
    return [_file(f"write_files[{index}]", entry) for index, entry in enumerate(entries)]


def parse_certificates(document: Mapping[str, Any]) -> Certificates | None:
    key = "ca_certs" if "ca_certs" in document else "ca-certs"
    if key not in document:
        return None
    if not isinstance(given := document[key], dict):
        raise Invalid(f"{key} is not a mapping", cure='list the certificates under "trusted:"')
    trusted = given.get("trusted") or []
    trusted = trusted if isinstance(trusted, list) else [trusted]
    if not all(isinstance(each, str) for each in trusted):
        raise Invalid(f"{key}.trusted holds more than text", cure="give each certificate in PEM")
    remove_defaults = given.get("remove_defaults", given.get("remove-defaults"))
    return Certificates(tuple(trusted), bool(remove_defaults))


def is_true(value: object) -> bool:
    return str(value).strip().lower() in ("true", "1", "on", "yes")


def _file(place: str, entry: Any) -> File:
    path = entry.get("path") if isinstance(entry, dict) else None
    if not (path and isinstance(path, str) and path.isprintable()):
        raise Invalid(f"{place} has no usable path", cure='give it one, like "path: /etc/motd"')
    encoding = str(entry.get("encoding")).strip().lower()
    return File(
        path=path if path.startswith("/") else f"/{path}",
        content=_content(place, entry, encoding),
        gzipped=encoding in _GZIP,
        mode=_mode(place, entry.get("permissions")),
        owner=_owner(place, entry.get("owner", "root:root")),
        append=is_true(entry.get("append")),
        defer=is_true(entry.get("defer")),
    )


def _content(place: str, entry: dict[str, Any], encoding: str) -> bytes | None:
    if (content := entry.get("content")) is None:
        return None if entry.get("source") else b""
    if not isinstance(content, str):
        raise Invalid(f"{place}.content is not text", cure='quote it, or write "content: |"')
    if encoding in ("gz", "gzip"):
        raise Invalid(f"{place}.content cannot be binary", cure='use "encoding: gz+b64"')
    try:
        return base64.b64decode(content) if encoding in (*_BASE64, *_GZIP) else content.encode()
    except ValueError:
        raise Invalid(f"{place}.content is not in its encoding") from None


def _mode(place: str, given: object) -> int:
    """YAML has made a number of 0644 already."""
    text = "644" if given is None else f"{given:o}" if isinstance(given, int) else str(given)
    try:
        mode = int(text, 8)
    except ValueError:
        mode = -1
    if not 0 <= mode <= 0o7777:
        raise Invalid(f"{place}.permissions is not a mode", cure='write it like "0644"')
    return mode


def _owner(place: str, given: object) -> str:
    if not (isinstance(text := given or "", str) and text.isprintable()):
        raise Invalid(f"{place}.owner is not a name", cure='write it like "root:root"')
    user, _, group = (
        "" if name.lower() in ("-1", "none") else name
        for name in map(str.strip, text.partition(":"))
    )
    return f"{user}:{group}" if group else user
