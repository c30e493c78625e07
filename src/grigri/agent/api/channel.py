"""The agent's end of its channel: one connection, shared by any number of threads.

It has no thread of its own. One of those that wait for a reply reads for all. Once it is lost,
every call raises Interrupted. `wire/frames.py` says what it carries.
"""

import itertools
import json
import socket
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any, NoReturn

from grigri.domain.errors import Interrupted, Unauthenticated
from grigri.wire.connection import LONGEST_SILENCE, refusal
from grigri.wire.frames import PING, Frame, FrameReader
from grigri.wire.http_socket import CLOSED, SILENT, describe_os_error, lost, too_late
from grigri.wire.shared_socket import SharedSocket


class Channel:
    """`patience` is how long the controller may take to answer a ping."""

    def __init__(self, sock: socket.socket, unread: bytes, on_lost: Callable[[], None]) -> None:
        self._socket = SharedSocket(sock)
        weakref.finalize(self, sock.close)  # Until then, some thread may still be using it.
        self._frames = FrameReader(unread)
        self._on_lost = on_lost
        self._numbers = itertools.count(1)
        self._sending = threading.Lock()
        self._changed = threading.Condition()
        self._replies: dict[int, Frame | None] = {}  # to the requests that are still wanted
        self._is_being_read = False
        self._reads = 0
        self._held: Frame | None = None  # the long poll that the controller holds
        self.lost_for = ""

    def call(self, route: str, body: bytes, patience: float) -> Any:
        """Send JSON and return the JSON reply. A refusal is raised as its own class."""
        number = self._request(route, body, patience).number
        deadline = time.monotonic() + LONGEST_SILENCE
        try:
            reply = self._receive(number, patience)
            while reply is None:
                reads = self._reads
                reply = self._receive_after_ping(number, patience, patience)
                is_arriving = self._frames.is_in_a_frame and self._reads > reads
                if not (reply or is_arriving or time.monotonic() < deadline):
                    raise too_late()
        finally:
            self._forget(number)
        return self._parsed(reply)

    def poll(self, route: str, body: bytes, seconds: float, patience: float) -> Any:
        """A long poll, for one thread. It returns None if there is no reply in that time.

        The controller goes on holding it, so the same poll again costs only a ping.
        """
        if self._held and self._held.body == body:
            reply = self._receive_after_ping(self._held.number, seconds, patience)
        else:
            self._held = self._request(route, body, patience)
            reply = self._receive(self._held.number, seconds)
        if reply is None:
            return None
        self._end_poll()
        return self._parsed(reply)

    def _request(self, route: str, body: bytes, patience: float) -> Frame:
        with self._changed:
            if self._held and self._held.label == route:  # The controller holds only the last.
                self._end_poll()
            self._replies[number := next(self._numbers)] = None
        self._send(request := Frame(number, route, body), patience)
        return request

    def _end_poll(self) -> None:
        with self._changed:
            if self._held:
                self._forget(self._held.number)
            self._held = None

    def _forget(self, number: int) -> None:
        with self._changed:
            self._replies.pop(number, None)

    def _send(self, frame: Frame, patience: float) -> None:
        try:
            with self._sending:
                self._socket.write(frame.packed(), patience)
        except OSError as error:
            self._fail(describe_os_error(error))

    def _receive_after_ping(self, number: int, seconds: float, patience: float) -> Frame | None:
        reads, end = self._reads, time.monotonic() + seconds
        self._send(PING, patience)
        if not self._wait_for(lambda: self._replies[number] or self._reads > reads, patience):
            self._fail(SILENT)
        return self._receive(number, end - time.monotonic())

    def _receive(self, number: int, seconds: float) -> Frame | None:
        self._wait_for(lambda: self._replies[number], seconds)
        return self._replies[number]

    def _wait_for(self, condition: Callable[[], object], seconds: float) -> bool:
        """Read until it is true, or let another thread do that."""
        deadline = time.monotonic() + seconds
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: condition() or self.lost_for or not self._is_being_read,
                    deadline - time.monotonic(),
                )
                if condition():
                    return True
                if self.lost_for:
                    raise lost(self.lost_for)
                if (left := deadline - time.monotonic()) <= 0:
                    return False
                self._is_being_read = True
            self._read(left)

    def _read(self, seconds: float) -> None:
        frames: list[Frame] = []
        try:
            if not (data := self._socket.read(seconds)):
                self._fail(CLOSED)
            self._reads += 1
            frames += self._frames.feed(data)
        except TimeoutError as error:
            if error.errno:  # The kernel has given the connection up.
                self._fail(describe_os_error(error))
        except OSError as error:
            self._fail(describe_os_error(error))
        finally:
            with self._changed:
                self._replies |= {f.number: f for f in frames if f.number in self._replies}
                self._is_being_read = False
                self._changed.notify_all()

    def _parsed(self, reply: Frame) -> Any:
        if reply.label == "200":
            return json.loads(reply.body)
        error = refusal("", int(reply.label), reply.body)
        if isinstance(error, Interrupted | Unauthenticated):  # Another node may do better.
            self._close(str(error))
        raise error

    def _fail(self, cause: str) -> NoReturn:
        self._close(cause)
        raise lost(self.lost_for)

    def _close(self, cause: str) -> None:
        with self._changed:
            if not self.lost_for:
                self._on_lost()
                self.lost_for = cause
                self._socket.shut_down()
                self._changed.notify_all()
