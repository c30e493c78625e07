"""Files on their way in from clients and out to agents."""

import asyncio
import hashlib
import tempfile
from collections.abc import AsyncIterator
from typing import BinaryIO

from grigri.charms.archive import MAX_ARCHIVE_BYTES, read_archive
from grigri.controller.authentication import AgentCaller
from grigri.controller.engine import Engine
from grigri.domain.errors import NotFound
from grigri.store.blobs import save_blob
from grigri.store.records.applications import Application, Unit
from grigri.store.records.charms import Blob
from grigri.store.records.resources import Resource

MAX_CHARM_BYTES = MAX_ARCHIVE_BYTES


async def receive(engine: Engine, chunks: AsyncIterator[bytes], *, is_charm: bool) -> str:
    """Keep a file, checked if it is a charm, and return its digest. No model changes yet."""
    with tempfile.TemporaryFile() as file:
        digest = hashlib.sha256()
        async for chunk in chunks:
            digest.update(chunk)
            file.write(chunk)
        await asyncio.to_thread(_save, engine, file, digest.hexdigest(), is_charm)
    return digest.hexdigest()


def _save(engine: Engine, file: BinaryIO, digest: str, is_charm: bool) -> None:
    size = file.tell()
    file.seek(0)
    blob = Blob(
        digest, size, engine.database.clock(), charm=read_archive(file) if is_charm else None
    )
    file.seek(0)
    save_blob(engine.database, blob, file)


def blob_for(engine: Engine, caller: AgentCaller, digest: str) -> Blob:
    """A file that one of the agent's own units needs."""
    with engine.model(caller.model) as model:
        names = set(model.pluck(Unit, "application", machine=caller.machine))
        charms = model.pluck(Application, "charm", name=names)
        resources = model.pluck(Resource, "digest", application=names)
        if digest not in {*resources, *(model.charm(url).digest for url in charms)}:
            raise NotFound(f"no unit of machine {caller.machine} uses that file")
        return model.one(Blob, digest)
