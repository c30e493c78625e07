"""The machines' DNS server: `name_server.py HUB MACHINES DOMAIN SUBNET ADDRESS FORWARDER`.

It answers for machines' names and addresses from their records, so it knows a machine before that
boots, and passes any other question to the forwarder. It runs as a script, on the standard library
alone.
"""

import contextlib
import ctypes
import json
import os
import socket
import struct
import sys
from collections.abc import Callable
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from threading import Thread

_PORT = 53
_PATIENCE = 30  # seconds
_LARGEST = 65535
_HEADER = struct.Struct("!6H")  # an id, flags, and the sizes of the four sections
_A, _PTR, _ANY = 1, 12, 255
_NO_ERROR, _SERVER_FAILURE, _NO_SUCH_NAME = 0, 2, 3
_REPLY, _AUTHORITATIVE, _RECURSION_WANTED, _RECURSION_OFFERED = 0x8000, 0x400, 0x100, 0x80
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
            with contextlib.suppress(FileNotFoundError):  # released meanwhile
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


class Server:
    def __init__(self, zone: Zone, address: str, forwarder: str) -> None:
        self._zone, self._forwarder = zone, (forwarder, _PORT)
        self._datagrams = socket.socket(type=socket.SOCK_DGRAM)
        self._datagrams.bind((address, _PORT))
        # The relay listens on this port too, at every other address.
        self._streams = socket.create_server((address, _PORT), reuse_port=True)

    def serve(self) -> None:
        _in_background(self._accept)
        while True:
            _in_background(self._answer_datagram, *self._datagrams.recvfrom(_LARGEST))

    def _accept(self) -> None:
        while True:
            with contextlib.suppress(ConnectionError):
                _in_background(self._answer_stream, self._streams.accept()[0])

    def _answer_datagram(self, message: bytes, asker: tuple[str, int]) -> None:
        self._datagrams.sendto(self._answer(message, self._forward_datagram), asker)

    def _answer_stream(self, asker: socket.socket) -> None:
        with asker:
            asker.settimeout(_PATIENCE)
            while message := _receive(asker):
                _send(asker, self._answer(message, self._forward_stream))

    def _answer(self, message: bytes, forward: Callable[[bytes], bytes]) -> bytes:
        query = Query(message)
        with contextlib.suppress(OSError):
            if reply := self._zone.answer(query) or forward(message):
                return reply
        return query.reply(_SERVER_FAILURE, [])

    def _forward_datagram(self, message: bytes) -> bytes:
        with socket.socket(type=socket.SOCK_DGRAM) as upstream:
            upstream.settimeout(_PATIENCE)
            upstream.connect(self._forwarder)
            upstream.send(message)
            return upstream.recv(_LARGEST)

    def _forward_stream(self, message: bytes) -> bytes:
        with socket.create_connection(self._forwarder, _PATIENCE) as upstream:
            _send(upstream, message)
            return _receive(upstream)


def _in_background(work: Callable[..., None], *arguments: object) -> None:
    def quietly() -> None:
        with contextlib.suppress(OSError, ValueError):  # the asker is gone, or makes no sense
            work(*arguments)

    Thread(target=quietly).start()


def main(hub: str, machines: str, domain: str, subnet: str, address: str, forwarder: str) -> None:
    os.chdir(machines)  # which may be moved later
    libc = ctypes.CDLL(None, use_errno=True)
    for namespace in [os.open(f"/proc/{hub}/ns/{name}", os.O_RDONLY) for name in ("user", "net")]:
        if libc.setns(namespace, 0):
            sys.exit(f"cannot join the machines' network: {os.strerror(ctypes.get_errno())}")
    server = Server(Zone(Path(), domain, IPv4Network(subnet)), address, forwarder)
    print("up", flush=True)
    server.serve()


if __name__ == "__main__":
    main(*sys.argv[1:])
