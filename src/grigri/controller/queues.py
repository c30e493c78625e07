"""Per-model request queues, so that no model can hold up another.

Each model has a queue for reads and one for writes. Its agents' requests are many and short, so
they run in batches: one snapshot or one synced commit serves all that queued up during the last.
Queues share a few threads, a batch at a time. One with a backlog yields briefly to an unbatched
request, such as a user's.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from grigri.controller.engine import Engine, Work

T = TypeVar("T")
_QueueKey = tuple[str, bool]  # a model, and whether it is for writes
_Outcome = tuple["asyncio.Future[Any]", object, BaseException | None]

_THREADS = 4
_BATCH_SIZE = 64
_BATCH_SECONDS = 0.2  # Few take as long, and to stop early wastes what was read ahead.
_MAX_UNBATCHED = 4
_YIELD_SECONDS = 0.02


class _Queued(NamedTuple):
    work: Work
    machine: str
    unit: str
    future: "asyncio.Future[Any]"


class ModelQueues:
    """Used from the event loop alone."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._threads = ThreadPoolExecutor(_THREADS, "queue")
        self._queues: dict[_QueueKey, deque[_Queued]] = {}  # only those that have work
        self._slots: WeakValueDictionary[_QueueKey, asyncio.Semaphore] = WeakValueDictionary()
        self._may_batch = threading.Event()
        self._may_batch.set()

    async def run(self, model: str, action: Callable[[], T], *, writes: bool) -> T:
        """For what may take long, or ask a provider. It has its own thread and transactions."""
        slots = self._slots.setdefault((model, writes), asyncio.Semaphore(_MAX_UNBATCHED))
        async with slots:
            self._may_batch.clear()
            # One that takes longer may be waiting for a provider.
            timer = asyncio.get_running_loop().call_later(_YIELD_SECONDS, self._may_batch.set)
            try:
                return await asyncio.to_thread(action)
            finally:
                timer.cancel()
                self._may_batch.set()

    async def run_ahead(self, action: Callable[[], T]) -> T:
        """For what is brief and urgent. It waits only for the batches that are under way or due."""
        return await asyncio.wrap_future(self._threads.submit(action))

    def run_batched(
        self, model: str, work: Work, *, writes: bool, machine: str = "", unit: str = ""
    ) -> "asyncio.Future[Any]":
        """The work must be safe to do again, as it is if another in its batch is refused.

        The rows of the machine and the unit that it is about are read with those of the others.
        """
        loop, key = asyncio.get_running_loop(), (model, writes)
        if is_idle := key not in self._queues:
            self._queues[key] = deque()
        self._queues[key].append(_Queued(work, machine, unit, future := loop.create_future()))
        if is_idle:
            self._threads.submit(self._serve, loop, key)
        return future

    def _serve(self, loop: asyncio.AbstractEventLoop, key: _QueueKey) -> None:
        if len(self._queues[key]) > 1:
            self._may_batch.wait(_YIELD_SECONDS)
        outcomes = self._batch(self._queues[key], writes=key[1])
        loop.call_soon_threadsafe(self._deliver, loop, key, outcomes)

    def _deliver(
        self, loop: asyncio.AbstractEventLoop, key: _QueueKey, outcomes: list[_Outcome]
    ) -> None:
        if self._queues[key]:
            self._threads.submit(self._serve, loop, key)
        else:
            del self._queues[key]
        for future, reply, error in outcomes:
            if future.done():
                continue
            if error:
                future.set_exception(error)
            else:
                future.set_result(reply)

    def _batch(self, queue: deque[_Queued], *, writes: bool) -> list[_Outcome]:
        """Serve the first of the queue, and take them out."""
        # A snapshot may serve only what was asked before it was taken.
        first: list[_Queued] = []
        while queue and len(first) < _BATCH_SIZE:
            if not (queued := queue.popleft()).future.cancelled():
                first.append(queued)
        outcomes = self._run_together(first, writes=writes) if first else []
        queue.extendleft(reversed(first[len(outcomes) :]))
        return outcomes

    def _run_together(self, batch: list[_Queued], *, writes: bool) -> list[_Outcome]:
        """As many as there is time for, and at least one."""
        if len(batch) == 1:
            return [self._run_singly(batch[0], writes=writes)]
        groups = {each.machine for each in batch} - {""}, {each.unit for each in batch} - {""}
        replies: list[object] = []
        is_whole = False
        try:
            with self._engine.batch(groups, writes=writes) as run:
                end = time.monotonic() + _BATCH_SECONDS
                for each in batch:
                    replies.append(run(each.work))
                    if time.monotonic() > end or not self._may_batch.is_set():
                        break
                is_whole = True
        except Exception:
            if is_whole:  # Any of them may have caused that.
                return [self._run_singly(each, writes=writes) for each in batch[: len(replies)]]
            # Those before the one that raised still share a commit. It is the next batch's first.
            return self._run_together(batch[: len(replies) or 1], writes=writes)
        return [(each.future, reply, None) for each, reply in zip(batch, replies, strict=False)]

    def _run_singly(self, queued: _Queued, *, writes: bool) -> _Outcome:
        try:
            return queued.future, self._engine.run(queued.work, user="", writes=writes), None
        except Exception as error:
            return queued.future, None, error
