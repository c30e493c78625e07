"""Backups: Juju's client has one written on the controller, and then downloads it.

One that is made only to be downloaded is a draft, which the download or the next start deletes.
"""

import asyncio
import base64
import hashlib
import socket
import time
from pathlib import Path

from starlette.background import BackgroundTask
from starlette.requests import Request as HttpRequest
from starlette.responses import FileResponse, Response

from grigri import JUJU_VERSION
from grigri.controller.api.bodies import parse_body, read_body
from grigri.controller.auth.authorization import authorize
from grigri.controller.engine import Engine
from grigri.controller.handlers.backups import new_backup_path, write_running_backup
from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.formats.times import timestamp
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import Invalid, Unavailable, quoted
from grigri.durable import draft_in, is_draft, replacing
from grigri.hosting.backup_archive import FORMAT
from grigri.wire.backups import check_notes
from grigri.wire.models import ShowController
from grigri.wire.nodes import ListNodes
from grigri.wire.requests import MAX_REQUEST_BYTES

BACKUPS = Facade("Backups", (3,))


class NewBackup(Params):
    notes: str = ""
    no_download: bool = False


class Download(Params):
    id: str


@BACKUPS.method("Create")
async def create(peer: Peer, params: NewBackup) -> Json:
    folder, notes, started = await _folder(peer), check_notes(params.notes), time.time()
    path = new_backup_path(folder) if params.no_download else draft_in(folder)
    written = await asyncio.to_thread(_write, peer.service.engine, path, notes)
    finished = timestamp(time.time())
    return written | {
        "id": path.name,
        "filename": str(path),
        "notes": notes,
        "started": timestamp(started),
        "finished": finished,
        "stored": finished,
        "format-version": FORMAT,
        "version": JUJU_VERSION,
        "controller-uuid": (await peer.call(ShowController())).uuid,
        "ha-nodes": len((await peer.call(ListNodes())).nodes) or 1,
        "model": peer.model,
        "hostname": socket.gethostname(),
    }


async def get_backup(peer: Peer, http: HttpRequest) -> Response:
    folder = await _folder(peer)
    asked = parse_body(await read_body(http, MAX_REQUEST_BYTES), Download, "request").id
    files = (each for each in folder.glob("*") if each.is_file())
    path = next((each for each in files if asked in (str(each), each.name)), None)
    if path is None:
        # For NotFound, Juju's client says that downloads are not supported, and exits with 0.
        raise Invalid(
            f"the controller has no backup {quoted(asked, 300)}",
            cure="give the path that 'create-backup --no-download' printed",
        )
    removal = BackgroundTask(path.unlink, missing_ok=True) if is_draft(path) else None
    return FileResponse(path, media_type="application/octet-stream", background=removal)


async def _folder(peer: Peer) -> Path:
    engine = peer.service.engine
    await asyncio.to_thread(authorize, engine, await peer.caller(), "superuser")
    assert engine.backups
    return engine.backups


def _write(engine: Engine, path: Path, notes: str) -> Json:
    try:
        path.parent.mkdir(0o700, exist_ok=True)
        with replacing(path) as file:
            write_running_backup(file, engine, notes)
        with path.open("rb") as written:
            digest, size = hashlib.file_digest(written, "sha256").digest(), written.tell()
    except OSError as error:
        cause = f"the controller cannot write in {path.parent}: {error.strerror}"
        raise Unavailable(cause, cure="make room there") from None
    checksum = base64.b64encode(digest).decode()
    return {"size": size, "checksum": checksum, "checksum-format": "SHA-256, base64 encoded"}
