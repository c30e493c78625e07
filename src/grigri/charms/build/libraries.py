"""The `charm-libs` that a source lacks, from the store. They go into the build, not the source."""

import hashlib
import json
import os
import re
import time
import zipfile
from collections.abc import Iterator
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote

from grigri.charms.build.context import Context
from grigri.charms.cache import cached
from grigri.charms.charmhub import is_online
from grigri.charms.documents import MAX_DOCUMENT_BYTES
from grigri.charms.fields import Fields
from grigri.charms.source import Source, read_source, reporting_os_errors
from grigri.charms.tree import Entry, Tree, write_folder
from grigri.domain.errors import Invalid, NotFound, Unavailable, failing_to, quoted
from grigri.domain.frozen import frozen


@frozen
class Library:
    charm: str
    module: str
    api: int
    patch: int | None  # None for the newest

    def __str__(self) -> str:
        patch = "" if self.patch is None else f".{self.patch}"
        return f"{self.charm}.{self.module} {self.api}{patch}"

    @property
    def path(self) -> str:
        return f"lib/charms/{self.charm.replace('-', '_')}/v{self.api}/{self.module}.py"


def missing_libraries(source: Source, context: Context) -> Tree:
    """As in charmcraft, a library that the source has is kept, whatever its patch version."""
    files = {}
    for library in map(_parse, source.charmcraft.listed_sections("charm-libs")):
        if not (source.folder / library.path).is_file():
            files[library.path] = Entry.of_bytes(_content(library, context))
    return files


def update_libraries(folder: Path, url: str) -> list[Library]:
    """Write every declared library into the source, once all of them have been fetched."""
    with reporting_os_errors():
        declared = read_source(folder).charmcraft.listed_sections("charm-libs")
        libraries = list(map(_parse, declared))
        files = {each.path: Entry.of_bytes(_fetch(each, url)) for each in libraries}
        write_folder(files, folder.resolve(), top=folder.resolve())
    return libraries


def _parse(spec: Fields) -> Library:
    name = re.fullmatch(r"([a-z][a-z0-9_-]*)\.([a-z][a-z0-9_]*)", spec.required_text("lib"))
    if not name:
        raise spec.invalid("invalid name", "lib", cure="write it like my-charm.my_library")
    # Unquoted, 1.10 reaches here as the number 1.1.
    text = "" if isinstance(spec.raw.get("version"), float) else spec.prose("version")
    if not (version := re.fullmatch(r"([0-9]{1,9})(?:\.([0-9]{1,9}))?", text)):
        raise spec.invalid("invalid version", "version", cure='write it like "1" or "1.15"')
    patch = int(version[2]) if version[2] else None
    return Library(name[1].replace("_", "-"), name[2], int(version[1]), patch)


def _content(library: Library, context: Context) -> bytes:
    url = context.store_url()
    if not is_online(url):
        return _fetch(library, url)

    def download(draft: Path) -> None:
        context.progress(f"Downloading the charm library {library}")
        draft.write_bytes(_fetch(library, url))

    day = time.strftime("%F") if library.patch is None else ""  # the newest patch may change
    key = hashlib.sha256(f"{url} {library} {day}".encode()).hexdigest()[:32]
    return cached(context.cache / "libraries" / key, download).read_bytes()


def _fetch(library: Library, url: str) -> bytes:
    with failing_to(f"get the charm library {quoted(library)}"):
        if is_online(url):
            return _from_charmhub(library, url.rstrip("/"))
        # Unlike pathlib's, this leaves an unknown ~user as it is.
        folder = os.path.expanduser(url.removeprefix("file://"))  # noqa: PTH111
        return _from_folder(library, Path(folder))


def _from_charmhub(library: Library, url: str) -> bytes:
    ask = partial(_ask, url)
    version = {"api": library.api} | ({} if library.patch is None else {"patch": library.patch})
    wanted = {"charm-name": library.charm, "library-name": library.module, **version}
    try:
        found = ask("POST", "bulk", json=[wanted])["libraries"]
        if not found:
            raise _not_in_store()
        path = f"{library.charm}/{quote(found[0]['library-id'], safe='')}"
        reply = ask("GET", path, params={"api": library.api, "patch": found[0]["patch"]})
        content: bytes = reply["content"].encode()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        cause = "the store does not answer as Charmhub does"
        raise Unavailable(cause, cure="check charmhub-url") from None
    return content


def _ask(url: str, method: str, path: str, **options: Any) -> Any:
    from grigri import downloads

    address = f"{url}/v1/charm/libraries/{path}"
    status, body = downloads.request(method, address, most_bytes=MAX_DOCUMENT_BYTES, **options)
    # Charmhub calls the name of an unknown charm a bad request.
    if status in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND):
        raise _not_in_store()
    if status != HTTPStatus.OK:
        raise downloads.refusal(address, status)
    return json.loads(body)


def _not_in_store() -> NotFound:
    return NotFound("the store has none", cure="check its name and version in charm-libs")


def _from_folder(library: Library, store: Path) -> bytes:
    copies = {_patch(content): content for content in _copies(library, store)}
    patch = max(copies, default=0) if library.patch is None else library.patch
    if patch not in copies:
        other = f" has only patch {max(copies)}" if copies else " has none"
        cure = f"put it there as {library.path}, or in {library.charm}.charm"
        raise NotFound(f"the store {quoted(store, 300)}{other}", cure=cure)
    return copies[patch]


def _copies(library: Library, store: Path) -> Iterator[bytes]:
    """From the archives of the charm that publishes it, and then from the store's own lib/."""
    for path in sorted(store.glob("*.charm")):
        if path.stem.partition("_")[0] == library.charm:
            try:
                with zipfile.ZipFile(path) as archive, archive.open(library.path) as member:
                    yield member.read(MAX_DOCUMENT_BYTES)
            except KeyError:
                continue
            except zipfile.BadZipFile:
                raise Invalid(f"{quoted(path.name)} in the store is corrupt") from None
    if (store / library.path).is_file():
        yield (store / library.path).read_bytes()


def _patch(content: bytes) -> int:
    found = re.search(rb"(?m)^LIBPATCH\b[^=\n]*=\s*([0-9]{1,9})", content)
    return int(found[1]) if found else 0
