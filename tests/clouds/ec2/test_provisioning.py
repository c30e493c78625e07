"""The provisioner and instance poller on a virtual clock, with the EC2 provider's stand-in."""

import pytest

from grigri.wire.instance_types import ListInstanceTypes
from grigri.wire.machines import AddMachines, RemoveMachines
from grigri.wire.networks import ListZones
from tests.support.ec2 import HANG_UP, ZONES, harness
from tests.support.ec2.harness import provider
from tests.support.provisioning import world_fixture  # noqa: F401
from tests.support.world import PLAIN

pytestmark = pytest.mark.slow

ec2, cloud = harness.ec2, harness.cloud


def test_a_placement_that_ec2_lacks_is_refused_and_changes_nothing(world):
    assert "it takes zone=ZONE, subnet=" in world.refusal(AddMachines("bogus"))


def test_kvm_on_a_type_that_cannot_virtualise_is_refused_and_changes_nothing(world):
    assert "t3a.micro cannot virtualise" in world.refusal(AddMachines("kvm"))
    refusal = world.refusal(AddMachines("kvm", constraints="instance-type=t3.micro"))
    assert "t3.micro cannot virtualise" in refusal and "instance-type=c8i.large" in refusal


def test_kvm_on_a_type_that_can_is_launched_with_nesting(ec2, world):
    world.call(AddMachines("kvm", constraints="instance-type=c8i.large"))
    world.settle()
    (call,) = ec2.launches.values()
    assert call["CpuOptions.NestedVirtualization"] == "enabled"


def test_units_spread_over_the_zones_that_have_room_and_leave_nothing(ec2, world):
    ec2.full_zones = {ZONES[0]}
    world.deploy(PLAIN, num_units=2)
    world.advance(4)
    assert sorted(each.placement.zone for each in ec2.instances()) == ZONES[1:]

    world.call(RemoveMachines(("0", "1"), force=True))
    world.advance(10)
    assert ec2.leftovers() == []


def test_a_region_without_room_is_the_machines_error(ec2, world):
    ec2.full_zones = set(ZONES)
    world.call(AddMachines())
    world.advance(4)
    assert "InsufficientInstanceCapacity" in world.machine("0")["machine-status"]["message"]
    assert world.machine("0")["juju-status"]["current"] == "error"


def test_lost_replies_late_listings_and_a_restart_leave_one_instance(ec2, world):
    ec2.lag = 3
    ec2.fail("RunInstances", *[HANG_UP] * 4, when="after")
    world.call(AddMachines())
    world.settle()
    world.cloud = provider(ec2)
    world.advance(30)
    assert list(ec2.launches) == [world.machine("0")["instance-id"]]


def test_an_instance_that_vanishes_is_shown_as_such(ec2, world):
    world.call(AddMachines())
    world.advance(2)
    assert world.machine("0")["machine-status"]["current"] == "running"
    ec2.instances()[0].terminate()
    world.now += 120
    world.advance(4)
    assert world.machine("0")["juju-status"]["current"] == "error"
    assert len(ec2.launches) == 1


def test_the_zones_and_the_instance_types_that_fit_are_listed(world):
    assert world.call(ListZones()) == ZONES
    found = world.call(ListInstanceTypes("mem=4G"))
    assert len(found) > 1 and all(each.mem_mib >= 4096 for each in found)
    assert [each.cost for each in found] == sorted(each.cost for each in found)
