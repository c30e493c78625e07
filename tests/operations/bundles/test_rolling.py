"""`deploy BUNDLE --rolling`."""

from dataclasses import replace

from grigri.domain.charm import ResourceNeed
from grigri.domain.rollouts.policy import RolloutPolicy
from grigri.wire.resources import FindResource, GivenResource
from tests.support.bundles import drift
from tests.support.rollouts import NEW, NEXT, OLD, charms, deploy, finish, rollout, view
from tests.support.world import DB, PLAIN

BUNDLE = "applications: {plain: {charm: plain, num_units: 2, options: {size: 2}}}"


def test_a_bundles_charm_and_options_are_rolled_out_and_it_may_be_deployed_again(world, ask):
    deploy(world, units=2)
    request = ask(BUNDLE, {"plain": NEXT}, rolling=RolloutPolicy(), prune=True)
    world.call(request)
    world.settle()
    assert charms(world) == [OLD, NEW]
    assert [view(world, number).config["size"] for number in (0, 1)] == [1, 2]
    assert world.call(request).notes == ("No changes to apply.",)
    assert "is under way" in world.refusal(ask(BUNDLE, rolling=RolloutPolicy()))
    assert (finish(world).state, drift(world, request)) == ("completed", {})


def test_a_new_resource_alone_is_rolled_out(world, ask):
    meta = replace(PLAIN, resources={"site": ResourceNeed("file")})
    old, new = world.upload(PLAIN), world.upload(DB)
    deploy(world, meta, 2, resources={"site": GivenResource(old)})
    request = ask(BUNDLE, {"plain": meta}, rolling=RolloutPolicy())
    charm = replace(request.charms["plain"], resources={"site": GivenResource(new)})
    world.call(replace(request, charms={"plain": charm}))
    world.settle()
    held = [world.agent(n).call(FindResource(f"plain/{n}", "site")).digest for n in "01"]
    assert (held, rollout(world).new_charm) == ([old, new], OLD)
