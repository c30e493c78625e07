"""Uploaded files: checking and storing them, and deciding which an agent may download."""

import asyncio
import hashlib
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from grigri.charms.archive import read_archive
from grigri.controller.auth.authentication import AgentCaller
from grigri.controller.engine import Engine
from grigri.domain.access import ADMIN
from grigri.domain.controller_config import size_in_bytes
from grigri.domain.errors import Invalid, NotFound, Unavailable
from grigri.operations.controller_settings import controller_config
from grigri.store.blobs import read_blob, save_blob
from grigri.store.records.applications import Application, Resource, Unit
from grigri.store.records.charms import Blob, Upload
from grigri.store.records.rollouts import PastResource, PastRevision


async def receive(engine: Engine, chunks: AsyncIterator[bytes], *, is_charm: bool) -> str:
    """Keep a file, checked if it is a charm, and return its digest. No model changes yet."""
    check, digest = await asyncio.to_thread(size_check, engine, is_charm=is_charm), hashlib.sha256()
    try:
        with tempfile.TemporaryFile() as file:
            async for chunk in chunks:
                check(file.tell() + len(chunk))
                digest.update(chunk)
                file.write(chunk)
            await asyncio.to_thread(_save, engine, file, digest.hexdigest(), is_charm)
    except OSError as error:
        raise Unavailable(
            f"the controller cannot hold the upload: {(error.strerror or str(error)).lower()}",
            cure="free some space in its folder for temporary files, then try again",
        ) from None
    return digest.hexdigest()


def keep(engine: Engine, path: Path, *, is_charm: bool) -> str:
    """As `receive`, for a file on this host whose size has been checked."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        _save(engine, file, digest, is_charm)
    return digest


def note_sender(engine: Engine, digest: str, user: str) -> None:
    """The controller's owner may use any file, and needs no note."""
    if user != ADMIN:
        with engine.controller(writes=True) as scope:
            scope.lock(Blob, digest)
            scope.put(Upload(digest, user))


def size_check(engine: Engine, *, is_charm: bool) -> Callable[[int], None]:
    setting = "max-charm-size" if is_charm else "max-resource-size"
    with engine.controller() as scope:
        limit = size_in_bytes(controller_config(scope), setting)

    def check(size: int) -> None:
        if size > limit:
            raise Invalid(
                f"the file is past the limit of {limit >> 20} MiB",
                cure=f"make it smaller, or raise the controller setting {setting}",
            )

    return check


def _save(engine: Engine, file: BinaryIO, digest: str, is_charm: bool) -> None:
    size = file.tell()
    file.seek(0)
    blob = Blob(
        digest, size, engine.database.clock(), charm=read_archive(file) if is_charm else None
    )
    file.seek(0)
    save_blob(engine.database, blob, file)


def read(engine: Engine, digest: str) -> tuple[Iterator[bytes], int]:
    """A file's content and its size. The caller has checked who may have it."""
    with engine.controller() as scope:
        blob = scope.one(Blob, digest)
    return read_blob(engine.database, blob), blob.size


def blob_for(engine: Engine, caller: AgentCaller, digest: str) -> Blob:
    """A file that one of the agent's own units needs, on any revision that it may run."""
    with engine.model(caller.model) as model:
        names = set(model.pluck(Unit, lambda u: u.application, machine=caller.machine))
        charms = model.pluck(Application, lambda a: a.charm, name=names)
        resources = model.pluck(Resource, lambda r: r.digest, application=names)
        charms += model.pluck(PastRevision, lambda p: p.charm, application=names)
        resources += model.pluck(PastResource, lambda r: r.digest, application=names)
        if digest not in {*resources, *(model.charm(url).digest for url in charms)}:
            raise NotFound(f"no unit of machine {caller.machine} uses that file")
        return model.one(Blob, digest)
