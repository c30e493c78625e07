"""Watchers: each works only while a `Next` is under way.

Every read is a request of the peer's, so a watcher outlives neither its model nor their access.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from grigri.controller.juju_api.faults import Coded
from grigri.controller.juju_api.formats.deltas import Batch, Delta, WatchedState
from grigri.controller.juju_api.peer import Peer
from grigri.domain.errors import Conflict, NotFound, quoted
from grigri.wire.changes import AwaitChange, ReadChanges, offers_digest_of
from grigri.wire.requests import MAX_WAIT

MAX_WATCHERS = 16
_PAUSE_FACTOR = 4  # times as long as the read took, so that a busy model is not read endlessly
_LONGEST_PAUSE = 1.0
_RELATION_SECONDS = 1.0  # python-libjuju looks for the relation that it added twice a second.


class ModelFollower:
    def __init__(self, peer: Peer, model: str) -> None:
        self._peer, self._model = peer, model
        self._seen: WatchedState | None = None
        self._unsent: deque[Batch] = deque()
        self._pause_until = self._relations_noticed_at = 0.0

    async def wait_for_deltas(self) -> list[Delta]:
        while not (deltas := await self.deltas_within(MAX_WAIT)):
            pass
        return deltas

    async def deltas_within(self, seconds: float) -> list[Delta]:
        """The model's end is reported once, and is NotFound from then on."""
        try:
            if not self._unsent:
                await self._read(seconds)
        except NotFound:
            seen, self._seen = self._seen, None
            if seen is None:
                raise
            return seen.last_deltas()
        return await self._next_batch() if self._unsent else []

    async def _next_batch(self) -> list[Delta]:
        """A relation's removal waits until the client has had time to notice that it was there."""
        if self._unsent[0].removes_relation:
            await asyncio.sleep(self._relations_noticed_at - time.monotonic())
        if self._unsent[0].adds_relation:
            self._relations_noticed_at = time.monotonic() + _RELATION_SECONDS
        return self._unsent.popleft().deltas

    async def _read(self, wait: float) -> None:
        if seen := self._seen:
            snapshot = seen.changes.snapshot
            change = AwaitChange(snapshot.revision, wait, offers_digest_of(snapshot))
            if not await self._peer.call(change, self._model):
                return
            await asyncio.sleep(self._pause_until - time.monotonic())
        began = time.monotonic()
        request = ReadChanges(seen.changes.bookmark if seen else None)
        self._seen = await asyncio.to_thread(
            WatchedState, await self._peer.call(request, self._model)
        )
        self._unsent.extend(self._seen.batches_since(seen))
        now = time.monotonic()
        self._pause_until = now + min(_PAUSE_FACTOR * (now - began), _LONGEST_PAUSE)


@dataclass
class _Watcher:
    wait_for_changes: Callable[[], Awaitable[list[Any]]]
    waiting: asyncio.Future[list[Any]] | None = None


@dataclass
class Watchers:
    """Those of one connection that report one kind of change."""

    _by_id: dict[str, _Watcher] = field(default_factory=dict)
    _ids: "count[int]" = field(default_factory=lambda: count(1))

    @staticmethod
    def of(peer: Peer, kind: str = "deltas") -> "Watchers":
        watchers: Watchers = peer.kept.setdefault(f"watchers of {kind}", Watchers())
        return watchers

    def start(self, wait_for_changes: Callable[[], Awaitable[list[Any]]]) -> str:
        if len(self._by_id) >= MAX_WATCHERS:
            raise Conflict(f"a connection has at most {MAX_WATCHERS} watchers", cure="stop one")
        self._by_id[name := str(next(self._ids))] = _Watcher(wait_for_changes)
        return name

    async def next(self, name: str) -> list[Any]:
        watcher = self._find(name)
        if watcher.waiting:
            raise Conflict(f"watcher {name} already has a Next under way")
        watcher.waiting = waiting = asyncio.ensure_future(watcher.wait_for_changes())
        try:
            await asyncio.wait([waiting])
        finally:
            watcher.waiting = None
            waiting.cancel()
        if waiting.cancelled():
            raise Coded("stopped", "watcher was stopped")
        return waiting.result()

    def stop(self, name: str) -> None:
        if waiting := self._find(name).waiting:
            waiting.cancel()
        del self._by_id[name]

    def _find(self, name: str) -> _Watcher:
        if name not in self._by_id:
            raise NotFound(f"unknown watcher id {quoted(name)}")
        return self._by_id[name]
