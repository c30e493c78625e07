"""The switchboard: pairs a client that wants a tunnel to a machine with that machine's agent.

It is one node's, and in memory. Either may come first, and waits for the other.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

End = TypeVar("End")
MachineKey = tuple[str, str]  # a model's UUID and a machine's id

_RING_EVERY = 1.0


@dataclass
class _Line(Generic[End]):
    clients: asyncio.Queue[tuple[End, asyncio.Future[End]]] = field(default_factory=asyncio.Queue)
    agents: int = 0  # that are waiting
    next_ring: float = 0


class Switchboard(Generic[End]):
    """Used from the event loop alone. Callers set their own time limits, by cancelling."""

    def __init__(self) -> None:
        self._lines: WeakValueDictionary[MachineKey, _Line[End]] = WeakValueDictionary()

    async def call(self, machine: MachineKey, own: End, ring: Callable[[], Awaitable[None]]) -> End:
        """The agent's end. `ring` has the agent come, and is repeated until it does."""
        line, loop = self._lines.setdefault(machine, _Line()), asyncio.get_running_loop()
        answer: asyncio.Future[End] = loop.create_future()
        line.clients.put_nowait((own, answer))
        try:
            while not answer.done():
                if not line.agents and loop.time() >= line.next_ring:
                    line.next_ring = loop.time() + _RING_EVERY
                    await ring()
                await asyncio.wait([answer], timeout=_RING_EVERY)
            return answer.result()
        finally:
            answer.cancel()

    async def answer(self, machine: MachineKey, own: End) -> End:
        """The end of the client that has waited longest."""
        line = self._lines.setdefault(machine, _Line())
        line.agents += 1
        try:
            while True:
                client, answer = await line.clients.get()
                if not answer.cancelled():
                    answer.set_result(own)
                    # The agent comes back for the next without being rung.
                    line.next_ring = asyncio.get_running_loop().time() + _RING_EVERY
                    return client
        finally:
            line.agents -= 1
