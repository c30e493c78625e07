"""The machines' DNS server: `name_server.py HUB MACHINES DOMAIN SUBNET ADDRESS...`.

It answers for machines' names and addresses from their records, so it knows a machine before that
boots, and passes any other question to the host's name server. It listens in the hub, and asks from
the host. It runs as a script, on the standard library alone.
"""

import contextlib
import ctypes
import json
import os
import re
import socket
import struct
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from threading import Thread

_PORT = 53
_TIMEOUT_SECONDS = 30
_LARGEST = 65535
_HEADER = struct.Struct("!6H")  # an id, flags, and the sizes of the four sections
_A, _PTR, _ANY = 1, 12, 255
_NO_ERROR, _SERVER_FAILURE, _NO_SUCH_NAME = 0, 2, 3
_REPLY, _AUTHORITATIVE, _RECURSION_WANTED, _RECURSION_OFFERED = 0x8000, 0x400, 0x100, 0x80
_IP_FREEBIND = 15
_REVERSE = ".in-addr.arpa"


class Query:
    """A message's one question. Raises ValueError if it has none."""

    def __init__(self, message: bytes) -> None:
        labels, at = [], _HEADER.size
        try:
            self._id, self._flags, questions, *_ = _HEADER.unpack_from(message)
            while size := message[at]:
                labels.append(message[at + 1 : at + 1 + size])
                at += 1 + size
            (self.kind, _) = struct.unpack_from("!2H", message, at + 1)
        except (IndexError, struct.error):
            raise ValueError("the query is cut short") from None
        if questions != 1 or self._flags & _REPLY:
            raise ValueError("the message is not a query")
        self.name = b".".join(labels).lower().decode("latin-1")
        self._question = message[_HEADER.size : at + 5]

    def reply(self, flags: int, records: list[tuple[int, bytes]]) -> bytes:
        """Nothing may be cached, as a new machine can take the address of one that has gone."""
        flags |= _REPLY | _RECURSION_OFFERED | self._flags & _RECURSION_WANTED
        answers = [
            struct.pack("!3HIH", 0xC000 | _HEADER.size, kind, 1, 0, len(data)) + data
            for kind, data in records
            if self.kind in (kind, _ANY)
        ]
        header = _HEADER.pack(self._id, flags, 1, len(answers), 0, 0)
        return b"".join([header, self._question, *answers])


class Zone:
    """The machines whose records lie in a folder."""

    def __init__(self, folder: Path, domain: str, subnet: IPv4Network) -> None:
        self._folder, self._domain, self._subnet = folder, domain, subnet
        self._known: dict[Path, tuple[str, IPv4Address]] = {}  # a record never changes

    def answer(self, query: Query) -> bytes | None:
        """None, if the name is another server's business."""
        host, _, domain = query.name.partition(".")
        if address := self._address_in(query.name):
            names = (f"{name}.{self._domain}" for name, at in self._machines() if at == address)
            records = [(_PTR, _encoded(name)) for name in names]
        elif domain in ("", self._domain):
            records = [(_A, at.packed) for name, at in self._machines() if name == host]
            if not (records or domain):
                return None
        elif domain.endswith(f".{self._domain}"):
            records = []
        else:
            return None
        return query.reply(_AUTHORITATIVE | (_NO_ERROR if records else _NO_SUCH_NAME), records)

    def _address_in(self, name: str) -> IPv4Address | None:
        with contextlib.suppress(ValueError):
            address = IPv4Address(".".join(reversed(name.removesuffix(_REVERSE).split("."))))
            if name.endswith(_REVERSE) and address in self._subnet:
                return address
        return None

    def _machines(self) -> list[tuple[str, IPv4Address]]:
        known = {}
        for file in self._folder.glob("*.json"):
            # It was released meanwhile, or is damaged, which its machine's status says.
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
                known[file] = self._known.get(file) or _read_record(file)
        self._known = known
        return list(known.values())


def _read_record(file: Path) -> tuple[str, IPv4Address]:
    record = json.loads(file.read_text())
    return record["hostname"].lower(), IPv4Address(record["address"])


def _encoded(name: str) -> bytes:
    return b"".join(bytes([len(label)]) + label for label in name.encode().split(b".")) + b"\0"


def _receive(stream: socket.socket) -> bytes:
    size = int.from_bytes(stream.recv(2, socket.MSG_WAITALL), "big")
    message = b""
    while len(message) < size and (more := stream.recv(size - len(message))):
        message += more
    return message


def _send(stream: socket.socket, message: bytes) -> None:
    stream.sendall(len(message).to_bytes(2, "big") + message)


def _host_name_server() -> str:
    found = re.search(rb"^nameserver\s+(\S+)", Path("/etc/resolv.conf").read_bytes(), re.MULTILINE)
    return found[1].decode() if found else "127.0.0.1"


def _forward_datagram(message: bytes) -> bytes:
    family, kind, _, _, server = socket.getaddrinfo(
        _host_name_server(), _PORT, type=socket.SOCK_DGRAM
    )[0]
    with socket.socket(family, kind) as upstream:
        upstream.settimeout(_TIMEOUT_SECONDS)
        upstream.connect(server)
        upstream.send(message)
        return upstream.recv(_LARGEST)


def _forward_stream(message: bytes) -> bytes:
    with socket.create_connection((_host_name_server(), _PORT), _TIMEOUT_SECONDS) as upstream:
        _send(upstream, message)
        return _receive(upstream)


class Server:
    def __init__(self, zone: Zone) -> None:
        self._zone = zone

    def serve_datagrams(self, listener: socket.socket) -> None:
        while True:
            _in_background(self._answer_datagram, listener, *listener.recvfrom(_LARGEST))

    def serve_streams(self, listener: socket.socket) -> None:
        while True:
            with contextlib.suppress(ConnectionError):
                _in_background(self._answer_stream, listener.accept()[0])

    def _answer_datagram(
        self, listener: socket.socket, message: bytes, asker: tuple[str, int]
    ) -> None:
        listener.sendto(self._answer(message, _forward_datagram), asker)

    def _answer_stream(self, asker: socket.socket) -> None:
        with asker:
            asker.settimeout(_TIMEOUT_SECONDS)
            while message := _receive(asker):
                _send(asker, self._answer(message, _forward_stream))

    def _answer(self, message: bytes, forward: Callable[[bytes], bytes]) -> bytes:
        """A host that is offline fails at once, so that no look-up in a machine has to time out."""
        query = Query(message)
        with contextlib.suppress(OSError):
            if reply := self._zone.answer(query) or forward(message):
                return reply
        return query.reply(_SERVER_FAILURE, [])


def _in_background(work: Callable[..., None], *arguments: object) -> None:
    def quietly() -> None:
        with contextlib.suppress(OSError, ValueError):  # the asker is gone, or makes no sense
            work(*arguments)

    Thread(target=quietly).start()


def _enter(namespace: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace, 0):
        raise OSError(f"cannot join the machines' network: {os.strerror(ctypes.get_errno())}")


def _listen(network: int, addresses: tuple[str, ...]) -> tuple[socket.socket, list[socket.socket]]:
    _enter(network)
    datagrams = [socket.socket(type=socket.SOCK_DGRAM) for _ in addresses]
    for listener, address in zip(datagrams, addresses, strict=True):
        listener.setsockopt(socket.SOL_IP, _IP_FREEBIND, 1)  # slirp4netns may have it instead
        listener.bind((address, _PORT))
    return socket.create_server(("", _PORT)), datagrams


def main(hub: str, machines: str, domain: str, subnet: str, *addresses: str) -> None:
    os.chdir(machines)  # which may be moved later
    users, network = (os.open(f"/proc/{hub}/ns/{name}", os.O_RDONLY) for name in ("user", "net"))
    _enter(users)
    # A network namespace belongs to a thread, so only this one leaves the host's.
    with ThreadPoolExecutor(1) as visitor:
        streams, datagrams = visitor.submit(_listen, network, addresses).result()
    server = Server(Zone(Path(), domain, IPv4Network(subnet)))
    for listener in datagrams:
        _in_background(server.serve_datagrams, listener)
    print("up", flush=True)
    server.serve_streams(streams)


if __name__ == "__main__":
    main(*sys.argv[1:])
