"""The real provisioner and survey on a virtual clock, with the GCE provider and its stand-in."""

from grigri.wire.instance_types import ListInstanceTypes
from grigri.wire.machines import AddMachines, RemoveMachines
from grigri.wire.networks import ListZones
from tests.support.gce.fixtures import cloud_fixture, service_fixture  # noqa: F401
from tests.support.gce.offerings import ZONES
from tests.support.gce.refusal import Refusal
from tests.support.provisioning import world_fixture  # noqa: F401
from tests.support.world import PLAIN


def zones_in_use(service):
    return sorted(each["zone"].rpartition("/")[2] for each in service.compute.all("instances"))


def test_units_spread_over_the_zones_that_have_room(service, world):
    service.compute.switches.exhausted_zones = {ZONES[0]}
    world.deploy(PLAIN, num_units=2)
    world.advance(6)
    assert zones_in_use(service) == ZONES[1:]
    assert len(service.compute.all("firewalls")) == 3  # None is left of the launches that failed.


def test_a_region_without_room_is_the_machines_error(service, world):
    service.compute.switches.exhausted_zones = set(ZONES)
    world.call(AddMachines())
    world.advance(6)
    status = world.machine("0")["juju-status"]
    assert status["current"] == "error" and "ZONE_RESOURCE_POOL_EXHAUSTED" in status["message"]
    assert service.compute.leftovers() == []


def test_throttling_is_shown_and_outlasted_and_removal_leaves_nothing(service, world):
    service.faults["zoneOperations.wait"] = [Refusal(429, "rateLimitExceeded", "Slow down")] * 3
    world.call(AddMachines())
    world.settle()
    assert "Slow down" in str(world.machine("0"))
    world.advance(20)
    assert world.machine("0")["machine-status"]["current"] == "running"
    assert len(zones_in_use(service)) == 1

    world.call(RemoveMachines(("0",), force=True))
    world.advance(70)
    assert service.compute.leftovers() == []


def test_an_instance_that_vanishes_is_shown_as_such(service, world):
    world.call(AddMachines())
    world.settle()
    service.compute.destroy(*service.compute.all("instances"))
    world.advance(130)
    assert world.machine("0")["juju-status"]["current"] == "error"
    assert zones_in_use(service) == []


def test_the_zones_and_the_instance_types_that_fit_are_listed(world):
    assert world.call(ListZones()) == ZONES
    found = world.call(ListInstanceTypes("mem=4G"))
    assert len(found) > 1 and all(each.mem_mib >= 4096 for each in found)
    assert [each.cost for each in found] == sorted(each.cost for each in found)
