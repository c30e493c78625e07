"""Agents' heartbeats. A node gathers them, and renews each model's leases in one write.

By then a heartbeat is a moment old, so it only keeps up a machine that is up. For any other, and
after a write that failed, the agent's poll is answered, and its next one waits for a write of its
own. So a machine is brought back only by an agent that runs, and an agent whose node cannot write
is told so.
"""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from grigri.controller.api.dispatch import agent_work
from grigri.controller.auth.authentication import AgentCaller
from grigri.controller.bounded_cache import put_bounded
from grigri.controller.engine import Engine
from grigri.controller.queues import ModelQueues
from grigri.domain.errors import GrigriError
from grigri.operations.agents.leadership import GATHER_SECONDS, heartbeat, renew_leases

_MOST_AGENTS = 50_000

_log = logging.getLogger(__name__)


def record_heartbeats(engine: Engine, uuid: str, agents: set[AgentCaller]) -> set[AgentCaller]:
    """Returns the agents for which that was not enough."""
    try:
        with engine.model(uuid, writes=True) as model:
            renewed = renew_leases(model, {(each.machine, each.proof) for each in agents})
    except GrigriError:
        return agents
    return {each for each in agents if (each.machine, each.proof) not in renewed}


class Heartbeats:
    """Used from the event loop alone."""

    def __init__(
        self, engine: Engine, queues: ModelQueues, end_poll: Callable[[str, str], None]
    ) -> None:
        self._engine = engine
        self._queues = queues
        self._end_poll = end_poll
        self._gathered: dict[str, set[AgentCaller]] = {}  # by model
        self._writers: dict[str, asyncio.Task[None]] = {}  # likewise
        self._unrenewed: dict[AgentCaller, None] = {}

    def note(self, agent: AgentCaller) -> None:
        self._gathered.setdefault(agent.model, set()).add(agent)
        if agent.model not in self._writers:
            self._writers[agent.model] = asyncio.create_task(self._write(agent.model))

    def is_unrenewed(self, agent: AgentCaller) -> bool:
        return agent in self._unrenewed

    async def on_poll(self, agent: AgentCaller) -> None:
        if self.is_unrenewed(agent):
            work = agent_work(agent, heartbeat)
            await self._queues.run_batched(agent.model, work, writes=True, machine=agent.machine)
            self._unrenewed.pop(agent, None)
        else:
            self.note(agent)

    async def _write(self, model: str) -> None:
        """It waits behind no backlog and no provider, as that would pass for silence."""
        while model in self._gathered:
            await asyncio.sleep(GATHER_SECONDS)
            agents = self._gathered.pop(model)
            record = partial(record_heartbeats, self._engine, model, agents)
            try:
                agents = await self._queues.run_ahead(record)
            except Exception:
                _log.exception("cannot record heartbeats")
            for agent in agents:
                put_bounded(self._unrenewed, agent, None, _MOST_AGENTS)
                self._end_poll(model, agent.machine)
        del self._writers[model]
