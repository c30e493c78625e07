"""The handlers that carry files: uploads from users, and downloads by agents."""

import asyncio

from starlette.requests import Request as HttpRequest
from starlette.responses import Response, StreamingResponse

from grigri.controller import uploads
from grigri.controller.authentication import AgentCaller, Caller
from grigri.controller.bodies import json_response, limited
from grigri.controller.engine import Engine
from grigri.store.blobs import read_blob
from grigri.wire.resources import MAX_RESOURCE_BYTES


async def put_charm(engine: Engine, http: HttpRequest, _caller: Caller) -> Response:
    chunks = limited(http, uploads.MAX_CHARM_BYTES)
    return json_response(await uploads.receive(engine, chunks, is_charm=True))


async def put_resource(engine: Engine, http: HttpRequest, _caller: Caller) -> Response:
    chunks = limited(http, MAX_RESOURCE_BYTES)
    return json_response(await uploads.receive(engine, chunks, is_charm=False))


async def get_blob(engine: Engine, http: HttpRequest, caller: Caller) -> Response:
    assert isinstance(caller, AgentCaller)
    blob = await asyncio.to_thread(uploads.blob_for, engine, caller, http.path_params["digest"])
    headers = {"content-length": str(blob.size)}
    return StreamingResponse(read_blob(engine.database, blob), headers=headers)


async def get_agent_software(engine: Engine, _http: HttpRequest, _caller: Caller) -> Response:
    return Response(engine.agent_software, media_type="application/zip")
