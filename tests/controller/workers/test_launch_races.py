"""Races between a launch, its agent and a crash, as tests that need no seed."""

import pytest

from grigri.controller.workers import provisioner
from grigri.wire.machines import AddMachines
from grigri.wire.models import SetModelConfig
from tests.support.simulated_agent import SimulatedAgent
from tests.support.simulated_cloud import Crash


def boot_despite_a_lost_reply(world):
    world.cloud.faults.append("lost-reply")
    world.call(AddMachines())
    world.settle()
    world.agents["i-1"] = SimulatedAgent(world, world.cloud.specs["i-1"], "10.0.0.2")


def test_an_instance_whose_agent_is_heard_before_its_launch_is_recorded_is_adopted(world):
    boot_despite_a_lost_reply(world)
    world.advance(5)
    assert world.machine("0")["instance-id"] == "i-1"
    assert world.cloud.launches == 1


def test_an_agent_that_starts_during_a_stale_look_up_keeps_its_instance(world):
    def boot_and_find_nothing(_token):
        del world.cloud.find
        world.agents["i-1"] = SimulatedAgent(world, world.cloud.specs["i-1"], "10.0.0.2")
        return []

    world.cloud.faults.append("lost-reply")
    world.call(AddMachines())
    world.settle()
    world.cloud.find = boot_and_find_nothing
    world.advance(5)
    assert (world.machine("0")["instance-id"], world.cloud.launches) == ("i-1", 1)


def test_an_instance_that_vanishes_before_it_is_recorded_is_its_machines_error(world):
    boot_despite_a_lost_reply(world)
    world.cloud.running.clear()
    world.advance(80)
    assert "vanished" in world.machine("0")["juju-status"]["message"]


@pytest.mark.parametrize("fault", ["crash-and-late", None])
def test_a_crash_just_after_an_instance_is_recorded_leaves_it_watched(world, monkeypatch, fault):
    commit = provisioner._Provisioning.commit

    def commit_and_crash(work, step):
        if (machine := commit(work, step)).instance_id:
            raise Crash
        return machine

    world.cloud.faults.append(fault)
    with monkeypatch.context() as patch:
        patch.setattr(provisioner._Provisioning, "commit", commit_and_crash)
        world.call(AddMachines())
        world.settle()
    world.cloud.running.clear()
    world.cloud.land_late_launches()
    world.advance(130)
    assert world.cloud.running == {}
    assert "vanished" in world.machine("0")["juju-status"]["message"]


def test_a_firewall_that_changes_before_its_instance_is_recorded_is_applied(world):
    applied = []
    world.cloud.set_ingress = lambda _token, rules: applied.append(rules)
    boot_despite_a_lost_reply(world)
    world.call(SetModelConfig({"ssh-allow": "10.9.0.0/16"}))
    world.advance(10)
    assert "10.9.0.0/16" in str(applied[-1])


def test_of_two_instances_under_one_token_the_one_with_the_agent_is_kept(world):
    world.boots = False
    world.call(AddMachines())
    world.settle()
    spec = world.cloud.specs["i-1"]
    twin = world.cloud.launch(spec)
    world.agents[twin.id] = SimulatedAgent(world, spec, twin.addresses[0])
    world.advance(61)
    assert list(world.cloud.running) == [twin.id] == [world.machine("0")["instance-id"]]
