"""Calls of Juju's API on a simulated world, with no socket and no login."""

import asyncio
import json
from types import SimpleNamespace

import msgspec

from grigri.controller.auth.authentication import UserCaller
from grigri.controller.juju_api.catalog import all_facades, find_method
from grigri.controller.juju_api.params import read_params
from grigri.controller.juju_api.peer import Peer
from tests.support.plans import ask_for_plan


class Connection(Peer):
    """A watcher needs a real `Service`, made in the event loop that will use it."""

    def __init__(self, world, user="admin", model="", service=None):
        super().__init__(service or SimpleNamespace(engine=world.engine), model, user=user)
        self._world = world

    async def call(self, request, model=""):
        return self._world.call(request, await self.caller(), model or self.model)

    async def dry_run(self, request):
        return ask_for_plan(self._world, request, await self.caller(), self.model)

    async def caller(self):
        return UserCaller(self.user)

    async def send(self, call, params=None):
        facade, name = call.split(".")
        version = next((each.versions[-1] for each in all_facades() if each.name == facade), 0)
        method, kind = find_method(self, facade, version, name)
        return json.loads(msgspec.json.encode(await method(self, read_params(params or {}, kind))))


def juju_call(world, call, params=None, **connection):
    return asyncio.run(Connection(world, **connection).send(call, params))


def error_codes(reply):
    """For each item of a bulk call, its code, or None if it succeeded."""
    return [each["error"]["code"] if "error" in each else None for each in reply["results"]]
