"""A call of Juju's API that names several things changes all of them or none."""

import asyncio
from types import SimpleNamespace

import pytest

from grigri.controller.juju_api.facades import (
    application_charms,
    application_settings,
    secrets,
    users,
)
from grigri.controller.juju_api.params import read_params
from grigri.domain.errors import Conflict, NotFound
from grigri.wire.secrets import AddSecret, ShowSecret, UpdateSecret
from tests.support.rollouts import OLD, deploy, roll
from tests.support.world import DB


@pytest.fixture
def peer(world):
    async def call(request):
        return world.call(request)

    return SimpleNamespace(call=call)


def test_expose(world, peer):
    world.deploy(DB)
    given = {"application": "db", "exposed-endpoints": {"sql": {}, "none": {}}}
    params, before = read_params(given, application_settings.Exposing), world.dump()
    with pytest.raises(NotFound):
        asyncio.run(application_settings.expose(peer, params))
    assert world.dump() == before


def test_set_charm_during_a_rollout(world, peer):
    deploy(world, units=2)
    roll(world)
    given = {"application": "plain", "charm-url": OLD, "charm-origin": {"source": "local"}}
    params, before = read_params(given, application_charms.NewCharm), world.dump()
    with pytest.raises(Conflict, match="its rollout of local:plain-1 is under way"):
        asyncio.run(application_charms.set_charm(peer, params))
    assert world.dump() == before


def test_remove_secrets(world, peer):
    def remove(*revisions):
        removal = secrets.Removals((secrets.Removal(label="key", revisions=revisions),))
        [result] = asyncio.run(secrets.remove(peer, removal))["results"]
        left = [each.number for each in world.call(ShowSecret("key", True)).revisions]
        return "error" in result, left

    world.call(AddSecret("key", {"value": "MQ=="}))
    for value in ("Mg==", "Mw=="):
        world.call(UpdateSecret("key", {"value": value}))
    assert remove(1, 9) == (True, [1, 2, 3])
    assert remove(1, 2) == (False, [3])


def test_add_user(world, peer):
    before, new = world.dump(), users.NewUsers((users.NewUser("ops", password="x" * 100_000),))
    assert "error" in asyncio.run(users.add_users(peer, new))["results"][0]
    assert world.dump() == before
