"""The HTTP API. A caller is known before its body is read, and a body is checked before it is used.

No request can stop the controller: a refusal becomes its status and an `error` object, and
anything unexpected is logged and answered with 500.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import Response
from starlette.routing import Route as HttpRoute
from starlette.routing import Router

from grigri.controller.authentication import OWNER, AgentCaller, Authenticator, Caller, UserCaller
from grigri.controller.authorization import admit, check_kind
from grigri.controller.bodies import json_response, limited
from grigri.controller.dispatch import agent_work, note_refusal, perform
from grigri.controller.engine import Engine
from grigri.controller.lanes import Lanes
from grigri.controller.memory import remember
from grigri.controller.routes import ROUTES
from grigri.controller.routes.raw import RAW_ROUTES, RawRoute
from grigri.controller.routes.route import Route
from grigri.controller.waiters import LOGGED, REVISED, Waiters
from grigri.domain.bounds import check_bounds
from grigri.domain.errors import (
    Denied,
    GrigriError,
    Invalid,
    NotFound,
    Unauthenticated,
    Unsupported,
    escaped,
    quoted,
)
from grigri.operations.leadership import heartbeat
from grigri.operations.scope import Held
from grigri.wire import paths
from grigri.wire.agent import Enrol, Watch
from grigri.wire.requests import MAX_WAIT, Request
from grigri.wire.status import ReadLog
from grigri.wire.view import View

MAX_REQUEST_BYTES = 64 * 1024 * 1024
MAX_ANONYMOUS_BYTES = 1024 * 1024
_STATUS = {
    "invalid": 400,
    "unauthenticated": 401,
    "denied": 403,
    "not-found": 404,
    "conflict": 409,
    "unsupported": 422,
    "unavailable": 503,
    "interrupted": 503,
}
# A busy model would otherwise have each waiting client look again at every single commit.
_CLIENT_PAUSE = 0.02
_RESTS_PER_LOOK = 8  # times as long as the look took
_LONGEST_REST = 0.3
# With a poll at least every 25 s, this keeps a lease of 60 s well alive at few writes.
_HEARTBEAT_EVERY = 10.0
_MOST_HEARD = 50_000

_log = logging.getLogger(__name__)
_Handler = Callable[[HttpRequest, Caller], Awaitable[Response]]


class Api:
    def __init__(
        self, engine: Engine, waiters: Waiters, *, owner_only: bool, lanes: Lanes | None = None
    ) -> None:
        """With `owner_only`, for the Unix socket, the kernel has checked the caller already."""
        self._engine = engine
        self._waiters = waiters
        self._owner_only = owner_only
        self._lanes = lanes or Lanes(engine)
        self._authenticator = Authenticator(engine, self._lanes)
        self._heard: dict[AgentCaller, float] = {}
        self._uuids: dict[tuple[str, str], str] = {}
        self._routes = {route.request.path("-"): route for route in ROUTES}

    def application(self) -> Router:
        raw = [
            HttpRoute(route.path, self._guarded(partial(self._raw, route)), methods=[route.method])
            for route in RAW_ROUTES
        ]
        typed = [
            HttpRoute(path, self._guarded(self._request, is_typed=True), methods=["POST"])
            for path in ("/v1/models/{model}/{route}", "/{route:path}")
        ]
        return Router([*typed, *raw], redirect_slashes=False)

    def _guarded(
        self, handler: _Handler, *, is_typed: bool = False
    ) -> Callable[[HttpRequest], Awaitable[Response]]:
        async def endpoint(http: HttpRequest) -> Response:
            credential = http.headers.get("authorization", "")
            try:
                return await handler(http, await self._caller(credential, is_typed))
            except GrigriError as error:
                if isinstance(error, Unauthenticated):
                    self._authenticator.forget(credential)
                return _refusal(error)
            except ClientDisconnect:
                return Response(status_code=400)
            except Exception as error:
                _log.exception("%s %r failed", http.method, http.scope["path"])
                cause = f"the controller met an unexpected {type(error).__name__}"
                return _refusal(GrigriError(cause, cure="nothing was changed; its log has more"))

        return endpoint

    async def _caller(self, credential: str, is_typed: bool) -> Caller:
        if self._owner_only:
            return OWNER
        return await self._authenticator.caller(credential, is_checked_later=is_typed)

    async def _request(self, http: HttpRequest, caller: Caller) -> Response:
        model, name = http.path_params.get("model", ""), http.path_params["route"]
        route = self._routes.get(paths.model_path("-", name) if model else f"/{name}")
        if route is None:
            raise Unsupported(
                f"the controller does not know the request {quoted(name)}",
                cure="use a client of the controller's version",
            )
        check_kind(caller, route.access, repeats_enrolment=route.request is Enrol)
        limit = MAX_ANONYMOUS_BYTES if route.access == "anyone" else MAX_REQUEST_BYTES
        body = b"".join([chunk async for chunk in limited(http, limit)])
        serve = partial(self._serve, route, caller, model, body)
        key, pacing = http.headers.get("idempotency-key", ""), self._lanes.pacing
        if isinstance(caller, UserCaller):
            pacing.note_use(await self._likely_uuid(caller, model))
        elif (
            isinstance(caller, AgentCaller)
            and route.writes
            and pacing.must_pace(caller.model, caller.machine, len(body))
        ):
            async with pacing.turn(caller.model):
                return await serve(key)
        return await serve(key)

    async def _serve(
        self, route: Route, caller: Caller, model: str, body: bytes, key: str
    ) -> Response:
        request = _parse(body, route.request)
        if isinstance(request, Watch) and isinstance(caller, AgentCaller):
            await self._hear(caller)
        try:
            return json_response(await self._answer(route, caller, model, request, key))
        except Denied as refusal:
            if isinstance(caller, UserCaller):
                await asyncio.to_thread(note_refusal, self._engine, caller, model, request, refusal)
            raise

    async def _likely_uuid(self, user: UserCaller, model: str) -> str:
        """Good enough for pacing, though the name may have passed to another model."""
        if model and (user.name, model) not in self._uuids:
            with suppress(NotFound):
                uuid = await asyncio.to_thread(self._engine.model_uuid, model, user.name)
                remember(self._uuids, (user.name, model), uuid, _MOST_HEARD)
        return self._uuids.get((user.name, model), "")

    async def _hear(self, agent: AgentCaller) -> None:
        now = self._engine.database.clock()
        if abs(now - self._heard.get(agent, 0)) > _HEARTBEAT_EVERY:
            await self._lanes.together(agent.model, agent_work(agent, heartbeat), writes=True)
            remember(self._heard, agent, now, _MOST_HEARD)

    async def _answer(
        self, route: Route, caller: Caller, model: str, request: Request[Any], key: str
    ) -> object:
        def attempt() -> Awaitable[object]:
            if isinstance(caller, AgentCaller) and route.in_transaction:
                work = agent_work(caller, lambda scope: route.operation(scope, request))
                return self._lanes.together(caller.model, work, writes=route.writes)
            action = partial(perform, self._engine, route, caller, model, request, key)
            lane = caller.model if isinstance(caller, AgentCaller) else model
            return self._lanes.alone(lane, action, writes=route.writes)

        wait = min(getattr(request, "wait", 0), MAX_WAIT)
        if wait <= 0:
            reply = await attempt()
            return reply.reply if isinstance(reply, Held) else reply
        deadline = time.monotonic() + wait
        if isinstance(caller, AgentCaller):
            return await self._hold_for_agent(caller, request, attempt, deadline)
        uuid = await asyncio.to_thread(self._engine.model_uuid, model, caller.name)
        remember(self._uuids, (caller.name, model), uuid, _MOST_HEARD)
        with self._waiters.on(uuid, LOGGED if isinstance(request, ReadLog) else REVISED) as changed:
            while True:
                began = time.monotonic()
                if not isinstance(reply := await attempt(), Held):
                    return reply
                pause = max(_CLIENT_PAUSE, _RESTS_PER_LOOK * (time.monotonic() - began))
                await asyncio.sleep(min(pause, _LONGEST_REST, deadline - time.monotonic()))
                if not await _comes(changed, deadline):
                    return reply.reply

    async def _hold_for_agent(
        self,
        agent: AgentCaller,
        request: Request[Any],
        attempt: Callable[[], Awaitable[object]],
        deadline: float,
    ) -> object:
        key, told = (agent.model, agent.machine), self._waiters.told
        with self._waiters.on(*key) as changed:
            if isinstance(request, Watch) and told.get(key) == request.since:
                await _comes(changed, deadline)  # Until then, a look would find no news.
            while isinstance(reply := await attempt(), Held):
                if not await _comes(changed, deadline):
                    reply = reply.reply
                    break
            if isinstance(reply, View) and not changed.is_set():
                remember(told, key, reply.revision, _MOST_HEARD)
            return reply

    async def _raw(self, route: RawRoute, http: HttpRequest, caller: Caller) -> Response:
        await asyncio.to_thread(admit, self._engine, caller, route.access)
        return await route.handler(self._engine, http, caller)


async def _comes(event: asyncio.Event, deadline: float) -> bool:
    """Whether it is set before the deadline. If so it is cleared, for the next change."""
    if (left := deadline - time.monotonic()) <= 0:
        return False
    try:
        async with asyncio.timeout(left):
            await event.wait()
    except TimeoutError:
        return False
    event.clear()
    return True


def _parse(body: bytes, kind: type[Request[Any]]) -> Any:
    try:
        request = msgspec.json.decode(body or b"{}", type=kind)
        check_bounds(request)
    except (msgspec.DecodeError, UnicodeError, RecursionError, Invalid) as error:
        raise Invalid(f"malformed {kind.route()} request: {error}") from None
    return request


def _refusal(error: GrigriError) -> Response:
    """One printable line, whatever text of the caller's is in it."""
    cause, cure = (text and escaped(text.replace("\n", " ")) for text in (error.cause, error.cure))
    body = {"error": {"code": error.code, "cause": cause, "cure": cure}}
    return json_response(body, _STATUS.get(error.code, 500))
