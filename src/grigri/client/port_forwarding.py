"""Port forwarding: listens on this host, and gives each connection a tunnel to a machine's port."""

import errno
import os
import selectors
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from queue import SimpleQueue
from typing import NoReturn

from grigri.client.api import Client
from grigri.domain.errors import (
    Conflict,
    Denied,
    GrigriError,
    NotFound,
    Unauthenticated,
    Unavailable,
)
from grigri.domain.names import is_machine
from grigri.domain.ports import PortForward
from grigri.wire.http_socket import describe_os_error
from grigri.wire.tunnel import CONNECTED, MAX_TUNNELS, reset_on_close

LOCALHOST = "localhost"  # both loopback addresses, or 127.0.0.1 on a host with no IPv6
Listeners = dict[socket.socket, int]  # each with the machine's port that it stands for

_ACCEPT_PAUSE = 1.0  # for files to be closed, if it has run out
_NO_IPV6 = (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT)
_CURES = {
    errno.EADDRINUSE: "choose another with LOCAL:{port}, or a free one with :{port}",
    errno.EACCES: "choose one from 1024 up with LOCAL:{port}, or a free one with :{port}",
    errno.EADDRNOTAVAIL: "give --address one of this computer's own addresses",
}


def listen(
    stack: ExitStack, addresses: Sequence[str], forwards: Sequence[PortForward]
) -> Listeners:
    """The stack closes them. A forward has the same local port on every address."""
    named = [("127.0.0.1", "::1") if each == LOCALHOST else (each,) for each in addresses]
    hosts = dict.fromkeys(host for each in named for host in each)
    listeners: Listeners = {}
    for forward in forwards:
        local = forward.local
        for host in hosts:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            try:
                listener = socket.create_server((host, local), family=family, backlog=MAX_TUNNELS)
            except OSError as error:
                if host == "::1" and host not in addresses and error.errno in _NO_IPV6:
                    continue
                raise _cannot_listen(error, host_and_port(host, local), forward.remote) from None
            listeners[stack.enter_context(listener)] = forward.remote
            local = listener.getsockname()[1]
    return listeners


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _cannot_listen(error: OSError, where: str, port: int) -> Conflict:
    cause = os.strerror(error.errno or errno.EINVAL).lower()
    cure = _CURES.get(error.errno or 0, "").format(port=port)
    return Conflict(f"cannot listen on {where}: {cause}", cure=cure or None)


class Forwarder:
    def __init__(
        self, connect: Callable[[], Client], target: str, warn: Callable[[str], None]
    ) -> None:
        self._connect = connect
        self._target = target
        self.label = f"machine {target}" if is_machine(target) else target
        self._warn = warn
        self._fatal: SimpleQueue[GrigriError] = SimpleQueue()

    def run(self, listeners: Listeners) -> NoReturn:
        """Until the target is gone, or the user's access is. Other failures cost one connection."""
        threading.Thread(target=self._accept, args=(listeners,), daemon=True).start()
        raise self._fatal.get()

    def _accept(self, listeners: Listeners) -> None:
        with selectors.DefaultSelector() as selector:
            for listener, port in listeners.items():
                listener.setblocking(False)
                selector.register(listener, selectors.EVENT_READ, (listener, port))
            while True:
                for key, _ in selector.select():
                    self._take(*key.data)

    def _take(self, listener: socket.socket, port: int) -> None:
        try:
            local, _ = listener.accept()
        except (BlockingIOError, ConnectionError):
            return  # It gave up before its turn.
        except OSError as error:
            if error.errno != errno.EBADF:  # which is the command's end
                self._warn(f"cannot accept a connection: {describe_os_error(error)}")
            time.sleep(_ACCEPT_PAUSE)
        else:
            threading.Thread(target=self._serve, args=(local, port), daemon=True).start()

    def _serve(self, local: socket.socket, port: int) -> None:
        with local:
            try:
                self._forward(local, port)
            except (NotFound, Denied, Unauthenticated) as error:
                self._fatal.put(error)
            except (GrigriError, OSError) as error:
                cause = describe_os_error(error) if isinstance(error, OSError) else error
                self._warn(f"cannot connect to port {port} of {self.label}: {cause}")

    def _forward(self, local: socket.socket, port: int) -> None:
        reset_on_close(local)
        with self._connect() as client, client.open_tunnel(self._target) as tunnel:
            tunnel.send(str(port).encode())
            if (answer := tunnel.receive()) != CONNECTED:
                raise Unavailable(answer[:200].decode(errors="replace"))
            tunnel.carry(local)
