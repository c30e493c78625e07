"""The request service: answers checked requests, whatever protocol carried them.

It throttles agents, puts each request in its model's queue, and runs the long polls.
"""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from functools import partial
from typing import Any, cast

from grigri.controller.api.dispatch import agent_request, agent_work, audit_refusal, perform
from grigri.controller.api.dry_runs import plan
from grigri.controller.api.heartbeats import Heartbeats
from grigri.controller.api.long_poll import EVERY_MODEL, LOGGED, REVISED, LongPolls
from grigri.controller.api.routes import ROUTES
from grigri.controller.api.throttling import Throttle
from grigri.controller.auth.authentication import AgentCaller, Authenticator, Caller, UserCaller
from grigri.controller.bounded_cache import put_bounded
from grigri.controller.engine import Engine
from grigri.controller.queues import ModelQueues
from grigri.domain.bounds import check_bounds
from grigri.domain.errors import Denied, GrigriError, NotFound
from grigri.operations.agents.refusals import record_refusal
from grigri.operations.route import Route
from grigri.operations.scope import KeepWaiting
from grigri.wire.agent import Watch
from grigri.wire.changes import AwaitChange
from grigri.wire.plans import Plan
from grigri.wire.requests import MAX_WAIT, Reply, Request
from grigri.wire.status import ReadLog
from grigri.wire.tasks import AwaitOperation
from grigri.wire.view import View

# A busy model would otherwise have each waiting client look again at every single commit.
_CLIENT_PAUSE = 0.02
_PAUSE_FACTOR = 8  # times as long as the last attempt took
_LONGEST_PAUSE = 0.3
_SHARE_OF_WAIT = 0.1
_CACHE_SIZE = 50_000

_ROUTES = {route.request: route for route in ROUTES}
_Attempt = Callable[[], Awaitable[object]]

_log = logging.getLogger(__name__)


class Service:
    """Used from the event loop alone."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.long_polls = LongPolls(engine.database.feed)
        self._queues = ModelQueues(engine)
        self.authenticator = Authenticator(engine, self._queues)
        self._throttle = Throttle()
        self.heartbeats = Heartbeats(engine, self._queues, self.long_polls.wake)
        self._uuids: dict[tuple[str, str], str] = {}

    async def call(self, caller: Caller, request: Request[Reply], model: str = "") -> Reply:
        """For a request that the controller has made from what another protocol said."""
        check_bounds(request)
        return cast("Reply", await self.answer(_ROUTES[type(request)], caller, model, request))

    async def dry_run(self, caller: UserCaller, request: Request[Any], model: str = "") -> Plan:
        """As `call`, but nothing is changed."""
        check_bounds(request)
        return await self.plan(_ROUTES[type(request)], caller, model, request)

    async def plan(self, route: Route, caller: Caller, model: str, request: Request[Any]) -> Plan:
        action = partial(plan, self.engine, route, caller, model, request)
        return await self._queues.run(model, action, writes=True)

    def throttled(
        self, route: Route, caller: Caller, size: int
    ) -> AbstractAsyncContextManager[None]:
        """To be entered before a body of `size` bytes is parsed, which is much of its cost."""
        if (
            isinstance(caller, AgentCaller)
            and route.writes
            and self._throttle.must_throttle(caller.model, caller.machine, size)
        ):
            return self._throttle.turn(caller.model)
        return nullcontext()

    async def answer(
        self,
        route: Route,
        caller: Caller,
        model: str,
        request: Request[Any],
        key: str = "",
        *,
        until_news: bool = False,
    ) -> object:
        """With `until_news`, a long poll has no time limit: its caller shows that it is alive."""
        if isinstance(caller, UserCaller):
            self._throttle.note_use(await self._likely_uuid(caller, model))
        elif isinstance(caller, AgentCaller) and isinstance(request, Watch):
            await self.heartbeats.on_poll(caller)
        try:
            return await self._reply(route, caller, model, request, key, until_news)
        except Denied as refusal:
            if isinstance(caller, UserCaller):
                await asyncio.to_thread(audit_refusal, self.engine, caller, model, request, refusal)
            raise

    async def record_refusal(self, agent: AgentCaller, error: GrigriError) -> None:
        work = agent_work(agent, partial(record_refusal, message=str(error)))
        if await self._queues.run_batched(agent.model, work, writes=True, machine=agent.machine):
            _log.error("refused machine %s of model %s: %s", agent.machine, agent.model, error)

    async def _likely_uuid(self, user: UserCaller, model: str) -> str:
        """Good enough for throttling, though the name may have passed to another model."""
        if model and (user.name, model) not in self._uuids:
            with suppress(NotFound):
                await self._look_up(user.name, model)
        return self._uuids.get((user.name, model), "")

    async def _look_up(self, user: str, model: str) -> str:
        uuid = await asyncio.to_thread(self.engine.model_uuid, model, user)
        put_bounded(self._uuids, (user, model), uuid, _CACHE_SIZE)
        return uuid

    async def _reply(
        self,
        route: Route,
        caller: Caller,
        model: str,
        request: Request[Any],
        key: str,
        until_news: bool,
    ) -> object:
        def attempt() -> Awaitable[object]:
            if isinstance(caller, AgentCaller) and route.in_transaction:
                work = agent_request(route, caller, request)
                unit = getattr(request, "unit", "")
                return self._queues.run_batched(
                    caller.model, work, writes=route.writes, machine=caller.machine, unit=unit
                )
            action = partial(perform, self.engine, route, caller, model, request, key)
            queue = caller.model if isinstance(caller, AgentCaller) else model
            return self._queues.run(queue, action, writes=route.writes)

        wait = min(getattr(request, "wait", 0), MAX_WAIT)
        if wait <= 0:
            reply = await attempt()
            return reply.reply if isinstance(reply, KeepWaiting) else reply
        deadline = math.inf if until_news else time.monotonic() + wait
        if isinstance(caller, AgentCaller):
            return await self._long_poll_agent(caller, request, attempt, deadline)
        return await self._long_poll_user(caller.name, model, request, attempt, deadline)

    async def _long_poll_user(
        self, user: str, model: str, request: Request[Any], attempt: _Attempt, deadline: float
    ) -> object:
        follows_offers = isinstance(request, AwaitChange) and request.offers
        source = EVERY_MODEL if follows_offers or not model else await self._look_up(user, model)
        topic = LOGGED if isinstance(request, ReadLog) else REVISED
        asked = time.monotonic()
        with self.long_polls.on(source, topic) as changed:
            while True:
                began = time.monotonic()
                if not isinstance(reply := await attempt(), KeepWaiting):
                    return reply
                pause = max(_CLIENT_PAUSE, _PAUSE_FACTOR * (time.monotonic() - began))
                if isinstance(request, AwaitOperation):  # Most commands end within one pause.
                    pause = min(pause, _SHARE_OF_WAIT * (time.monotonic() - asked))
                await asyncio.sleep(min(pause, _LONGEST_PAUSE, deadline - time.monotonic()))
                if not await _wait_until(changed, deadline):
                    return reply.reply

    async def _long_poll_agent(
        self, agent: AgentCaller, request: Request[Any], attempt: _Attempt, deadline: float
    ) -> object:
        key, last_sent = (agent.model, agent.machine), self.long_polls.last_sent
        with self.long_polls.on(*key) as changed:
            if isinstance(request, Watch) and last_sent.get(key) == request.since:
                await _wait_until(changed, deadline)  # Until then, a look would find no news.
            while isinstance(reply := await attempt(), KeepWaiting):
                if self.heartbeats.is_unrenewed(agent) or not await _wait_until(changed, deadline):
                    reply = reply.reply
                    break
            if isinstance(reply, View) and not changed.is_set():
                put_bounded(last_sent, key, reply.revision, _CACHE_SIZE)
            return reply


async def _wait_until(event: asyncio.Event, deadline: float) -> bool:
    """Whether it is set before the deadline. If so it is cleared, for the next change."""
    if (left := deadline - time.monotonic()) <= 0:
        return False
    try:
        async with asyncio.timeout(left if left < math.inf else None):
            await event.wait()
    except TimeoutError:
        return False
    event.clear()
    return True
