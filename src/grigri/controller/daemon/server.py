"""The serving process. It has no orderly stop: being killed is the ordinary way to end it."""

import asyncio
import contextlib
import socket
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, cast

import uvicorn
import uvloop
from starlette.types import Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from grigri.controller.api.application import Api
from grigri.controller.api.channels import CONNECTION
from grigri.controller.api.raw_routes import RAW_ROUTES
from grigri.controller.api.routes import ROUTES
from grigri.controller.api.service import Service
from grigri.controller.daemon.certificates import new_server_identity
from grigri.controller.daemon.lazy_mounts import lazy_mounts
from grigri.controller.daemon.node import RunningNode
from grigri.controller.data_directory import DataDirectory, needs_network
from grigri.controller.engine import Engine
from grigri.controller.metrics import RequestMetrics
from grigri.domain.errors import Unavailable
from grigri.linux import memory_file, path_of
from grigri.store.feed import ANYTHING, Change
from grigri.store.records.controller import CloudBinding
from grigri.wire.connection import IDLE_SECONDS
from grigri.wire.paths import AGENT_CHANNEL

# Most of them wait: for a provider, or for their turn at the store.
_REQUEST_THREADS = 48
# A thread that has let go of the interpreter for a query waits this long to have it back.
_SWITCH_SECONDS = 0.001
MAX_MESSAGE_BYTES = 16 * 1024 * 1024  # on a WebSocket


class _Server(uvicorn.Server):
    async def listen(self, listener: socket.socket) -> None:
        """Return once it accepts connections there."""
        await self.serve([listener])

    def stop_listening(self) -> None:
        """Connections that are open already stay so."""
        for server in self.servers:
            server.close()

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def main_loop(self) -> None:
        pass  # uvicorn's own wakes ten times a second to see if it is done

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        pass


class HttpConnection(HttpToolsProtocol):
    def on_message_begin(self) -> None:
        super().on_message_begin()
        cast("Scope", self.scope)[CONNECTION] = self

    def fileno(self) -> int:
        sock = self.transport.get_extra_info("socket")
        return int(sock.fileno()) if sock else -1

    def hand_over(self, protocol: asyncio.Protocol) -> None:
        if not self.transport.is_closing():
            self.connection_lost(ConnectionAbortedError())  # With an error, it leaves it open.
            self.transport.set_protocol(protocol)
            protocol.connection_made(self.transport)

    def connection_lost(self, exc: Exception | None) -> None:
        """After a reset uvicorn leaves its idle timer running, and that holds the TLS buffers."""
        super().connection_lost(exc)
        if self.timeout_keep_alive_task:
            self.timeout_keep_alive_task.cancel()


def serve(
    data_dir: DataDirectory, engine: Engine, network: socket.socket, on_ready: Callable[[], None]
) -> None:
    with engine.controller() as scope:
        identity = new_server_identity(scope.controller.ca_cert, scope.controller.ca_key)
    agents, owner = data_dir.listen_for_agents(), data_dir.listen_for_owner()
    node = RunningNode(data_dir, engine)
    node.join()

    async def run() -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_REQUEST_THREADS, "api"))
        service, mark_used = Service(engine), cache(data_dir.mark_used)
        on_network = _server(service, identity, mark_used)
        for_agents = _server(service, identity, mark_used)
        for_owner = _server(service, None, mark_used, owner_only=True)
        await on_network.listen(network)
        await for_agents.listen(agents)
        await for_owner.listen(owner)
        node.work()
        on_ready()
        if not (data_dir.is_public or data_dir.settings.host_is_fixed):
            await _until_network_is_needed(engine)
            on_network.stop_listening()
            await on_network.listen(data_dir.listen_on_network(public=True))
        await asyncio.Event().wait()

    sys.setswitchinterval(_SWITCH_SECONDS)
    # asyncio's own loop would fill a buffer of 256 KiB for each agent's connection.
    uvloop.run(run())


async def _until_network_is_needed(engine: Engine) -> None:
    """A new cloud comes with a new model or machine, and each of those schedules a job."""
    loop, scheduled, waiting = asyncio.get_running_loop(), asyncio.Event(), True

    def notice(change: Change) -> None:
        if waiting and (change.scheduled or change.model == ANYTHING):
            loop.call_soon_threadsafe(scheduled.set)

    def is_needed() -> bool:
        with contextlib.suppress(Unavailable), engine.controller() as scope:
            return any(map(needs_network, scope.pluck(CloudBinding, lambda c: c.spec)))
        return False

    engine.database.feed.listen(notice)
    while not await asyncio.to_thread(is_needed):
        await scheduled.wait()
        scheduled.clear()
    waiting = False


def _paths() -> list[str]:
    typed = [route.request.path("-").replace("/-/", "/{model}/") for route in ROUTES]
    return [*typed, *(route.path for route in RAW_ROUTES), AGENT_CHANNEL]


def _web_socket(**arguments: Any) -> asyncio.Protocol:
    """Imported at the first use, as most controllers never have one."""
    from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

    return WebSocketsSansIOProtocol(**arguments)


def _server(
    service: Service,
    identity: str | None,
    on_request: Callable[[], None],
    *,
    owner_only: bool = False,
) -> _Server:
    application = Api(service, owner_only=owner_only).application(lazy_mounts(service))

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        on_request()
        await application(scope, receive, send)

    with memory_file(identity or "") as file:
        config = uvicorn.Config(
            RequestMetrics(answer, _paths()),
            ssl_certfile=identity and path_of(file),
            http=HttpConnection,
            ws=cast("type[asyncio.Protocol]", _web_socket),
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            backlog=4096,
            timeout_keep_alive=2 * IDLE_SECONDS,
        )
        config.load()
    if config.ssl:
        config.ssl.num_tickets = 0  # No client resumes a session, and they slow each handshake.
    return _Server(config)
