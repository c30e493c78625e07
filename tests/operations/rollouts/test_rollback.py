from dataclasses import replace

from grigri.domain.charm import Option, Origin, ResourceNeed
from grigri.operations.applications.charms import UNUSED_SECONDS
from grigri.operations.applications.revisions import KEPT_REVISIONS
from grigri.operations.models.pruning import prune
from grigri.wire.applications import Refresh, SetConfig
from grigri.wire.charms import ListCharms
from grigri.wire.resources import GetCharmSource, GivenResource, ListResources
from grigri.wire.rollouts import ListRevisions, RollBack
from tests.support.rollouts import NEW, NEXT, OLD, charms, deploy, view
from tests.support.world import DB, PLAIN


def kept(world):
    return [each.url for each in world.call(ListRevisions("plain"))]


def test_a_rollback_brings_back_the_resources_and_values_that_a_refresh_dropped(world):
    site = world.upload(DB)
    old = replace(PLAIN, resources={"site": ResourceNeed("file")})
    deploy(world, old, 1, config={"note": "mine"}, resources={"site": GivenResource(site)})
    world.call(Refresh("plain", world.upload(replace(PLAIN, options={"size": Option("int")}))))
    world.call(SetConfig("plain", {"size": 4}))
    world.now += UNUSED_SECONDS + 1
    with world.engine.model(world.uuid, writes=True) as model:
        prune(model, "")
    assert world.call(RollBack("plain")).notes == (f"Rolling plain back to {OLD}",)
    world.settle()
    assert (charms(world), view(world, 0).config) == ([OLD], {"size": 4, "note": "mine"})
    assert [each.digest for each in world.call(ListResources("plain"))] == [site]


def test_a_rollback_retries_failed_hooks_even_if_the_charm_is_the_same(world):
    origin = Origin("plain", 7, "stable", "amd64")
    deploy(world, units=1, origin=origin)
    world.failing_hooks.add(("plain/0", "config-changed"))
    edge = replace(origin, channel="edge")
    world.call(Refresh("plain", world.upload(PLAIN), edge, config={"size": 2}))
    world.settle()
    world.failing_hooks.clear()
    world.call(RollBack("plain"))
    world.settle()
    assert (world.progress().failures, view(world, 0).config["size"]) == ((), 1)
    assert world.call(GetCharmSource("plain")).origin == origin


def test_each_rollback_goes_further_back_and_what_it_left_can_be_named(world):
    deploy(world, units=1)
    for _ in range(2):
        world.call(Refresh("plain", world.upload(NEXT)))
    for url in (NEW, OLD):
        world.call(RollBack("plain"))
        assert world.status()["applications"]["plain"]["charm"] == url
    assert "it has no earlier revision" in world.refusal(RollBack("plain"))
    last = world.call(ListRevisions("plain"))[-1]
    world.call(Refresh("plain", last.digest, url=last.url, kept=last.number))
    world.settle()
    assert charms(world) == ["local:plain-2"]
    assert "no longer kept" in world.refusal(Refresh("plain", last.digest, kept=99))


def test_a_few_revisions_are_kept_and_bad_ones_never_push_out_the_previous(world):
    deploy(world, units=0)
    world.call(Refresh("plain", world.upload(NEXT)))
    for _ in range(KEPT_REVISIONS + 2):
        world.call(Refresh("plain", world.upload(NEXT)))
        world.call(RollBack("plain"))
    assert kept(world) == [f"local:plain-{n}" for n in (8, 7, 6, 5, 4, 0)]
    assert world.call(ListCharms()) == sorted([NEW, *kept(world)])
