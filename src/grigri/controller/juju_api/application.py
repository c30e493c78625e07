"""The paths of Juju's API: its two kinds of connection, and the few things that go beside them."""

import base64
import json
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.requests import Request as HttpRequest
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, Router, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from grigri.controller.api.bodies import json_response, status_of
from grigri.controller.api.service import Service
from grigri.controller.juju_api.catalog import all_facades
from grigri.controller.juju_api.downloads import get_charm, get_charm_object, get_resource
from grigri.controller.juju_api.facades.backups import get_backup
from grigri.controller.juju_api.faults import fault
from grigri.controller.juju_api.log_stream import stream_log
from grigri.controller.juju_api.logins import login_routes
from grigri.controller.juju_api.peer import Peer
from grigri.controller.juju_api.rpc import serve_connection
from grigri.controller.juju_api.uploads import post_charm, put_charm, put_resource
from grigri.domain.errors import GrigriError
from grigri.wire.macaroons import session_in_cookies

Transfer = Callable[[Peer, HttpRequest], Awaitable[Response]]
Stream = Callable[[Peer, WebSocket], Awaitable[None]]

_CHARM_OBJECT = "/model-{model}/charms/{name}-{digest}"  # as in S3, with the start of the digest
_RESOURCE = "/model/{model}/applications/{application}/resources/{name}"
# Each has a model's UUID in its path, and gets a peer who has logged in by the request's header.
_TRANSFERS: dict[tuple[str, str], Transfer] = {
    ("GET", "/model/{model}/backups"): get_backup,
    ("POST", "/model/{model}/charms"): post_charm,
    ("GET", "/model/{model}/charms"): get_charm,
    ("PUT", _CHARM_OBJECT): put_charm,
    ("GET", _CHARM_OBJECT): get_charm_object,
    ("PUT", _RESOURCE): put_resource,
    ("GET", _RESOURCE): get_resource,
}
_STREAMS: dict[str, Stream] = {"log": stream_log}


def application(service: Service) -> Router:
    all_facades()
    routes: list[BaseRoute] = [
        WebSocketRoute(path, partial(_connection, service))
        for path in ("/api", "/model/{model}/api")
    ]
    routes += login_routes(service)
    for (method, path), transfer in _TRANSFERS.items():
        endpoint = partial(_transfer, service, transfer)
        routes.append(Route(path, endpoint, methods=[method]))
    for path, stream in _STREAMS.items():
        routes.append(WebSocketRoute(f"/model/{{model}}/{path}", partial(_stream, service, stream)))
    return Router(routes, redirect_slashes=False)


async def _connection(service: Service, socket: WebSocket) -> None:
    model, host = socket.path_params.get("model", ""), socket.headers.get("host", "")
    own, client = socket.scope.get("server"), socket.client
    is_remote = bool(own and client and client.host != own[0])
    await serve_connection(socket, Peer(service, model, host, is_remote))


async def _transfer(service: Service, transfer: Transfer, http: HttpRequest) -> Response:
    try:
        return await transfer(await _logged_in(service, http), http)
    except ClientDisconnect:
        return Response(status_code=400)
    except Exception as error:
        told = fault(error)
        body = {"error": told["message"], "error-code": told["code"]}
        return json_response(body, status_of(error) if isinstance(error, GrigriError) else 500)


async def _stream(service: Service, stream: Stream, socket: WebSocket) -> None:
    await socket.accept()
    with suppress(WebSocketDisconnect, RuntimeError):
        try:
            await stream(await _logged_in(service, socket), socket)
        except GrigriError as error:
            # Go reads this first message as a line.
            await socket.send_text(json.dumps({"error": fault(error)}) + "\n")
        await socket.close()


async def _logged_in(service: Service, connection: HTTPConnection) -> Peer:
    peer, login = Peer(service, connection.path_params["model"]), ""
    with suppress(ValueError):
        basic = connection.headers.get("authorization", "").partition(" ")[2]
        login = base64.b64decode(basic).decode()
    tag, _, password = login.partition(":")
    # A name may come twice, and `connection.cookies` would keep only the last.
    cookies = re.findall(r"macaroon-\w+=([^;]*)", connection.headers.get("cookie", ""))
    await peer.log_in(tag, password or session_in_cookies(cookies))
    return peer
