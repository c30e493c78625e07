"""The controller's part of a tunnel: checks the client, and copies between it and the agent.

Neither end sends until it has its reply's head. `wire/tunnel.py` says what they send.
"""

import asyncio
from collections.abc import Coroutine
from functools import partial
from typing import Any

from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from grigri.controller.api.dispatch import perform
from grigri.controller.auth.authentication import AgentCaller, Caller
from grigri.controller.engine import Engine
from grigri.domain.errors import GrigriError, NotFound, Unavailable
from grigri.operations.machines.tunnels import call_for_tunnel
from grigri.operations.route import declared
from grigri.wire.machines import FindTunnelTarget, TunnelTarget
from grigri.wire.requests import MAX_WAIT

_ANSWER_SECONDS = 20


async def put_client_end(engine: Engine, http: HttpRequest, caller: Caller) -> Response:
    model = http.query_params.get("model", "")
    request = FindTunnelTarget(http.query_params.get("target", ""))
    route = declared[FindTunnelTarget]
    target = await asyncio.to_thread(perform, engine, route, caller, model, request)
    assert isinstance(target, TunnelTarget)
    wake = partial(asyncio.to_thread, _wake_agent, engine, target)
    pairing = engine.rendezvous.meet_agent((target.model, target.machine), http.receive, wake)
    silence = Unavailable(
        f"the agent of machine {target.machine} did not answer within {_ANSWER_SECONDS} seconds",
        cure=f"run 'grigri why {target.machine}'",
    )
    return await _relay_once_paired(http, pairing, _ANSWER_SECONDS, silence)


async def put_agent_end(engine: Engine, http: HttpRequest, caller: Caller) -> Response:
    assert isinstance(caller, AgentCaller)
    pairing = engine.rendezvous.meet_client((caller.model, caller.machine), http.receive)
    return await _relay_once_paired(http, pairing, MAX_WAIT, NotFound("no client wants a tunnel"))


def _wake_agent(engine: Engine, target: TunnelTarget) -> None:
    with engine.model(target.model, writes=True) as model:
        call_for_tunnel(model, target.machine)


async def _relay_once_paired(
    http: HttpRequest, pairing: Coroutine[Any, Any, Receive], seconds: float, too_late: GrigriError
) -> Response:
    paired, left = asyncio.ensure_future(pairing), asyncio.ensure_future(http.receive())
    try:
        await asyncio.wait([paired, left], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if paired.done():
            return _Relay(paired.result())
        raise ClientDisconnect if left.done() else too_late
    finally:
        paired.cancel()
        left.cancel()


class _Relay(Response):
    """A reply that is the body of the other end's request.

    A request reads as disconnected once its reply has ended, so the end of either ends both.
    """

    def __init__(self, other: Receive) -> None:
        self._other = other

    async def __call__(self, _scope: Scope, _receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200})
        has_more = True
        while has_more:
            message = await self._other()
            body, has_more = message.get("body", b""), message.get("more_body", False)
            await send({"type": "http.response.body", "body": body, "more_body": has_more})
