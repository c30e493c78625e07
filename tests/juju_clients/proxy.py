"""A proxy in front of a controller, with its identity, that tells a `Recorder` what passes."""

import asyncio
import base64
import contextlib
import json
import socket
import threading
from itertools import count

import httpx
import uvicorn
from starlette.responses import Response
from starlette.routing import Route, Router, WebSocketRoute
from starlette.websockets import WebSocketDisconnect
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from grigri.controller.daemon.certificates import new_server_identity
from grigri.controller.data_directory import DataDirectory
from grigri.store.records.controller import Controller
from grigri.store.transaction import Transaction
from grigri.wire.connection import SERVER_NAME
from tests.juju_clients.replay import trusting
from tests.juju_clients.sites import CONTROLLER
from tests.support.waiting import eventually

_OF_ONE_HOP = ("host", "connection", "upgrade", "content-length", "transfer-encoding", "sec-web")
_OF_NO_INTEREST = ("accept", "user-agent", "origin", "authorization")
_MAX_RECORDED_BYTES = 16 * 1024


@contextlib.contextmanager
def proxied(site, recorder):
    """Within the block, the client files name the proxy as the controller's address."""
    identity = site.grigri.data / "proxy.pem"
    identity.write_text(_identity(site.grigri.data / "controllers" / CONTROLLER))
    details = site.files.controller(CONTROLLER)
    with site.network.entered():
        listener = socket.create_server(("127.0.0.1", 0))
        port = listener.getsockname()[1]
        proxy = _Proxy(details, port, recorder)
        config = uvicorn.Config(
            proxy.router, ssl_certfile=identity, lifespan="off", log_level="error"
        )
        server = uvicorn.Server(config)
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
    try:
        eventually(lambda: server.started)
        site.files.update_controller(CONTROLLER, {"api-endpoints": [f"127.0.0.1:{port}"]})
        yield
    finally:
        server.should_exit = server.force_exit = True
        thread.join()


def _identity(folder):
    with contextlib.closing(DataDirectory(folder).database()) as database, database.read() as store:
        [controller] = Transaction(store).find(Controller)
    return new_server_identity(controller.ca_cert, controller.ca_key)


class _Proxy:
    def __init__(self, details, port, recorder):
        self._address, self._tls = details["api-endpoints"][0], trusting(details["ca-cert"])
        self._own = {"value": "127.0.0.1", "port": port, "type": "ipv4", "scope": "public"}
        self._recorder, self._numbers = recorder, count(1)
        methods = ["GET", "POST", "PUT"]
        self.router = Router(
            [
                WebSocketRoute("/{_:path}", self._socket),
                Route("/{_:path}", self._http, methods=methods),
            ]
        )

    async def _http(self, request):
        body = await request.body()
        async with httpx.AsyncClient(verify=self._tls, trust_env=False, timeout=None) as client:
            answer = await client.request(
                request.method,
                f"https://{self._address}{_path(request)}",
                headers=_without(request.headers, _OF_ONE_HOP),
                content=body,
                extensions={"sni_hostname": SERVER_NAME},
            )
        assert len(body) <= _MAX_RECORDED_BYTES, "record with small files"
        is_json = answer.headers.get("content-type", "").startswith("application/json")
        self._recorder.add(
            http=request.method,
            **_described(request),
            body=base64.b64encode(body).decode(),
            status=answer.status_code,
            reply=answer.json() if is_json else {},
        )
        return Response(answer.content, answer.status_code, _without(answer.headers, _OF_ONE_HOP))

    async def _socket(self, client):
        controller = await connect(
            f"wss://{self._address}{_path(client)}",
            ssl=self._tls,
            server_hostname=SERVER_NAME,
            additional_headers=_without(client.headers, _OF_ONE_HOP),
            max_size=None,
            proxy=None,
        )
        await client.accept()
        number, calls = next(self._numbers), {}
        if not client.url.path.endswith("/api"):
            self._recorder.add(stream=number, **_described(client))

        async def pass_requests():
            async for text in client.iter_text():
                call = json.loads(text)
                key = call.pop("request-id")
                if call["request"] == "Login":
                    step = {"connect": number, "path": _path(client), "login": call}
                else:
                    step = {"call": call, "on": number}
                calls[key] = self._recorder.add(**step, reply=None)
                await controller.send(text)
            await controller.close()

        async def pass_replies():
            async for text in controller:
                reply = json.loads(text)
                if step := calls.pop(reply.get("request-id"), None):
                    step["reply"] = reply
                    if "connect" in step and reply.get("response", {}).get("servers"):
                        reply["response"]["servers"] = [[self._own]]
                        text = json.dumps(reply)
                await client.send_text(text)
            await client.close()

        with contextlib.suppress(ConnectionClosed, WebSocketDisconnect, RuntimeError):
            await asyncio.gather(pass_requests(), pass_replies())


def _path(request):
    return request.scope["raw_path"].decode() + (request.url.query and f"?{request.url.query}")


def _without(headers, prefixes):
    return {name: value for name, value in headers.items() if not name.startswith(prefixes)}


def _described(request):
    basic = request.headers.get("authorization", "").removeprefix("Basic ")
    return {
        "path": _path(request),
        "headers": _without(request.headers, _OF_ONE_HOP + _OF_NO_INTEREST),
        "user": base64.b64decode(basic).decode(),
    }
