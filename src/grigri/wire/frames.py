"""Frames: what an agent and its controller send each other on a channel.

An agent opens its channel with one authenticated HTTP request, whose connection then carries all
its requests at once. A reply has its request's number, and replies come in any order. A controller
that does not know `paths.AGENT_CHANNEL` is asked by HTTP, so a new format needs only a new path.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

# A larger request goes by HTTP, so that it never holds up a heartbeat.
MAX_FRAMED_BYTES = 64 * 1024
MAX_OPEN_REQUESTS = 256

_HEAD = struct.Struct("!QBI")  # the number, and the sizes of the label and the body


class Frame(NamedTuple):
    number: int
    label: str  # a request's route, or a reply's HTTP status
    body: bytes = b""

    def packed(self) -> bytes:
        label = self.label.encode()
        return b"".join([_HEAD.pack(self.number, len(label), len(self.body)), label, self.body])


# The controller sends it straight back. While a `Watch` is held, it is also the heartbeat.
PING = Frame(0, "")


class FrameReader:
    def __init__(self, unread: bytes = b"", limit: int | None = None) -> None:
        self._unread = bytearray(unread)
        self._limit = limit

    @property
    def is_in_a_frame(self) -> bool:
        return bool(self._unread)

    def feed(self, data: bytes) -> Iterator[Frame]:
        """The frames that are now whole. Raises ValueError for one whose body is past the limit."""
        unread = self._unread
        unread += data
        while len(unread) >= _HEAD.size:
            number, label_size, body_size = _HEAD.unpack_from(unread)
            if self._limit is not None and body_size > self._limit:
                raise ValueError(f"a frame is past the limit of {self._limit} bytes")
            start = _HEAD.size + label_size
            if len(unread) < (end := start + body_size):
                return
            label = unread[_HEAD.size : start].decode(errors="replace")
            frame = Frame(number, label, bytes(unread[start:end]))
            del unread[:end]
            yield frame
