"""Random changes to two related models, with the mirror interrupted, in a simulation."""

import contextlib
import random

import pytest

from grigri.controller.workers import remote_relations
from grigri.domain.errors import Conflict, Invalid, NotFound
from grigri.store.database import sqlite_url
from grigri.store.records.models import Model
from grigri.store.records.offers import Consumer, Saas
from grigri.store.records.relations import Member, Relation, Side
from grigri.wire.applications import (
    AddUnits,
    Deploy,
    Integrate,
    RemoveApplications,
    RemoveRelation,
    RemoveUnits,
)
from grigri.wire.documents import ListModels
from grigri.wire.models import DestroyModel
from grigri.wire.offers import AddOffer, RemoveOffers, RemoveSaas
from tests.support.relation_order import check_relation
from tests.support.simulated_cloud import Crash
from tests.support.two_models import relate_db_to_web
from tests.support.world import DB, WEB, World

pytestmark = pytest.mark.slow


def change_something(world, chance):
    force, number = chance.random() < 0.5, chance.randrange(4)
    model, name, meta = chance.choice([("default", "db", DB), ("shop", "web", WEB)])
    weighted = [
        ((model, Deploy(world.upload(meta))), 5),
        ((model, AddUnits(name)), 2),
        (("default", AddOffer("db", ("sql",))), 5),
        (("shop", Integrate("web", "default.db")), 9),
        ((model, RemoveUnits((f"{name}/{number}",), force, force)), 2),
        ((model, RemoveRelation((str(number),), force)), 3),
        ((model, RemoveApplications((name,), force, force)), 1),
        (("default", RemoveOffers(("db",), force)), 1),
        (("shop", RemoveSaas(("db",), force)), 1),
    ]
    model, request = chance.choices(*zip(*weighted, strict=True))[0]
    with contextlib.suppress(Conflict, Invalid, NotFound):
        world.call(request, model=model)


def interrupt_the_mirror(monkeypatch, world, chance):
    """Between any two of its transactions, a user may act or the controller may die."""
    tell = remote_relations._tell

    def interrupt():
        if chance.random() < 0.1:
            change_something(world, chance)
        if chance.random() < 0.1:
            raise Crash

    def interrupted(engine, news):
        interrupt()
        refusal = tell(engine, news)
        interrupt()
        return refusal

    monkeypatch.setattr(remote_relations, "_tell", interrupted)


def members(model, relation, application):
    found = model.find(Member, relation=relation, application=application, departing=False)
    return {member.unit.partition("/")[2]: member.data for member in found}


def check_halves_agree(world):
    with world.engine.controller() as scope:
        uuids = dict(scope.pluck(Model, lambda m: (m.name, m.uuid)))
        offering, shop = scope.model(uuids["default"]), scope.model(uuids["shop"])
        consumers = offering.find(Consumer)
        assert not offering.exists(Relation, life="dying")
        assert {each.relation for each in consumers} == set(shop.pluck(Relation, lambda r: r.id))
        for consumer in consumers:
            (side,) = offering.find(Side, application=consumer.name)
            assert shop.exists(Saas, offer=consumer.offer)
            for here, there in (("db", "db"), (consumer.name, "web")):
                assert members(offering, side.relation, here) == members(
                    shop, consumer.relation, there
                )


@pytest.mark.parametrize("seed", range(10))
def test_halves_agree_and_either_model_can_be_destroyed_first(tmp_path, monkeypatch, seed):
    chance, world = random.Random(seed), World(sqlite_url(tmp_path / "store.db"))
    relate_db_to_web(world)
    interrupt_the_mirror(monkeypatch, world, chance)
    for turn in range(36):
        change_something(world, chance)
        for _ in range(chance.choice([0, 0, 1, 2, 4])):
            world.step()
        if turn % 10 == 9:
            world.settle()
            check_halves_agree(world)

    first, last = chance.sample(["default", "shop"], 2)
    world.call(DestroyModel(force=chance.random() < 0.5), model=first)
    world.settle()
    monkeypatch.undo()
    assert {model["short-name"] for model in world.call(ListModels())} == {"controller", last}
    assert world.dump()["consumers"] == world.dump()["mirror_marks"] == []
    survivors = [unit for agent in world.agents.values() for unit in agent.view.unit_names]
    for hooks in (world.hooks[unit] for unit in survivors):
        for relation in {hook.relation for hook in hooks if hook.endpoint in ("sql", "data")}:
            check_relation([hook for hook in hooks if hook.relation == relation])

    world.call(DestroyModel(), model=last)
    world.settle()
    assert [model["short-name"] for model in world.call(ListModels())] == ["controller"]
    assert world.cloud.running == {}
    world.database.close()
