"""Fetching a machine's files from its agent. What has come by the deadline is kept."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from grigri.client import Client
from grigri.domain.errors import GrigriError, Unavailable
from grigri.wire.codec import encode
from grigri.wire.crashdump import (
    DATA,
    FILE,
    GREETING,
    MAX_FILE_BYTES,
    MAX_FILES,
    Collection,
    SignChallenge,
)
from grigri.wire.http_socket import describe_os_error
from grigri.wire.tunnel import Tunnel

_BYTES_OF_NAMES = 1000 * MAX_FILES  # and of notes


@dataclass
class MachineFiles:
    files: dict[str, str] = field(default_factory=dict)  # each only once all of it has come
    notes: list[str] = field(default_factory=list)
    failure: str = ""


def fetch_files(
    connect: Callable[[], Client], machine: str, wanted: Collection, seconds: float
) -> MachineFiles:
    found = MachineFiles()

    def fetch() -> None:
        try:
            with connect() as client, client.open_tunnel(machine) as tunnel:
                tunnel.send(GREETING)
                challenge = tunnel.receive().decode(errors="replace")
                tunnel.send(client.call(SignChallenge(machine, challenge)).encode())
                tunnel.send(encode(wanted))
                _receive(tunnel, wanted.total_bytes + _BYTES_OF_NAMES, found)
        except GrigriError as error:
            found.failure = error.cause
        except OSError as error:
            found.failure = describe_os_error(error)

    thread = threading.Thread(target=fetch, daemon=True)
    thread.start()
    thread.join(seconds)
    failure = f"its agent did not finish in {seconds:g}s" if thread.is_alive() else found.failure
    return MachineFiles(found.files.copy(), found.notes.copy(), failure)


def _receive(tunnel: Tunnel, room: int, found: MachineFiles) -> None:
    name, content = "", bytearray()
    while True:
        message = tunnel.receive()
        mark, rest = message[:1], message[1:]
        if (room := room - len(message)) < 0 or len(content) > MAX_FILE_BYTES:
            raise Unavailable("its agent sent more than was asked for")
        if mark == DATA:
            content += rest
            continue
        if name:
            found.files[name] = content.decode(errors="replace")
        name, content = "", bytearray()
        if mark == FILE:
            name = rest.decode(errors="replace")
        elif mark:
            found.notes.append(rest.decode(errors="replace"))
        else:
            return
