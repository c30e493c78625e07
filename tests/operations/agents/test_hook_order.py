"""Random changes, made while agents are part of the way through their work, in a simulation."""

import contextlib
import random
from dataclasses import replace
from itertools import pairwise

import pytest

from grigri.domain.charm import Endpoint
from grigri.domain.errors import Conflict, Invalid, NotFound
from grigri.store.database import sqlite_url
from grigri.wire.applications import (
    AddUnits,
    Deploy,
    Integrate,
    Refresh,
    RemoveApplications,
    RemoveRelation,
    RemoveUnits,
    SetConfig,
)
from grigri.wire.documents import ListModels
from grigri.wire.models import DestroyModel
from tests.support.relation_order import check_relation
from tests.support.world import DB, PLAIN, SIDECAR, WEB, World, endpoints

pytestmark = pytest.mark.slow

WITH_PEERS = replace(WEB, endpoints=WEB.endpoints | endpoints(Endpoint("ring", "peer", "ring")))
CHARMS = {"db": [DB], "web": [WEB, WITH_PEERS], "plain": [PLAIN], "sidecar": [SIDECAR]}
PAIRS = [("web", "db"), ("web", "db"), ("sidecar", "db"), ("sidecar", "web")]


def random_request(world, chance):
    name = chance.choice(list(CHARMS))
    charm = world.upload(chance.choice(CHARMS[name]))
    units = list(world.status()["applications"].get(name, {}).get("units", ())) or ["none/0"]
    to = tuple(chance.sample(world.machine_ids() or ["lxd"], chance.randrange(2)))
    weighted = [
        (Deploy(charm), 5),
        (AddUnits(name, to=to), 3),
        (Integrate(*chance.choice(PAIRS)), 5),
        (Refresh(name, charm), 2),
        (SetConfig("plain", {"size": chance.randrange(3)}), 1),
        (RemoveRelation(chance.choice(PAIRS)), 2),
        (RemoveUnits((chance.choice(units),)), 2),
        (RemoveApplications((name,)), 1),
    ]
    return chance.choices(*zip(*weighted, strict=True))[0]


def check_life(kinds):
    assert kinds[0] == "install" and kinds.count("install") == 1
    assert kinds[-1] == "remove" and kinds.count("remove") == 1
    if "start" in kinds:
        before = kinds[: kinds.index("start")]
        assert "config-changed" in before and "relation-joined" not in before
        assert {"leader-elected", "leader-settings-changed"} & set(before)
        assert kinds[-2] == "stop" and kinds.count("start") == kinds.count("stop") == 1
        after = kinds[kinds.index("start") :]
        following = {b for a, b in pairwise(after) if a == "upgrade-charm"}
        assert following <= {"config-changed"}


@pytest.mark.parametrize("seed", range(12))
def test_every_unit_keeps_jujus_order_and_the_model_is_destroyed(tmp_path, seed):
    chance, world = random.Random(seed), World(sqlite_url(tmp_path / "store.db"))
    for _ in range(45):
        with contextlib.suppress(Conflict, Invalid, NotFound):
            world.call(random_request(world, chance))
        for _ in range(chance.choice([0, 0, 1, 2, 6])):
            world.step()
    world.call(DestroyModel())
    world.settle()
    assert [model["short-name"] for model in world.call(ListModels())] == ["controller"]
    assert world.cloud.running == {}
    assert len(world.hooks) >= 2
    for hooks in world.hooks.values():
        check_life([hook.kind for hook in hooks])
        for relation in {hook.relation for hook in hooks} - {None}:
            check_relation([hook for hook in hooks if hook.relation == relation])
    world.database.close()
