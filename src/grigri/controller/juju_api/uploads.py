"""The files that Juju's clients send over plain HTTP: charms and resources."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from email.message import EmailMessage

from starlette.requests import Request as HttpRequest
from starlette.responses import Response

from grigri.charms.layout import MAX_ARCHIVE_BYTES
from grigri.controller.api.bodies import json_response, stream_body
from grigri.controller.auth.authorization import authorize
from grigri.controller.handlers import uploads
from grigri.controller.juju_api.peer import Peer
from grigri.controller.juju_api.pending import find_pending
from grigri.domain.errors import Invalid
from grigri.wire.charms import AddCharm
from grigri.wire.resources import MAX_RESOURCE_BYTES, AttachResources, GivenResource


async def post_charm(peer: Peer, http: HttpRequest) -> Response:
    digest = await _receive(peer, stream_body(http, MAX_ARCHIVE_BYTES), is_charm=True)
    # python-libjuju writes "None" for a charm that has no series.
    series = http.query_params.get("series", "").removeprefix("None")
    return json_response({"charm-url": (await peer.call(AddCharm(digest, series=series))).url})


async def put_charm(peer: Peer, http: HttpRequest) -> Response:
    """The charm's own files give its name and its first revision, as they did to the client."""
    schema, _, path = http.headers.get("juju-curl", "").partition(":")
    if schema != "local":
        raise Invalid("only a local charm can be uploaded", cure="give Juju-Curl a local: URL")
    digest = await _receive(peer, stream_body(http, MAX_ARCHIVE_BYTES), is_charm=True)
    if not digest.startswith(http.path_params["digest"]):
        raise Invalid("the charm does not match the digest in its path", cure="send it again")
    url = (await peer.call(AddCharm(digest, series=path.rpartition("/")[0]))).url
    response = json_response({"charm-url": url})
    response.headers["juju-curl"] = url
    return response


async def put_resource(peer: Peer, http: HttpRequest) -> Response:
    """Without the id of a pending resource, the file is attached at once."""
    application, name = http.path_params["application"], http.path_params["name"]
    headers = EmailMessage()
    headers["content-disposition"] = http.headers.get("content-disposition", "")
    digest = await _receive(peer, _checked(http), is_charm=False)
    # Go sends a name that is not ASCII as encoded words.
    file = GivenResource(digest, filename=headers.get_filename(""))
    if key := http.query_params.get("pendingid"):
        find_pending(peer, name, key).file = file
    else:
        await peer.call(AttachResources(application, {name: file}))
    return json_response({"resource": {"name": name, "application": application}})


async def _receive(peer: Peer, chunks: AsyncIterator[bytes], *, is_charm: bool) -> str:
    engine = peer.service.engine
    await asyncio.to_thread(authorize, engine, await peer.caller(), "upload")
    digest = await uploads.receive(engine, chunks, is_charm=is_charm)
    await asyncio.to_thread(uploads.note_sender, engine, digest, peer.user)
    return digest


async def _checked(http: HttpRequest) -> AsyncIterator[bytes]:
    digest = hashlib.sha384()
    async for chunk in stream_body(http, MAX_RESOURCE_BYTES):
        digest.update(chunk)
        yield chunk
    if http.headers.get("content-sha384", digest.hexdigest()) != digest.hexdigest():
        raise Invalid("the resource does not match its Content-Sha384", cure="send it again")
