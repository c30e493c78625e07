"""The files that Juju's clients fetch over plain HTTP: a model's charms and resources."""

import asyncio
import mimetypes
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack

from starlette.requests import Request as HttpRequest
from starlette.responses import Response

from grigri.controller.api.bodies import json_response
from grigri.controller.api.transfers import download
from grigri.controller.engine import Engine
from grigri.controller.handlers import uploads
from grigri.controller.juju_api.formats.origins import held_at
from grigri.controller.juju_api.peer import Peer
from grigri.domain.errors import NotFound, quoted
from grigri.wire.charms import FindCharm, ListCharms
from grigri.wire.resources import ListResources

# A charm's file may hold a script, which a browser must not run with the controller's origin.
_INERT = {"content-security-policy": "sandbox", "x-content-type-options": "nosniff"}
_CHUNK_BYTES = 2**20


async def get_charm(peer: Peer, http: HttpRequest) -> Response:
    """The archive if `file` is *, or else that file of it, or with none the list of its files."""
    query = http.query_params
    charm = await held_at(peer, query.get("url", ""))
    name = "icon.svg" if query.get("icon") == "1" else query.get("file", "")
    if name == "*":
        return await _whole(peer, charm.digest, "application/zip")
    return await asyncio.to_thread(_from_archive, peer.service.engine, charm.digest, name)


async def get_charm_object(peer: Peer, http: HttpRequest) -> Response:
    for url in await peer.call(ListCharms((http.path_params["name"],))):
        digest = (await peer.call(FindCharm(url))).digest
        if digest.startswith(http.path_params["digest"]):
            return await _whole(peer, digest, "application/zip")
    raise NotFound(f"the model has no charm {quoted(http.path_params['name'])} with that digest")


async def get_resource(peer: Peer, http: HttpRequest) -> Response:
    application, name = http.path_params["application"], http.path_params["name"]
    for each in await peer.call(ListResources(application)):
        if each.name == name and each.digest:
            response = await _whole(peer, each.digest, "application/octet-stream")
            response.headers["content-sha384"] = each.fingerprint
            return response
    raise NotFound(f"{quoted(application)} has no file for the resource {quoted(name)}")


async def _whole(peer: Peer, digest: str, media_type: str) -> Response:
    chunks, size = await asyncio.to_thread(uploads.read, peer.service.engine, digest)
    return download(chunks, size, media_type)


def _from_archive(engine: Engine, digest: str, name: str) -> Response:
    with ExitStack() as opened:
        file = opened.enter_context(tempfile.TemporaryFile())
        file.writelines(uploads.read(engine, digest)[0])
        archive = opened.enter_context(zipfile.ZipFile(file))
        names = sorted(each for each in archive.namelist() if not each.endswith("/"))
        if not name:
            return json_response({"files": names})
        if name not in names:
            raise NotFound(f"the charm has no file {quoted(name)}")
        chunks = _unpacked(archive, name, opened.pop_all())
    kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
    response = download(chunks, archive.getinfo(name).file_size, kind)
    response.headers.update(_INERT)
    return response


def _unpacked(archive: zipfile.ZipFile, name: str, opened: ExitStack) -> Iterator[bytes]:
    """In pieces, as one file of a charm may unpack to gigabytes."""
    with opened, archive.open(name) as member:
        while chunk := member.read(_CHUNK_BYTES):
            yield chunk
