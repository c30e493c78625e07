"""RPC on one connection. Its calls run concurrently, and end with the connection."""

import asyncio
from contextlib import suppress
from typing import Any

import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect

from grigri.controller.juju_api.catalog import find_method
from grigri.controller.juju_api.faults import fault
from grigri.controller.juju_api.params import read_params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.bounds import check_bounds
from grigri.domain.errors import Invalid, Unauthenticated, Unavailable

MAX_CALLS_AT_ONCE = 256
MAX_LOGIN_BYTES = 64 * 1024
_LOGIN_SECONDS = 60
_MALFORMED = 1007  # a WebSocket's code for closing


class _Call(msgspec.Struct, rename="kebab"):
    request_id: int
    type: str
    request: str
    version: int | None = None
    id: str | None = None
    older_id: str | None = msgspec.field(default=None, name="Id")
    params: dict[str, Any] | None = None


async def serve_connection(socket: WebSocket, peer: Peer) -> None:
    await socket.accept()
    with suppress(TimeoutError):
        async with asyncio.timeout(_LOGIN_SECONDS):
            while not peer.user and (call := await _next_call(socket, MAX_LOGIN_BYTES)):
                await _send(socket, call, await _outcome(peer, call))
    if peer.user:
        await _serve_calls(socket, peer)


async def _serve_calls(socket: WebSocket, peer: Peer) -> None:
    async def answer(call: _Call) -> None:
        await _send(socket, call, await _outcome(peer, call))

    running: set[asyncio.Task[None]] = set()
    try:
        while call := await _next_call(socket):
            if len(running) >= MAX_CALLS_AT_ONCE:
                cause = f"a connection has at most {MAX_CALLS_AT_ONCE} calls under way"
                await _send(socket, call, _refused(Unavailable(cause)))
                continue
            running.add(task := asyncio.create_task(answer(call)))
            task.add_done_callback(running.discard)
    finally:
        for task in running:
            task.cancel()


async def _next_call(socket: WebSocket, limit: int | None = None) -> _Call | None:
    """None at the end. What is no call has no id to answer, and so ends the connection."""
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        return None
    text = message.get("text") or message.get("bytes") or ""
    if limit is None or len(text) <= limit:
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            return msgspec.json.decode(text, type=_Call)
    await socket.close(_MALFORMED, "malformed call")
    return None


async def _outcome(peer: Peer, call: _Call) -> dict[str, object]:
    try:
        if (call.type == "Admin") == bool(peer.user):
            raise Invalid("already logged in") if peer.user else Unauthenticated("not logged in")
        method, kind = find_method(peer, call.type, call.version or 0, call.request)
        check_bounds(call.params, "params")
        named = {"id": name} if (name := call.id or call.older_id) else {}
        reply = await method(peer, read_params((call.params or {}) | named, kind))
        return {"response": msgspec.Raw(msgspec.json.encode({} if reply is None else reply))}
    except Exception as error:
        return _refused(error)


def _refused(error: Exception) -> dict[str, object]:
    told = fault(error)
    return {"error": told["message"], "error-code": told["code"], "response": {}}


async def _send(socket: WebSocket, call: _Call, outcome: dict[str, object]) -> None:
    text = msgspec.json.encode({"request-id": call.request_id, **outcome}).decode()
    with suppress(WebSocketDisconnect, RuntimeError):  # The reader will find that it has closed.
        await socket.send_text(text)
