"""Released python-libjuju on a command's client files."""

import asyncio
import contextlib
import os

import pytest
from juju.controller import Controller
from juju.model import Model


@contextlib.contextmanager
def reading(command, shims):
    """libjuju reads this process's environment, so that is set as `juju-shim --env` says."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("JUJU_MODEL", "JUJU_CONTROLLER"):
            patch.delenv(name, raising=False)
        patch.setenv("JUJU_DATA", str(command.data))
        patch.setenv("GRIGRI_DATA", str(command.data))
        patch.setenv("GRIGRI_CACHE", str(command.cache))
        patch.setenv("PATH", str(shims), prepend=os.pathsep)
        yield


def in_model(command, scenario, **login):
    """Run `await scenario(model)` in the command's model, and return its result."""
    return asyncio.run(_connected(Model(), f"local:{command.model}", scenario, login))


def in_controller(scenario, **login):
    """Run `await scenario(controller)`, as `username` with `password` if those are given."""
    return asyncio.run(_connected(Controller(), "local", scenario, login))


async def _connected(client, name, scenario, login):
    try:
        async with asyncio.timeout(170):
            await client.connect(name, **login)
            return await scenario(client)
    finally:
        await client.disconnect()
