"""The rendezvous for tunnels: pairs a client that wants one to a machine with that machine's agent.

It is one node's, and in memory. Either may come first, and waits for the other.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

End = TypeVar("End")
MachineKey = tuple[str, str]  # a model's UUID and a machine's id

_WAKE_EVERY = 1.0


@dataclass
class _Waiting(Generic[End]):
    """Those at one machine. It lasts as long as any of them waits."""

    # Each client's end, by where it expects the agent's, oldest first.
    clients: dict[asyncio.Future[End], End] = field(default_factory=dict)
    client_came: asyncio.Event = field(default_factory=asyncio.Event)
    agents: int = 0
    next_wake: float = 0


class Rendezvous(Generic[End]):
    """Used from the event loop alone. Callers set their own time limits, by cancelling."""

    def __init__(self) -> None:
        self._waiting: WeakValueDictionary[MachineKey, _Waiting[End]] = WeakValueDictionary()

    async def meet_agent(
        self, machine: MachineKey, own: End, wake_agent: Callable[[], Awaitable[None]]
    ) -> End:
        """The agent's end. `wake_agent` is repeated until it comes."""
        waiting, loop = self._waiting.setdefault(machine, _Waiting()), asyncio.get_running_loop()
        agent: asyncio.Future[End] = loop.create_future()
        waiting.clients[agent] = own
        waiting.client_came.set()
        try:
            while not agent.done():
                if not waiting.agents and loop.time() >= waiting.next_wake:
                    waiting.next_wake = loop.time() + _WAKE_EVERY
                    await wake_agent()
                await asyncio.wait([agent], timeout=_WAKE_EVERY)
            return agent.result()
        finally:
            waiting.clients.pop(agent, None)

    async def meet_client(self, machine: MachineKey, own: End) -> End:
        """The end of the client that has waited longest."""
        waiting = self._waiting.setdefault(machine, _Waiting())
        waiting.agents += 1
        try:
            while not waiting.clients:
                waiting.client_came.clear()
                await waiting.client_came.wait()
        finally:
            waiting.agents -= 1
        oldest = next(iter(waiting.clients))
        oldest.set_result(own)
        # The agent comes back for the next by itself.
        waiting.next_wake = asyncio.get_running_loop().time() + _WAKE_EVERY
        return waiting.clients.pop(oldest)
