"""What a client asks of a running controller to back it up or upgrade it."""

import asyncio
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

from starlette.requests import Request as HttpRequest
from starlette.responses import Response, StreamingResponse

from grigri import VERSION
from grigri.controller.engine import Engine
from grigri.controller.handlers.backups import write_backup
from grigri.controller.route import routes
from grigri.domain.errors import Unavailable
from grigri.hosting.subcommands import API_PORT
from grigri.operations.scope import ControllerScope
from grigri.store.migrations import HEAD
from grigri.wire.backups import Release, ShowRelease, check_notes

_CHUNK = 1 << 20


def show_release(_scope: ControllerScope, _request: ShowRelease) -> Release:
    return Release(VERSION, HEAD)


async def get_backup(engine: Engine, http: HttpRequest, _caller: object) -> Response:
    notes = check_notes(http.query_params.get("notes", ""))
    file = await asyncio.to_thread(_spool, engine, notes)
    headers = {"content-length": str(file.tell())}
    return StreamingResponse(_chunks(file), headers=headers, media_type="application/gzip")


def _spool(engine: Engine, notes: str) -> IO[bytes]:
    """A slow client must not hold the snapshot open, and a failure must come before the reply."""
    with engine.controller() as scope:
        key = scope.context.secret_key
    port = next((int(address.rpartition(":")[2]) for address in engine.addresses), API_PORT)
    try:
        with ExitStack() as unless_written:
            file = unless_written.enter_context(tempfile.TemporaryFile())
            write_backup(file, engine.database, key, port, notes)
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


ROUTES = routes("superuser", show_release, writes=False)
