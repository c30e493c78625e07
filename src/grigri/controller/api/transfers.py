"""File transfers: uploads from users, and downloads by agents."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack
from typing import IO

from starlette.requests import Request as HttpRequest
from starlette.responses import Response, StreamingResponse

from grigri.charms.layout import MAX_ARCHIVE_BYTES
from grigri.controller.api.bodies import json_response, stream_body
from grigri.controller.auth.authentication import AgentCaller, Caller, UserCaller
from grigri.controller.engine import Engine
from grigri.controller.handlers import uploads
from grigri.controller.handlers.backups import write_running_backup
from grigri.domain.errors import Unavailable
from grigri.store.blobs import read_blob
from grigri.wire.backups import check_notes
from grigri.wire.resources import MAX_RESOURCE_BYTES

# TLS keeps a buffer as large as a connection's largest write, and thousands stay open.
_PIECE_BYTES = 32 * 1024
_CHUNK = 1 << 20


async def put_charm(engine: Engine, http: HttpRequest, caller: Caller) -> Response:
    chunks = stream_body(http, MAX_ARCHIVE_BYTES)
    return await _receipt(engine, caller, await uploads.receive(engine, chunks, is_charm=True))


async def put_resource(engine: Engine, http: HttpRequest, caller: Caller) -> Response:
    chunks = stream_body(http, MAX_RESOURCE_BYTES)
    return await _receipt(engine, caller, await uploads.receive(engine, chunks, is_charm=False))


async def get_blob(engine: Engine, http: HttpRequest, caller: Caller) -> Response:
    assert isinstance(caller, AgentCaller)
    blob = await asyncio.to_thread(uploads.blob_for, engine, caller, http.path_params["digest"])
    return download(read_blob(engine.database, blob), blob.size)


async def get_agent_software(engine: Engine, _http: HttpRequest, _caller: Caller) -> Response:
    software = engine.agent_software
    return download(iter([software]), len(software), media_type="application/zip")


def download(chunks: Iterator[bytes], size: int, media_type: str | None = None) -> Response:
    async def pieces() -> AsyncIterator[memoryview]:
        while chunk := memoryview(await asyncio.to_thread(next, chunks, b"")):
            for start in range(0, len(chunk), _PIECE_BYTES):
                yield chunk[start : start + _PIECE_BYTES]

    return StreamingResponse(pieces(), 200, {"content-length": str(size)}, media_type)


async def _receipt(engine: Engine, caller: Caller, digest: str) -> Response:
    if isinstance(caller, UserCaller):
        await asyncio.to_thread(uploads.note_sender, engine, digest, caller.name)
    return json_response(digest)


async def get_backup(engine: Engine, http: HttpRequest, _caller: Caller) -> Response:
    notes = check_notes(http.query_params.get("notes", ""))
    file = await asyncio.to_thread(_spool, engine, notes)
    headers = {"content-length": str(file.tell())}
    return StreamingResponse(_chunks(file), headers=headers, media_type="application/gzip")


def _spool(engine: Engine, notes: str) -> IO[bytes]:
    """A slow client must not hold the snapshot open, and a failure must come before the reply."""
    try:
        with ExitStack() as unless_written:
            file = unless_written.enter_context(tempfile.TemporaryFile())
            write_running_backup(file, engine, notes)
            file.flush()
            unless_written.pop_all()
    except OSError as error:
        raise Unavailable(
            f"the controller cannot write in {tempfile.gettempdir()}: {error.strerror}",
            cure="make room there",
        ) from None
    return file


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(_CHUNK), b"")
