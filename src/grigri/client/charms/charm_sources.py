"""From what a user calls a charm to an upload: read, built or downloaded, with its resources.

What only the store or a resource needs is imported on use, as a local charm is deployed most often.
"""

from __future__ import annotations

import hashlib
import os
import re
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from grigri.charms.source import read_charm
from grigri.client.api import Client
from grigri.client.cache import cache_folder
from grigri.client.notices import notices
from grigri.domain.bases import Base, Runtime
from grigri.domain.charm import CharmMeta, Origin
from grigri.domain.errors import Invalid, NotFound, Unsupported, quoted
from grigri.domain.frozen import frozen
from grigri.wire.applications import ChooseRuntime
from grigri.wire.charms import CharmInfo, FindCharm, HasUpload
from grigri.wire.resources import MAX_RESOURCE_BYTES, GivenResource

if TYPE_CHECKING:
    from grigri.charms.charmhub.entries import StoreEntry


@frozen
class Located:
    path: Path
    entry: StoreEntry | None = None
    base: str | None = None  # that its URL implies
    deployed: CharmInfo | None = None  # to be kept, if a folder differs only in git's version

    @cached_property
    def meta(self) -> CharmMeta:
        return read_charm(self.path)


@frozen
class PreparedCharm:
    digest: str
    meta: CharmMeta
    origin: Origin | None
    base: str | None  # that its URL or its dependencies imply
    resources: dict[str, GivenResource]
    runtime: Runtime
    url: str = ""  # if the model has the charm already
    kept: int | None = None  # the `KeptRevision` that it is the charm of

    @property
    def runtimes(self) -> list[Runtime]:
        """Those of the machines that it brings. A subordinate brings none."""
        return [] if self.meta.subordinate else [self.runtime]


def locate(
    client: Client, reference: str, channel: str | None, revision: int | None, wish: ChooseRuntime
) -> Located:
    """`reference` is a bundle's: an absolute path, or else a name in the store."""
    if os.path.isabs(reference) and (path := local_path(reference)):
        return Located(path)
    return download(client, reference, channel, revision, wish)


def is_held(reference: str) -> bool:
    """Whether it is the URL of a local charm in the model, like local:web-0, and not a path."""
    is_url = re.fullmatch(r"local:([a-z]+/)?[a-z][a-z0-9-]*-[0-9]+", reference)
    return bool(is_url) and not os.path.exists(reference.removeprefix("local:"))


def held_charm(
    client: Client, url: str, wish: ChooseRuntime, resources: Mapping[str, str | int]
) -> PreparedCharm:
    held = client.call(FindCharm(url))
    return replace(uploaded_charm(client, held.digest, held.meta, wish, resources), url=url)


def uploaded_charm(
    client: Client,
    digest: str,
    meta: CharmMeta,
    wish: ChooseRuntime,
    resources: Mapping[str, str | int],
) -> PreparedCharm:
    runtime = client.call(replace(wish, supported=meta.bases))
    given = _upload_resources(client, meta, resources, None)
    return PreparedCharm(digest, meta, None, None, given, runtime)


def local_path(reference: str) -> Path | None:
    """None for a name in the store. A bare word is a path only if a charm or bundle is there."""
    path = Path(os.path.expanduser(reference.removeprefix("local:")))
    if not reference.startswith(("ch:", "cs:")):
        if not reference or re.search(r"[/.]|^local:", reference):
            if reference and path.exists():
                return path
            raise NotFound(
                f"no charm was found at {quoted(reference, 400)}",
                cure="give the path of a .charm file or of a charm's source folder",
            )
        marks = ("metadata.yaml", "charmcraft.yaml", "bundle.yaml")
        if zipfile.is_zipfile(path) or any((path / mark).exists() for mark in marks):
            return path
    from grigri.domain.charm_urls import parse_charm_url

    parse_charm_url(reference)
    return None


def is_bundle(path: Path) -> bool:
    if path.is_dir():
        return (path / "bundle.yaml").exists() and not (path / "metadata.yaml").exists()
    try:
        with zipfile.ZipFile(path) as archive:
            return {"bundle.yaml", "metadata.yaml"} & set(archive.namelist()) == {"bundle.yaml"}
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return path.suffix.lower() not in (".charm", ".zip", ".gz", ".tgz", ".tar")


def download(
    client: Client, reference: str, channel: str | None, revision: int | None, wish: ChooseRuntime
) -> Located:
    from grigri.charms.charmhub.entries import look_up
    from grigri.client.charms.store_entries import store_of, wanted_charm

    url = wanted_charm(reference, revision, wish.base)
    base = str(url.base) if url.base else None
    entry = look_up(
        store_of(client),
        url,
        channel,
        lambda bases: client.call(replace(wish, supported=bases, base=base, wants_own=True)),
    )
    return Located(entry.fetch(), entry, None if wish.base else base)


def upload(
    client: Client, located: Located, wish: ChooseRuntime, resources: Mapping[str, str | int]
) -> PreparedCharm:
    entry, meta = located.entry, located.meta
    given = _upload_resources(client, meta, resources, entry)
    path, runtime = archive_of(client, located, wish)
    if entry:
        files = {name for name, need in meta.resources.items() if need.type == "file"}
        for name, released in _released_with(client, entry, files - given.keys()).items():
            # One that was named, with the revision -1, replaces even a user's own file.
            given[name] = replace(released, implied=name not in resources)
    digest = _upload_if_missing(client, meta.name, path, is_charm=True)
    origin = entry.origin if entry else None
    base = str(runtime.base) if runtime.needs_image else located.base
    return PreparedCharm(digest, meta, origin, base, given, runtime)


def archive_of(client: Client, located: Located, wish: ChooseRuntime) -> tuple[Path, Runtime]:
    """The charm's file, built if it is a folder, and what it is to run on."""
    path, meta = located.path, located.meta
    wish = replace(wish, supported=meta.bases, base=wish.base or located.base)
    runtime = client.call(replace(wish, wants_own=located.entry is not None))
    if runtime.stands_in and not _runs_on(path, meta, runtime.python):
        runtime = client.call(replace(wish, wants_own=True))
    return _build(client, located, runtime) if path.is_dir() else path, runtime


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _runs_on(path: Path, meta: CharmMeta, python: str | None) -> bool:
    if python and not meta.python and (path / "pyproject.toml").is_file():
        from grigri.charms.build.python.versions import python_allowed

        return python_allowed(path, python)
    return meta.python in (None, python)


def _upload_resources(
    client: Client, meta: CharmMeta, resources: Mapping[str, str | int], entry: StoreEntry | None
) -> dict[str, GivenResource]:
    for name in resources.keys() - meta.resources.keys():
        declared = ", ".join(sorted(meta.resources)) or "none"
        raise NotFound(f"unrecognized resource {quoted(name)}", cure=f"the charm has {declared}")
    chosen = {name: value for name, value in resources.items() if str(value) != "-1"}
    return {name: upload_resource(client, name, value, entry) for name, value in chosen.items()}


def _build(client: Client, located: Located, runtime: Runtime) -> Path:
    from grigri.charms.build.builder import EarlierBuild, build_charm

    def image(base: Base) -> Path | None:
        from grigri.client.images import base_root

        return base_root(base, notices.progress, client)

    def store_url() -> str:
        from grigri.client.charms.store_entries import store_url_of

        return store_url_of(client)

    deployed = located.deployed
    return build_charm(
        located.path,
        runtime=runtime,
        cache=cache_folder(),
        progress=notices.progress,
        warn=notices.warn,
        base_root=image,
        store_url=store_url,
        earlier=EarlierBuild(deployed.meta.version, deployed.digest) if deployed else None,
    )


def is_revision(value: str | int) -> bool:
    return re.fullmatch(r"[0-9]{1,9}", str(value)) is not None


def upload_resource(
    client: Client, name: str, value: str | int, entry: StoreEntry | None
) -> GivenResource:
    """`value` is a path, a revision in the store, or the digest of an earlier upload."""
    from grigri.domain.bundles.bundle import held_digest

    if digest := held_digest(str(value)):
        return GivenResource(digest)
    if not is_revision(value):
        path = Path(os.path.expanduser(str(value)))
        return GivenResource(_send(client, name, path), filename=path.name)
    if entry is None:
        raise Invalid(
            f"a local charm's resource {quoted(name)} has no revisions", cure="give a file's path"
        )
    file = entry.store.resource(entry.listing, name, int(value)).download
    if file is None:
        raise Unsupported(f"the resource {quoted(name)} is an image, which needs Kubernetes")
    return GivenResource(_send(client, name, entry.store.fetch(file, name)), int(value))


def _released_with(client: Client, entry: StoreEntry, names: set[str]) -> dict[str, GivenResource]:
    given = {}
    for name in sorted(names):
        released = entry.release.resources.get(name)
        if released and released.download:
            digest = _send(client, name, entry.store.fetch(released.download, name))
            given[name] = GivenResource(digest, released.revision, implied=True)
        else:
            notices.warn(f"{entry.origin.channel} has no file for the resource {quoted(name)}")
    return given


def _send(client: Client, name: str, path: Path) -> str:
    if not path.is_file():
        raise NotFound(f"the resource {quoted(name)} has no file at {quoted(path, 400)}")
    if path.stat().st_size > MAX_RESOURCE_BYTES:
        limit = MAX_RESOURCE_BYTES >> 20
        raise Invalid(f"the resource {quoted(name)} is past the limit of {limit} MiB")
    return _upload_if_missing(client, name, path, is_charm=False)


def _upload_if_missing(client: Client, name: str, path: Path, *, is_charm: bool) -> str:
    digest = digest_of(path)
    if client.call(HasUpload(digest, is_charm)):
        return digest
    notices.progress(f"Uploading {name}")
    return client.upload_charm(path) if is_charm else client.upload_resource(path)
