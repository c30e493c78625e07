from dataclasses import replace

import pytest

from grigri.domain.errors import NotFound
from grigri.wire.applications import Integrate, RemoveApplications, RemoveUnits, Resolve
from grigri.wire.documents import ListModels
from grigri.wire.machines import AddMachines, RemoveMachines
from grigri.wire.models import DestroyController, DestroyModel
from grigri.wire.offers import RemoveSaas
from tests.support.two_models import in_shop, relate_db_to_web, shop_status
from tests.support.world import DB, PLAIN, WEB


def test_a_unit_stops_is_removed_and_takes_its_machine(world):
    world.deploy(PLAIN)
    world.settle()
    world.call(RemoveUnits(("plain/0",)))
    world.settle()
    assert world.hook_names("plain/0")[-2:] == ["stop", "remove"]
    assert (world.machine_ids(), world.cloud.running) == ([], {})


def test_a_unit_whose_machine_never_came_up_goes_at_once(world):
    world.boots = False
    world.deploy(PLAIN)
    world.settle()
    world.call(RemoveApplications(("plain",)))
    world.settle()
    assert (world.status()["applications"], world.cloud.running) == ({}, {})


@pytest.mark.parametrize("boots", [True, False])
@pytest.mark.parametrize(
    "request_",
    [
        RemoveUnits(("plain/0", "db/0")),
        RemoveUnits(("plain/0", "db/0"), force=True, no_wait=True),
        RemoveApplications(("db", "plain")),
        RemoveApplications(("plain", "db")),
    ],
)
def test_a_host_that_loses_its_last_unit_and_container_together_goes(world, request_, boots):
    world.boots = boots
    world.deploy(PLAIN)
    world.deploy(DB, to=("lxd:0",))
    world.settle()
    world.call(request_)
    world.settle()
    assert (world.machine_ids(), world.cloud.running) == ([], {})


def test_a_host_stays_for_a_container_that_is_not_going(world):
    world.deploy(PLAIN)
    world.deploy(DB, to=("lxd:0",))
    world.call(AddMachines("lxd:0"))
    world.settle()
    world.call(RemoveApplications(("plain", "db")))
    world.settle()
    assert world.machine_ids() == ["0", "0/lxd/1"]


def test_a_machine_with_units_needs_force(world):
    world.deploy(PLAIN)
    world.call(AddMachines())
    world.settle()
    assert "it hosts plain/0" in world.refusal(RemoveMachines(("1", "0")))
    world.call(RemoveMachines(("0",), force=True))
    world.settle()
    assert world.machine_ids() == ["1"]


def test_one_unknown_name_removes_nothing(world):
    world.deploy(PLAIN)
    assert "not found" in world.refusal(RemoveUnits(("plain/0", "plain/7")))


def test_a_failed_hook_holds_a_removal_until_it_is_resolved(world):
    world.failing_hooks.add(("plain/0", "stop"))
    world.deploy(PLAIN)
    world.settle()
    world.call(RemoveApplications(("plain",)))
    world.settle()
    assert world.unit("plain/0")["workload-status"]["message"] == 'hook failed: "stop"'
    assert "grigri resolved plain/0" in world.progress().failures[0]
    world.call(Resolve(("plain/0",), retry=False))
    assert world.progress().failures == ()
    world.settle()
    assert world.status()["applications"] == {}
    assert world.progress("plain").pending == ()


def test_force_runs_the_hooks_that_work_and_skips_the_rest(world):
    world.failing_hooks.add(("plain/0", "remove"))
    world.deploy(PLAIN)
    world.settle()
    world.call(RemoveUnits(("plain/0",), force=True))
    world.settle()
    assert world.hook_names("plain/0")[-2:] == ["stop", "remove"]
    assert world.machine_ids() == []


def test_force_does_not_wait_for_ever_on_a_silent_agent(world):
    world.deploy(PLAIN)
    world.settle()
    world.agent("0").silent = True
    world.call(RemoveUnits(("plain/0",), force=True))
    world.advance(61)
    assert world.cloud.running == {}


FORCED = [
    RemoveUnits(("plain/0",), force=True),
    RemoveApplications(("plain",), force=True),
    RemoveMachines(("0",), force=True),
    DestroyModel(force=True),
    DestroyController(destroy_all_models=True, force=True),
]


@pytest.mark.parametrize("removal", FORCED, ids=lambda each: each.route())
@pytest.mark.parametrize("case", ["prompt", "failing", "no wait", "down", "hung"])
@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
def test_force_waits_only_for_hooks_that_can_run_and_for_a_minute(world, removal, case):
    world.deploy(PLAIN)
    world.settle()
    world.failing_hooks |= {("plain/0", "stop")} if case == "failing" else set()
    world.agent("0").silent = case in ("down", "hung")
    world.advance(120 if case == "down" else 0)
    world.call(replace(removal, no_wait=case == "no wait"))
    world.settle()
    if case == "hung":
        assert world.cloud.running
        world.advance(61)
    assert world.cloud.running == {}
    assert ("stop" in world.hook_names("plain/0")) == (case in ("prompt", "failing"))


def test_a_forced_application_is_not_held_by_a_related_unit(world):
    world.deploy(DB)
    world.deploy(WEB)
    world.call(Integrate("web", "db"))
    world.settle()
    world.failing_hooks.add(("web/0", "data-relation-broken"))
    world.call(RemoveApplications(("db",), force=True))
    world.settle()
    assert list(world.status()["applications"]) == ["web"]


@pytest.mark.parametrize("case", ["prompt", "failing", "no wait", "hung"])
@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
@pytest.mark.slow
def test_a_consumed_offer_that_is_forced_waits_for_hooks_likewise(world, case):
    def is_there():
        return "db" in shop_status(world).get("application-endpoints", {})

    relate_db_to_web(world)
    world.failing_hooks |= {("web/0", "data-relation-departed")} if case == "failing" else set()
    for agent in world.agents.values():
        agent.silent = case in ("hung", "no wait") and agent.caller.model != world.uuid
    in_shop(world, RemoveSaas(("db",), force=True, no_wait=case == "no wait"))
    world.settle()
    assert is_there() == (case == "hung")
    world.advance(61)
    assert not is_there()


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("steps", [0, 3, 30])
@pytest.mark.slow
def test_a_destroyed_model_leaves_no_instance_and_no_row(world, force, steps):
    world.deploy(DB, num_units=2, to=("lxd",))
    world.deploy(WEB)
    world.call(Integrate("web", "db"))
    for _ in range(steps):
        world.step()
    world.call(DestroyModel(force=force))
    world.settle()
    with pytest.raises(NotFound):
        world.status()
    assert world.cloud.running == {}
    kept = {name for name, rows in world.dump().items() if world.uuid in "".join(rows)}
    assert kept <= {"retired_tokens"}


def test_a_controller_with_models_is_destroyed_only_when_told_to_take_them(world):
    world.deploy(PLAIN)
    assert "--destroy-all-models" in world.refusal(DestroyController())
    world.call(DestroyController(destroy_all_models=True))
    world.settle()
    assert world.call(ListModels()) == []
