"""What units see, and what users may do, while an application runs two revisions."""

from dataclasses import replace

import pytest

from grigri.controller.handlers.uploads import blob_for
from grigri.domain.charm import Action, Endpoint, Option, ResourceNeed, StorageNeed
from grigri.domain.rollouts.policy import RolloutPolicy
from grigri.operations.machines.profiles import profile_of
from grigri.wire.applications import Integrate, Refresh, RemoveUnits, SetConfig
from grigri.wire.offers import AddOffer
from grigri.wire.resources import AttachResources, FindResource, GivenResource, ListResources
from grigri.wire.rollouts import AbortRollout, RollBack
from grigri.wire.tasks import RunAction
from tests.support.accounts import add_user
from tests.support.rollouts import NEXT, deploy, finish, roll, rolling, rollout, run_until, view
from tests.support.world import DB, PLAIN, WEB, endpoints

pytestmark = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


def with_peer(name, interface="ring"):
    return replace(PLAIN, endpoints=endpoints(Endpoint(name, "peer", interface)))


def test_each_unit_has_the_config_of_its_revision_and_a_users_change_reaches_both(world):
    options = {"size": Option("int", 2), "colour": Option("string"), "mode": Option("string")}
    old = replace(PLAIN, options=PLAIN.options | {"mode": Option("string")})
    deploy(world, old, config={"note": "mine", "mode": "a"})
    hooks = len(world.hooks["plain/0"])
    roll(world, replace(PLAIN, options=options), {"config": {"colour": "red", "mode": "b"}})
    assert view(world, 0).config == {"size": 1, "note": "mine", "mode": "a"}
    assert view(world, 1).config == {"size": 2, "colour": "red", "mode": "b"}
    assert len(world.hooks["plain/0"]) == hooks
    world.call(SetConfig("plain", {"size": 9, "colour": "blue"}))
    world.settle()
    assert view(world, 0).config == {"size": 9, "note": "mine", "mode": "a"}
    world.call(SetConfig("plain", {"mode": "b"}))
    world.settle()
    world.call(AbortRollout("plain"))
    finish(world)
    assert (
        view(world, 0).config == view(world, 1).config == {"size": 9, "note": "mine", "mode": "b"}
    )


def test_each_unit_has_the_resources_actions_and_profile_of_its_revision(world):
    old = replace(PLAIN, resources={"site": ResourceNeed("file", "site.tar")})
    profile = {"config": {"security.nesting": "true"}}
    new = replace(old, actions={"new": Action("", {"properties": {}})}, lxd_profile=profile)
    first, second = world.upload(DB), world.upload(WEB)
    deploy(world, old, resources={"site": GivenResource(first)})
    roll(world, new, {"resources": {"site": GivenResource(second)}})
    for machine, digest in (("0", first), ("1", second)):
        agent, unit = world.agent(machine), f"plain/{machine}"
        assert agent.call(FindResource(unit, "site")).digest == digest
        assert world.call(ListResources(unit))[0].digest == digest
        assert blob_for(world.engine, agent.caller, digest).complete
        with world.engine.model(world.uuid) as model:
            assert bool(profile_of(model, machine)) == (machine == "1")
    assert world.call(RunAction(("plain/1",), "new")).tasks
    assert 'not defined on unit "plain/0"' in world.refusal(
        RunAction(("plain/1", "plain/0"), "new")
    )


@pytest.mark.parametrize("ends_by", [None, AbortRollout("plain"), RollBack("plain")])
def test_each_unit_is_in_the_peer_relations_of_its_revision(world, ends_by):
    def peers(number):
        return {r.endpoint.name: sorted(r.members) for r in view(world, number).relations.values()}

    deploy(world, with_peer("old"), units=4)
    roll(world, with_peer("new"))
    run_until(world, lambda: rollout(world).batch == ("plain/2",))
    assert (peers(0), peers(2)) == ({"old": ["plain/3"]}, {"new": ["plain/1"]})
    if ends_by:
        world.call(ends_by)
    finish(world)
    left = "old" if ends_by else "new"
    assert peers(1) == {left: ["plain/0", "plain/2", "plain/3"]}
    assert [(r["id"], r["provider"]) for r in world.status()["relations"]] == [
        (int(not ends_by), f"plain:{left}")
    ]


def test_the_old_charm_is_given_no_hook_of_a_peer_relation_that_it_lacks(world):
    deploy(world, units=1)
    world.failing_hooks.add(("plain/0", "new-relation-created"))
    roll(world, with_peer("new"))
    assert finish(world).message == "rolled back to local:plain-0"
    last = ["new-relation-created", "upgrade-charm", "config-changed"]
    assert world.hook_names("plain/0")[-3:] == last


def test_a_unit_hears_of_a_peer_that_left_just_before_its_turn(world):
    deploy(world, with_peer("ring"))
    world.agent("1").silent = True
    world.call(RemoveUnits(("plain/2",)))
    roll(world, with_peer("ring"))
    world.agent("1").silent = False
    world.settle()
    assert list(view(world, 1).relations[0].members) == ["plain/0"]


def test_only_an_admin_may_give_a_check(world):
    deploy(world, units=0)
    digest, writer = world.upload(PLAIN), add_user(world, "bob", "write")
    request = Refresh("plain", digest, rolling=RolloutPolicy(check="true"))
    assert "needs admin access" in world.refusal(request, caller=writer, model="admin:default")
    world.call(replace(request, rolling=RolloutPolicy()), caller=writer, model="admin:default")


def test_what_would_reach_all_units_or_block_a_rollback_waits_for_the_end(world):
    deploy(world)
    world.deploy(DB)
    roll(world, replace(PLAIN, endpoints=WEB.endpoints))
    for request in (
        rolling(world),
        Refresh("plain", world.upload(NEXT)),
        RollBack("plain", RolloutPolicy()),
        AttachResources("plain", {}),
    ):
        assert world.refusal(request).endswith(
            "its rollout of local:plain-1 is under way; let that finish with 'grigri wait plain', "
            "or end it with 'grigri refresh plain --abort'"
        )
    for request in (Integrate("plain", "db"), AddOffer("plain", ("data",))):
        assert 'only one of its two charms has the endpoint "data"' in world.refusal(request)
    finish(world)
    world.call(Integrate("plain", "db"))
    assert "would break the relation" in world.refusal(rolling(world))


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"options": {"size": Option("float")}}, 'the option "size" changes from int to float'),
        ({"endpoints": with_peer("ring", "other").endpoints}, 'the peer endpoint "ring" changes'),
        ({"storage": {"data": StorageNeed("filesystem")}}, 'the storage "data" differently'),
    ],
)
def test_charms_that_cannot_run_side_by_side_are_refreshed_only_at_once(world, changes, said):
    deploy(world, with_peer("ring"), units=1)
    request = rolling(world, replace(with_peer("ring"), **changes))
    assert said in world.refusal(request)
    world.call(replace(request, rolling=None))
