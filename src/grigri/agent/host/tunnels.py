"""The machine's end of `port-forward`: takes tunnels from the controller, and joins each to a port.

The agent listens on nothing. When the view says that a client waits, it asks each of the
controller's addresses, as the client may be at any node, and goes on asking while clients come.
`crashdump` comes the same way.
"""

import contextlib
import socket
import threading
from functools import partial

from grigri.agent.api.client import ApiClient
from grigri.agent.execution.processes import spawn
from grigri.agent.host.facts import interfaces
from grigri.agent.layout import Layout
from grigri.domain.errors import GrigriError
from grigri.domain.ports import parse_port_number
from grigri.wire import paths
from grigri.wire.crashdump import GREETING
from grigri.wire.http_socket import describe_os_error
from grigri.wire.tunnel import CONNECTED, MAX_TUNNELS, Tunnel

_CONNECT_SECONDS = 5


class Tunnels:
    def __init__(self, api: ApiClient, layout: Layout) -> None:
        self._api = api
        self._layout = layout
        self._asking: set[str] = set()  # the controller's addresses
        self._room = threading.Semaphore(MAX_TUNNELS)

    def answer(self) -> None:
        for address in {*self._api.addresses} - self._asking:
            self._asking.add(address)
            spawn(partial(self._ask, address))

    def _ask(self, address: str) -> None:
        """A failure needs no retry here: the controller calls again while a client waits."""
        connection = self._api.connect([address])
        try:
            with contextlib.suppress(GrigriError):
                while True:
                    spawn(partial(self._serve, connection.open_tunnel(paths.AGENT_TUNNEL)))
        finally:
            self._asking.discard(address)

    def _serve(self, tunnel: Tunnel) -> None:
        with tunnel, contextlib.suppress(OSError, GrigriError):
            greeting = tunnel.receive()
            if not self._room.acquire(blocking=False):
                _refuse(tunnel, f"its machine is at the limit of {MAX_TUNNELS} connections")
                return
            try:
                if greeting == GREETING:
                    from grigri.agent.host.crashdump import send_crashdump

                    send_crashdump(tunnel, self._layout, self._api.credential.password)
                else:
                    _join(tunnel, parse_port_number(greeting.decode(errors="replace")))
            finally:
                self._room.release()
                _return_memory()


def _join(tunnel: Tunnel, port: int) -> None:
    try:
        service = _connect(port)
    except OSError as error:
        _refuse(tunnel, describe_os_error(error))
        return
    with service:
        tunnel.send(CONNECTED)
        tunnel.carry(service)


def _return_memory() -> None:
    """Or the agent stays as large as its busiest moment made it."""
    with contextlib.suppress(ImportError):  # ctypes costs memory too, and a Python may lack it
        from grigri.linux import trim_heap

        trim_heap()


def _refuse(tunnel: Tunnel, cause: str) -> None:
    tunnel.send(cause.encode())
    tunnel.hang_up()


def _connect(port: int) -> socket.socket:
    """A service may listen on loopback alone, or on one of the machine's addresses alone."""
    try:
        return socket.create_connection(("127.0.0.1", port), _CONNECT_SECONDS)
    except OSError:
        own = [each.partition("/")[0] for nic in interfaces().values() for each in nic.addresses]
        for address in ("::1", *own):
            with contextlib.suppress(OSError):
                return socket.create_connection((address, port), _CONNECT_SECONDS)
        raise
