"""Offers and the relations between models, in a simulation."""

from dataclasses import replace

import pytest

from grigri.domain.charm import Endpoint
from grigri.operations.offers.mirroring import deliver, gather
from grigri.wire.applications import (
    AddUnits,
    Deploy,
    Integrate,
    RemoveApplications,
    RemoveRelation,
    RemoveUnits,
)
from grigri.wire.documents import ListModels
from grigri.wire.hooks import HookWrites, ReadBags
from grigri.wire.models import DestroyModel
from grigri.wire.offers import (
    AddOffer,
    Consume,
    FindOffers,
    GetRelationModel,
    ListOffers,
    RemoveOffers,
    RemoveSaas,
)
from grigri.wire.status import AwaitSettled
from tests.support.two_models import (
    in_shop,
    offer_db_to_web,
    relate_db_to_web,
    relation_hooks,
    shop_status,
)
from tests.support.world import DB, PLAIN, WEB, endpoints

SQL = {"sql": {"interface": "sql", "role": "provider"}}
ONE_CLIENT = replace(DB, endpoints=endpoints(Endpoint("sql", "provider", "sql", limit=1)))


def agent_of(world, unit):
    return next(agent for agent in world.agents.values() if unit in agent.view.units)


def relation_of(world, unit):
    relations = agent_of(world, unit).view.units[unit].relations.values()
    (relation,) = (each for each in relations if each.endpoint.role != "peer")
    return relation


def other_sides_data(world, unit):
    relation = relation_of(world, unit)
    owners = (relation.remote_application, *relation.members)
    bags = agent_of(world, unit).call(ReadBags(unit, relation.id, owners))
    return [bags[owner].data for owner in owners]


def write(world, unit, to_unit, to_application):
    number = relation_of(world, unit).id
    writes = HookWrites(unit_data={number: to_unit}, application_data={number: to_application})
    agent_of(world, unit).commit(unit, writes)


def saas_status(world):
    status = shop_status(world)["application-endpoints"]["db"]["application-status"]
    return status["current"], status.get("message", "")


@pytest.mark.slow
def test_data_and_members_cross_in_both_directions(world):
    relate_db_to_web(world)
    write(world, "db/0", {"port": "5432"}, {"name": "orders"})
    write(world, "web/0", {"user": "web"}, {"wants": "orders"})
    world.settle()
    application, unit = other_sides_data(world, "web/0")
    assert (application, unit["port"]) == ({"name": "orders"}, "5432")
    assert unit["ingress-address"] == world.unit("db/0")["public-address"]
    application, unit = other_sides_data(world, "db/0")
    assert (application, unit["user"]) == ({"wants": "orders"}, "web")

    world.call(AddUnits("db"))
    world.settle()
    world.call(RemoveUnits(("db/0",)))
    world.settle()
    assert list(relation_of(world, "web/0").members) == ["db/1"]
    assert relation_hooks(world, "web/0")[-1] == "departed"


def test_each_side_learns_the_others_model_and_peers_their_own(world):
    relate_db_to_web(world)
    db, web = agent_of(world, "db/0"), agent_of(world, "web/0")
    assert web.call(GetRelationModel("web/0", relation_of(world, "web/0").id)) == world.uuid
    assert db.call(GetRelationModel("db/0", relation_of(world, "db/0").id)) == web.caller.model
    assert db.call(GetRelationModel("db/0", 0)) == world.uuid
    assert world.refusal(GetRelationModel("db/0", 9), caller=db.caller) == "relation not found"


@pytest.mark.slow
def test_only_what_changed_is_carried_and_carrying_it_twice_changes_nothing(world):
    relate_db_to_web(world)
    in_shop(world, AddUnits("web", 2))
    world.settle()
    write(world, "web/1", {"user": "web"}, {})
    with world.engine.model(agent_of(world, "web/1").caller.model) as shop:
        (news,) = gather(shop, "db")
    assert [member.unit for member in news.members] == ["web/1"]
    world.settle()
    before = world.dump()
    with world.engine.model(world.uuid, writes=True) as model:
        deliver(model, news)
    assert world.dump() == before


def test_wait_holds_until_the_other_model_has_the_change(world):
    offer_db_to_web(world)
    world.settle()
    in_shop(world, Integrate("web", "default.db"))
    while agent_of(world, "web/0").step():
        pass
    assert in_shop(world, AwaitSettled()).pending == ("db: telling its model of a change",)
    world.run_jobs()
    assert in_shop(world, AwaitSettled()).pending == ()
    assert len(connections := world.call(ListOffers())[0].connections) == 1
    assert connections[0].ingress_subnets


def test_status_and_listings_show_both_sides(world):
    relate_db_to_web(world)
    assert list(world.status()["applications"]) == ["db"]
    assert world.status()["offers"] == {
        "db": {
            "application": "db",
            "charm": "local:db-0",
            "total-connected-count": 1,
            "active-connected-count": 1,
            "endpoints": SQL,
        }
    }
    saas = shop_status(world)["application-endpoints"]["db"]
    assert (saas["url"], saas["endpoints"]) == ("admin/default.db", SQL)
    assert saas["relations"] == {"sql": ["web"]}
    assert [each.url for each in world.call(FindOffers(interface="sql"))] == ["admin/default.db"]
    assert world.call(FindOffers(model="shop")) == world.call(FindOffers(interface="http")) == []


@pytest.mark.parametrize(
    ("model", "ending"),
    [
        ("shop", RemoveRelation(("web", "db"))),
        ("shop", RemoveSaas(("db",), force=True)),
        ("shop", DestroyModel(force=True)),
        ("default", RemoveRelation(("1",), force=True)),
        ("default", RemoveOffers(("db",), force=True)),
        ("default", RemoveApplications(("db",), force=True, no_wait=True)),
        ("default", DestroyModel()),
    ],
)
@pytest.mark.slow
def test_however_one_side_ends_the_other_runs_departed_and_broken(world, model, ending):
    relate_db_to_web(world)
    world.call(ending, model=model)
    world.settle()
    assert relation_hooks(world, "db/0" if model == "shop" else "web/0")[-2:] == [
        "departed",
        "broken",
    ]
    rows = world.dump()
    assert rows["consumers"] == rows["mirror_marks"] == []
    assert not any("remote-" in row for row in rows["applications"] + rows["charms"])


def test_a_model_is_destroyed_though_the_other_sides_hooks_fail(world):
    relate_db_to_web(world)
    world.failing_hooks.add(("web/0", "data-relation-departed"))
    world.call(DestroyModel())
    world.settle()
    assert "default" not in [model["short-name"] for model in world.call(ListModels())]
    assert saas_status(world) == ("terminated", "offer has been removed")


def test_an_offer_made_again_is_another_until_it_is_consumed_again(world):
    offer_db_to_web(world)
    in_shop(world, Consume("default.db"))
    world.call(RemoveOffers(("admin/default.db",)))
    world.call(AddOffer("db", ("sql",)))
    assert "has been removed" in world.refusal(Integrate("web", "db"), model="shop")
    in_shop(world, Consume("test:admin/default.db"))
    in_shop(world, Integrate("web", "db"))
    world.settle()
    assert "joined" in relation_hooks(world, "web/0")


def test_a_url_means_the_name_that_it_was_consumed_under(world):
    offer_db_to_web(world)
    in_shop(world, Consume("default.db", "orders"))
    in_shop(world, Integrate("default.db:sql", "web"))
    assert list(shop_status(world)["application-endpoints"]) == ["orders"]


def test_a_limit_holds_across_models_even_in_a_race(world):
    offer_db_to_web(world, ONE_CLIENT)
    in_shop(world, Deploy(world.upload(WEB), name="blog"))
    in_shop(world, Integrate("web", "default.db"))
    in_shop(world, Integrate("blog", "default.db"))
    world.settle()
    assert world.status()["offers"]["db"]["total-connected-count"] == 1
    state, message = saas_status(world)
    assert state == "error" and "limit of 1" in message
    (winner,) = shop_status(world)["application-endpoints"]["db"]["relations"]["sql"]
    (loser,) = {"web", "blog"} - {winner}
    assert "limit of 1" in world.refusal(Integrate(loser, "db"), model="shop")


def test_refusals_say_why_and_change_nothing(world):
    relate_db_to_web(world)
    world.deploy(PLAIN)
    consumer = relation_of(world, "db/0").remote_application
    for model, request, cause in [
        ("default", AddOffer("db", ("ring",)), '"ring" is a peer endpoint'),
        ("default", AddOffer("db", ("nosql",)), 'no "nosql" relation; use juju-info, sql'),
        ("default", AddOffer("db", ()), "no endpoint is named"),
        ("default", AddOffer("db", ("sql",), "Big"), "invalid application name"),
        ("default", AddOffer("db", ("juju-info",)), 'the endpoint "sql" has consumers'),
        ("default", AddOffer("plain", ("juju-info",), "db"), 'the offer "db" already exists'),
        ("default", RemoveOffers(("db",)), "offer has 1 relation;"),
        ("default", RemoveOffers(("db", "none"), force=True), "offer not found"),
        ("default", RemoveApplications(("db",)), "is used by 1 consumer;"),
        ("default", RemoveSaas((consumer,)), "not found"),
        ("default", Integrate("db", consumer), "already exists"),
        ("shop", AddOffer("db", ("sql",)), "an application of another model"),
        ("shop", Consume("db"), "invalid offer URL"),
        ("shop", Consume("default.db:sql"), "should not include an endpoint"),
        ("shop", Consume("default.none"), 'offer "default.none" not found'),
        ("shop", Consume("bob/default.db"), 'model "bob/default" not found'),
        ("shop", Consume("far:default.db"), 'another controller ("far")'),
        ("shop", Consume("default.db", "web"), 'application "web" already exists'),
        ("shop", Integrate("web", "default.db:ring"), 'no "ring" relation'),
        ("shop", RemoveOffers(("default.db",)), "must be of one model"),
        ("shop", RemoveSaas(("db", "web")), 'saas application "web" not found'),
    ]:
        assert cause in world.refusal(request, model=model)


def test_the_offering_side_is_told_the_subnets_that_a_relation_goes_via(world):
    offer_db_to_web(world)
    in_shop(world, Integrate("web", "default.db", via=("192.0.2.0/24", " 10.0.0.0/8")))
    world.settle()
    [offer] = world.call(ListOffers())
    assert [each.ingress_subnets for each in offer.connections] == [("10.0.0.0/8", "192.0.2.0/24")]
    assert relation_of(world, "web/0").via == "10.0.0.0/8,192.0.2.0/24"


@pytest.mark.parametrize(
    ("via", "cause"),
    [("lan", "valid CIDR"), ("0.0.0.0/0", "everybody"), ("10.0.0.0/8", "relation to an offer")],
)
def test_via_takes_only_narrow_subnets_for_a_relation_to_an_offer(world, via, cause):
    world.deploy(DB)
    world.deploy(WEB)
    assert cause in world.refusal(Integrate("web", "db", via=(via,)))
