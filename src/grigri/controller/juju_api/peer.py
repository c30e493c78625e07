"""The peer: who is at the other end of a connection. A facade acts only through it."""

import base64
from dataclasses import dataclass, field
from typing import Any

from grigri.controller.api.service import Service
from grigri.controller.auth.authentication import UserCaller, bad_credentials
from grigri.domain.access import stored_user_name
from grigri.wire.plans import Plan
from grigri.wire.requests import Reply, Request


def user_name(tag: str) -> str:
    return stored_user_name(tag.removeprefix("user-"))


@dataclass
class Peer:
    service: Service
    model: str  # the UUID in the connection's path; empty for one to the controller
    host: str = ""  # the controller's address, as the client wrote it
    is_remote: bool = False  # whether it is on another host
    user: str = ""  # empty until the login
    # What facades keep from call to call, such as watchers by their ids.
    kept: dict[str, Any] = field(default_factory=dict)
    _authorization: str = field(default="", repr=False)

    async def log_in(self, tag: str, password: str) -> None:
        basic = base64.b64encode(f"{user_name(tag)}:{password}".encode(errors="replace")).decode()
        caller = await self._user_of(f"Basic {basic}")
        self.user, self._authorization = caller.name, f"Basic {basic}"

    async def caller(self) -> UserCaller:
        """Checked again each time, so an open connection outlives no password and no session."""
        return await self._user_of(self._authorization)

    async def call(self, request: Request[Reply], model: str = "") -> Reply:
        """A model's request goes to the connection's own model, unless another is named."""
        return await self.service.call(await self.caller(), request, model or self.model)

    async def dry_run(self, request: Request[Any]) -> Plan:
        """It is refused as the request would be, and changes nothing."""
        return await self.service.dry_run(await self.caller(), request, self.model)

    async def _user_of(self, authorization: str) -> UserCaller:
        caller = await self.service.authenticator.caller(authorization)
        if not isinstance(caller, UserCaller):
            raise bad_credentials()
        return caller
