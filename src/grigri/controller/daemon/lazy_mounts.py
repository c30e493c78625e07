"""The dashboard and Juju's own API, each imported when it is first asked for.

Both act by `Service.call`, and so under the permissions of the routes. A file that comes by Juju's
API is admitted and kept as any other upload is.
"""

import asyncio
from collections.abc import Callable

from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from grigri.controller.api.service import Service

_Factory = Callable[[Service], ASGIApp]


class _LazyApplication:
    def __init__(self, load: Callable[[], _Factory], service: Service) -> None:
        self._load = load
        self._service = service
        self._application: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._application is None:
            make = await asyncio.to_thread(self._load)
            self._application = self._application or make(self._service)
        await self._application(scope, receive, send)


def lazy_mounts(service: Service) -> list[BaseRoute]:
    juju_api = _LazyApplication(_import_juju_api, service)
    return [
        WebSocketRoute("/{path:path}", juju_api),
        Route("/model/{path:path}", juju_api),
        Route("/model-{path:path}", juju_api),
        Route("/register", juju_api),
        Route("/auth/{path:path}", juju_api),
        Route("/dashboard{path:path}", _LazyApplication(_import_dashboard, service)),
    ]


def _import_juju_api() -> _Factory:
    from grigri.controller.juju_api.application import application

    return application


def _import_dashboard() -> _Factory:
    from grigri.controller.dashboard.application import application

    return application
