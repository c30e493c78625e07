"""What users remove, stop or rename while a rollout or a kept revision depends on it."""

from dataclasses import replace

import pytest

from grigri.domain.charm import Endpoint, Option
from grigri.store.records.applications import Application
from grigri.wire.agent import Watch
from grigri.wire.applications import Refresh, RemoveApplications, RemoveUnits
from grigri.wire.machines import StopMachines
from grigri.wire.networks import AddSpace, RenameSpace
from grigri.wire.rollouts import AbortRollout, RollBack
from grigri.wire.secrets import AddSecret, GrantSecret, RemoveSecret
from tests.support.rollouts import (
    NEXT,
    OLD,
    deploy,
    finish,
    roll,
    rollout,
    run_until,
    view,
)
from tests.support.world import PLAIN, endpoints

pytestmark = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


def remove_and_fail_to_stop(world, unit):
    world.failing_hooks.add((unit, "stop"))
    world.call(RemoveUnits((unit,)))
    world.settle()


def test_a_unit_that_the_new_charm_cannot_remove_is_rolled_back_too(world):
    deploy(world)
    roll(world)
    remove_and_fail_to_stop(world, "plain/1")
    world.call(AbortRollout("plain"))
    world.failing_hooks.clear()
    assert finish(world).state == "aborted"
    assert sorted(world.status()["applications"]["plain"]["units"]) == ["plain/0", "plain/2"]


def test_a_refresh_reaches_a_unit_that_a_rollout_left_out_as_it_was_being_removed(world):
    deploy(world, units=2)
    remove_and_fail_to_stop(world, "plain/1")
    roll(world)
    finish(world)
    world.call(Refresh("plain", world.upload(NEXT), force_units=True))
    world.settle()
    assert view(world, 1).charm.url == "local:plain-2"


def test_a_rollback_at_once_retries_the_hooks_of_units_that_are_already_back(world):
    deploy(world)
    roll(world)
    run_until(world, lambda: rollout(world).batch == ("plain/2",))
    world.failing_hooks.add(("plain/2", "upgrade-charm"))
    world.call(AbortRollout("plain"))
    assert finish(world).state == "failed"
    world.failing_hooks.clear()
    world.call(RollBack("plain"))
    world.settle()
    assert world.progress().failures == ()


def test_a_check_does_not_hold_up_the_removal_of_its_application(world):
    deploy(world, units=1)
    roll(world, check="probe")
    run_until(world, lambda: world.agent("0").call(Watch()).tasks)
    world.call(RemoveApplications(("plain",)))
    assert world.agent("0").call(Watch()).tasks == ()


def test_the_leader_waits_for_a_lost_unit_however_many_are_stopped(world):
    deploy(world, units=4)
    world.call(StopMachines(("1", "2")))
    world.agent("3").silent = True
    world.advance(90)
    roll(world, timeout=3)
    assert finish(world).failure.startswith("plain/3: not ready for its turn")
    assert view(world, 0).charm.url == OLD


def test_a_rollout_does_not_say_that_a_stopped_unit_runs_the_new_charm(world):
    deploy(world, units=2)
    world.call(StopMachines(("1",)))
    world.settle()
    roll(world)
    assert finish(world).message == "all units run local:plain-1, or will when their machines start"


def test_a_binding_that_a_rollback_restores_follows_its_renamed_space(world):
    world.call(AddSpace("inner"))
    deploy(world, replace(PLAIN, extra_bindings=("admin",)), 0, bindings={"admin": "inner"})
    world.call(Refresh("plain", world.upload(NEXT)))
    world.call(RenameSpace("inner", "private"))
    world.call(RollBack("plain"))
    with world.engine.model(world.uuid) as model:
        assert model.one(Application, "plain").bindings["admin"] == "private"


def test_a_secret_that_only_the_old_revision_names_is_not_lost_in_silence(world):
    meta = replace(PLAIN, options={"token": Option("secret")})
    old, new = (world.call(AddSecret(name, {"key": "eA=="})) for name in ("old", "new"))
    deploy(world, meta, 2, config={"token": old})
    world.call(GrantSecret("old", ("plain",)))
    roll(world, meta, {"config": {"token": new}})
    assert 'option "token" of plain' in world.call(RemoveSecret("old")).warnings[0]
    finish(world)
    assert 'option "token"' in world.call(RollBack("plain")).warnings[0]


def test_a_rollback_right_after_a_refresh_brings_back_the_peer_relation_that_it_ended(world):
    deploy(world, replace(PLAIN, endpoints=endpoints(Endpoint("ring", "peer", "ring"))), 2)
    world.call(Refresh("plain", world.upload(NEXT)))
    world.call(RollBack("plain"))
    world.advance(1)
    assert [list(each.members) for each in view(world, 0).relations.values()] == [["plain/1"]]
