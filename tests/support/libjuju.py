"""Released python-libjuju on a command's client files."""

import asyncio
import contextlib

from juju.controller import Controller
from juju.model import Model

from tests.support.cli import shimmed


@contextlib.contextmanager
def reading(command, shims):
    """libjuju reads this process's environment, so that is set as `juju-shim --env` says."""
    with shimmed(command, shims) as patch:
        patch.setenv("JUJU_DATA", str(command.data))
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
