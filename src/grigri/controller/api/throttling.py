"""Throttling of agents that write without pause, so that their model slows no other.

Each agent has a token bucket of writes. One that has emptied it goes on at full speed while its
model has the controller to itself. Otherwise such agents write one at a time, with a pause after
each write, so that together they take a small share of the controller. Nothing is refused.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from weakref import WeakValueDictionary

from grigri.controller.bounded_cache import put_bounded

BURST = 100  # writes; more than a machine needs to start its units
RATE = 10  # writes a second
BYTES_IN_A_WRITE = 2048  # A larger request counts as several.
IN_USE_SECONDS = 2.0  # how long a model counts as in use after a request
_PAUSE_FACTOR = 9
_LONGEST_PAUSE = 0.05
_LONGEST_QUEUEING = 2.0  # well within an agent's timeout
_MOST_AGENTS = 50_000


class Throttle:
    """Used from the event loop alone."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        # For each agent, the time at which its token bucket will be full again.
        self._full_at: dict[tuple[str, str], float] = {}
        self._last_uses: dict[str, float] = {}  # of the two models that were used last
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def note_use(self, model: str) -> None:
        self._last_uses.pop(model, None)
        put_bounded(self._last_uses, model, self._clock(), 2)

    def must_throttle(self, model: str, machine: str, size: int) -> bool:
        """Charge an agent for a write of `size` bytes."""
        now, agent = self._clock(), (model, machine)
        owed = max(0.0, self._full_at.get(agent, now) - now) * RATE + 1 + size / BYTES_IN_A_WRITE
        put_bounded(self._full_at, agent, now + min(owed, 2 * BURST) / RATE, _MOST_AGENTS)
        if owed <= BURST:
            self.note_use(model)
            return False
        others = (used for other, used in self._last_uses.items() if other != model)
        return any(now - used < IN_USE_SECONDS for used in others)

    @asynccontextmanager
    async def turn(self, model: str) -> AsyncIterator[None]:
        """The pause delays the next in the queue, and not the answer to this one."""
        turn, has_turn = self._locks.setdefault(model, asyncio.Lock()), False
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_QUEUEING):
                has_turn = await turn.acquire()
        began = time.monotonic()
        try:
            yield
        finally:
            if has_turn:
                pause = min(_PAUSE_FACTOR * (time.monotonic() - began), _LONGEST_PAUSE)
                asyncio.get_running_loop().call_later(pause, turn.release)
