"""The dashboard and Juju's own API, each imported when it is first asked for.

Both act by `Service.call`, and so under the permissions of the routes. A file that comes by Juju's
API is admitted and kept as any other upload is.
"""

import asyncio
from importlib import import_module

from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from grigri.controller.api.service import Service


class _LazyApplication:
    def __init__(self, package: str, service: Service) -> None:
        self._module = f"grigri.controller.{package}.application"
        self._service = service
        self._application: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._application is None:
            module = await asyncio.to_thread(import_module, self._module)
            self._application = self._application or module.application(self._service)
        await self._application(scope, receive, send)


def lazy_mounts(service: Service) -> list[BaseRoute]:
    juju_api = _LazyApplication("juju_api", service)
    return [
        WebSocketRoute("/{path:path}", juju_api),
        Route("/model/{path:path}", juju_api),
        Route("/dashboard{path:path}", _LazyApplication("dashboard", service)),
    ]
