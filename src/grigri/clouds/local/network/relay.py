"""The way out for machines on a host that has no slirp4netns: the web, and nothing else.

In the hub every outside address counts as local, so a connection to one arrives here, and is made
again from the host. It runs as a script, on the standard library alone.
"""

import contextlib
import ctypes
import os
import socket
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ipaddress import IPv4Address, IPv4Network
from threading import Thread

_WEB_PORTS = (80, 443, 3128, 3142, 8000, 8080)  # with those of the usual proxies
_TIMEOUT_SECONDS = 30
_CHUNK = 65536


def _enter(namespace: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace, 0):
        raise OSError(f"cannot join the machines' network: {os.strerror(ctypes.get_errno())}")


def _in_background(work: Callable[..., None], *arguments: object) -> None:
    def quietly() -> None:
        with contextlib.suppress(OSError):  # the machine sees its connection end
            work(*arguments)

    Thread(target=quietly).start()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(_CHUNK):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _forward(inside: socket.socket, subnet: IPv4Network) -> None:
    with inside:
        address, port = inside.getsockname()
        if IPv4Address(address) in subnet:
            return  # the gateway itself, which would connect to itself without end
        with socket.create_connection((address, port), _TIMEOUT_SECONDS) as outside:
            outside.settimeout(None)
            sending = Thread(target=_copy, args=(inside, outside))
            sending.start()
            _copy(outside, inside)
            sending.join()


def _accept(listener: socket.socket, subnet: IPv4Network) -> None:
    while True:
        with contextlib.suppress(ConnectionError):
            _in_background(_forward, listener.accept()[0], subnet)


def _listen(network: int) -> list[socket.socket]:
    _enter(network)
    return [socket.create_server(("", port)) for port in _WEB_PORTS]


def relay(hub: str, subnet: str) -> None:
    users, network = (os.open(f"/proc/{hub}/ns/{name}", os.O_RDONLY) for name in ("user", "net"))
    _enter(users)
    # A network namespace belongs to a thread, so only this one leaves the host's.
    with ThreadPoolExecutor(1) as visitor:
        first, *others = visitor.submit(_listen, network).result()
    for listener in others:
        _in_background(_accept, listener, IPv4Network(subnet))
    print("up", flush=True)
    _accept(first, IPv4Network(subnet))


if __name__ == "__main__":
    relay(*sys.argv[1:])
