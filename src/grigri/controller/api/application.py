"""The HTTP API. A caller is known before its body is read, and a body is checked before it is used.

No request can stop the controller: `bodies.response_of` answers whatever it raises.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from starlette.requests import Request as HttpRequest
from starlette.responses import Response
from starlette.routing import BaseRoute, Router
from starlette.routing import Route as HttpRoute

from grigri import VERSION
from grigri.controller.api.bodies import (
    MAX_ANONYMOUS_BYTES,
    Endpoint,
    json_response,
    parse_body,
    read_body,
    response_of,
    unknown_request,
)
from grigri.controller.api.channels import CONNECTION, open_channel
from grigri.controller.api.raw_routes import RAW_ROUTES, RawRoute
from grigri.controller.api.routes import DRY_RUN_ROUTES, ROUTES
from grigri.controller.api.service import Service
from grigri.controller.auth.authentication import OWNER, AgentCaller, Caller, UserCaller
from grigri.controller.auth.authorization import authorize, check_caller_kind
from grigri.domain.errors import Unauthenticated
from grigri.wire import paths, releases
from grigri.wire.agent import Enrol
from grigri.wire.connection import SERVER_NAME
from grigri.wire.plans import plan_path
from grigri.wire.requests import MAX_REQUEST_BYTES

_Handler = Callable[[HttpRequest, Caller], Awaitable[Response]]


class Api:
    def __init__(self, service: Service, *, owner_only: bool) -> None:
        """With `owner_only`, for the Unix socket, the kernel has checked the caller already."""
        self._service = service
        self._engine = service.engine
        self._authenticator = service.authenticator
        self._owner_only = owner_only
        self._routes = {route.request.path("-"): route for route in ROUTES}
        self._plans = {plan_path(route.request, "-"): route for route in DRY_RUN_ROUTES}

    def application(self, mounts: Sequence[BaseRoute] = ()) -> Router:
        """`mounts` are other applications, which are tried first and check their own callers."""
        raw = [
            HttpRoute(route.path, self._guarded(partial(self._raw, route)), methods=[route.method])
            for route in RAW_ROUTES
        ]
        typed = [
            HttpRoute(path, self._guarded(self._request, is_typed=True), methods=["POST"])
            for path in ("/v1/models/{model}/{route}", "/{route:path}")
        ]
        channel = HttpRoute(paths.AGENT_CHANNEL, self._guarded(self._channel), methods=["POST"])
        return Router([*mounts, channel, *typed, *raw], redirect_slashes=False)

    def _guarded(self, handler: _Handler, *, is_typed: bool = False) -> Endpoint:
        async def authenticated(http: HttpRequest) -> Response:
            credential = http.headers.get("authorization", "")
            try:
                return await handler(http, await self._caller(credential, is_typed))
            except Unauthenticated:
                self._authenticator.forget(credential)
                raise

        return partial(response_of, authenticated)

    async def _caller(self, credential: str, is_typed: bool) -> Caller:
        if self._owner_only:
            return OWNER
        return await self._authenticator.caller(credential, is_checked_later=is_typed)

    async def _request(self, http: HttpRequest, caller: Caller) -> Response:
        model = http.path_params.get("model", "")
        name, _, release = http.path_params["route"].partition(releases.SEPARATOR)
        if release := release or _unstated_release(http):
            releases.check_releases(client=release, controller=VERSION)
        path = paths.model_path("-", name) if model else f"/{name}"
        route = self._routes.get(path) or self._plans.get(path)
        if route is None:
            raise unknown_request(name)
        # Before the body is read; and for what goes in a batch, `dispatch` does not check again.
        check_caller_kind(caller, route.access, repeats_enrolment=route.request is Enrol)
        limit = MAX_ANONYMOUS_BYTES if route.access == "anyone" else MAX_REQUEST_BYTES
        body = await read_body(http, limit)
        key = http.headers.get("idempotency-key", "")
        if isinstance(caller, UserCaller) and paths.REPLACED_DEFAULTS in http.headers:
            replaced = tuple(http.headers[paths.REPLACED_DEFAULTS].split())
            caller = replace(caller, replaced_defaults=replaced)
        async with self._service.throttled(route, caller, len(body)):
            request = parse_body(body, route.request, f"{route.request.route()} request")
            if path in self._plans:
                return json_response(await self._service.plan(route, caller, model, request))
            return json_response(await self._service.answer(route, caller, model, request, key))

    async def _channel(self, http: HttpRequest, caller: Caller) -> Response:
        check_caller_kind(caller, "agent")
        assert isinstance(caller, AgentCaller)
        return await open_channel(self._service, caller, http.scope[CONNECTION])

    async def _raw(self, route: RawRoute, http: HttpRequest, caller: Caller) -> Response:
        await asyncio.to_thread(authorize, self._engine, caller, route.access)
        return await route.handler(self._engine, http, caller)


def _unstated_release(http: HttpRequest) -> str:
    """The first release's client would misread today's replies. Its headers tell it from others."""
    headers = http.headers
    is_first = headers.get("host") == SERVER_NAME and "user-agent" not in headers
    return releases.FIRST_RELEASE if is_first and "idempotency-key" in headers else ""
