"""The controller's end of an agent's channel. `wire/frames.py` says what it carries.

The credential that opened it is checked again by each request's transaction, as it is over HTTP.
An agent that does not read is sent no more than the replies that were already under way.
"""

import asyncio
import logging
import resource
import time
from typing import Protocol, cast

import msgspec
from starlette.background import BackgroundTask
from starlette.responses import Response

from grigri.controller.api.bodies import parse_body, refusal_response, unexpected, unknown_request
from grigri.controller.api.routes import ROUTES
from grigri.controller.api.service import Service
from grigri.controller.auth.authentication import AgentCaller
from grigri.controller.metrics import count_request
from grigri.domain.errors import GrigriError, Unauthenticated, Unavailable
from grigri.operations.agents.refusals import TOO_MANY_AGENTS
from grigri.wire.agent import Watch
from grigri.wire.connection import IDLE_SECONDS
from grigri.wire.frames import MAX_FRAMED_BYTES, MAX_OPEN_REQUESTS, PING, Frame, FrameReader

CONNECTION = "grigri.connection"  # in a request's ASGI scope, its `Upgradable`

_ROUTES = {route.request.route(): route for route in ROUTES if route.access == "agent"}
_PATHS = {name: route.request.path() for name, route in _ROUTES.items()}
_WATCH = Watch.route()
_SPARE_FILES = 1000

_log = logging.getLogger(__name__)


class Upgradable(Protocol):
    """An HTTP connection that can go on in another protocol."""

    def fileno(self) -> int: ...

    def hand_over(self, protocol: asyncio.Protocol) -> None: ...


async def open_channel(service: Service, agent: AgentCaller, connection: Upgradable) -> Response:
    """It is refused if it would take one of the files that the store and users need."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    # A new descriptor is the lowest that is free, so it counts those in use.
    if connection.fileno() >= limit - min(_SPARE_FILES, limit // 4):
        error = Unavailable(
            f"{TOO_MANY_AGENTS}: it is near its limit of {limit:,} open files",
            cure="raise its LimitNOFILE or 'ulimit -n', and restart it",
        )
        await service.record_refusal(agent, error)
        raise error

    async def after_reply() -> None:
        connection.hand_over(AgentChannel(service, agent))

    return Response(background=BackgroundTask(after_reply))


class AgentChannel(asyncio.Protocol):
    def __init__(self, service: Service, agent: AgentCaller) -> None:
        self._service = service
        self._agent = agent
        self._frames = FrameReader(limit=MAX_FRAMED_BYTES)
        self._requests: set[asyncio.Task[None]] = set()
        self._watch: asyncio.Task[None] | None = None
        self._has_spoken = True
        self._is_writable = asyncio.Event()
        self._is_writable.set()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.Transport", transport)
        self._close_if_silent()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        for request in self._requests:
            request.cancel()

    def pause_writing(self) -> None:
        self._is_writable.clear()  # It reads on, or a large reply would hold up heartbeats.

    def resume_writing(self) -> None:
        self._is_writable.set()

    def data_received(self, data: bytes) -> None:
        self._has_spoken = True
        try:
            frames = list(self._frames.feed(data))
        except ValueError:
            self._transport.abort()
            return
        if PING in frames:
            self._on_ping()
        for frame in frames:
            if frame != PING:
                self._on_request(frame)

    def _on_ping(self) -> None:
        if self._watch and not self._watch.done():
            self._service.heartbeats.note(self._agent)
        if self._is_writable.is_set():  # Otherwise what is on its way will do for an answer.
            self._send(PING)

    def _on_request(self, frame: Frame) -> None:
        if len(self._requests) >= MAX_OPEN_REQUESTS and frame.label != _WATCH:
            if self._is_writable.is_set():  # Otherwise it times out, and is sent again too.
                self._refuse(frame, Unavailable(f"the agent has {MAX_OPEN_REQUESTS} requests open"))
            return
        self._requests.add(request := asyncio.create_task(self._answer(frame)))
        request.add_done_callback(self._requests.discard)
        if frame.label == _WATCH:
            if self._watch:
                self._watch.cancel()
            self._watch = request

    async def _answer(self, frame: Frame) -> None:
        await self._is_writable.wait()
        began, status = time.monotonic(), 200
        try:
            self._send(Frame(frame.number, "200", msgspec.json.encode(await self._reply(frame))))
        except GrigriError as error:
            status = self._refuse(frame, error)
        except Exception as error:
            _log.exception("the request %r failed", frame.label)
            status = self._refuse(frame, unexpected(error))
        count_request(_PATHS.get(frame.label, "other"), status, time.monotonic() - began)

    async def _reply(self, frame: Frame) -> object:
        if (route := _ROUTES.get(frame.label)) is None:
            raise unknown_request(frame.label)
        async with self._service.throttled(route, self._agent, len(frame.body)):
            request = parse_body(frame.body, route.request, f"{frame.label} request")
            return await self._service.answer(route, self._agent, "", request, until_news=True)

    def _refuse(self, frame: Frame, error: GrigriError) -> int:
        response = refusal_response(error)
        self._send(Frame(frame.number, str(response.status_code), bytes(response.body)))
        if isinstance(error, Unauthenticated):
            self._transport.close()
        return response.status_code

    def _send(self, frame: Frame) -> None:
        if not self._transport.is_closing():
            self._transport.write(frame.packed())

    def _close_if_silent(self) -> None:
        if not self._has_spoken:
            self._transport.abort()
            return
        self._has_spoken = False
        self._timer = asyncio.get_running_loop().call_later(2 * IDLE_SECONDS, self._close_if_silent)
