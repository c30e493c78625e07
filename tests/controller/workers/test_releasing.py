"""The last clean-up of a manual host, for which a simulated cloud stands in."""

import pytest

from grigri.clouds.protocol import PassingFailure
from grigri.store.records.controller import CloudBinding
from grigri.wire.details import ShowStatusLog
from grigri.wire.machines import AddMachines, RemoveMachines
from grigri.wire.manual_hosts import REVOKING, HostFacts, IntroduceHost
from grigri.wire.why import Why
from tests.support.simulated_cloud import Crash

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + "A" * 43


@pytest.fixture(autouse=True)
def host_that_cannot_be_cleared(world):
    def clear():
        raise PassingFailure("read-only file system")

    facts = HostFacts("me", "192.0.2.7", 22, (KEY,), "ubuntu@24.04", "3.12", {"arch": "amd64"})
    world.cloud.check, world.cloud.clear = lambda _wish: [], clear
    world.call(IntroduceHost("ssh:me@host", facts, KEY, "private"))
    world.call(AddMachines("ssh:me@host"))
    world.settle()


def credential(world):
    with world.engine.controller() as scope:
        return scope.one(CloudBinding, "ssh:host").spec.credential


def has_key(world):
    return bool(credential(world))


def test_the_machine_stays_with_the_cause_until_the_host_is_clean(world):
    world.call(RemoveMachines(("0",)))
    world.advance(10)
    assert "read-only file system" in world.call(Why("0")).causes[0].summary and has_key(world)
    assert REVOKING not in credential(world)
    del world.cloud.clear
    world.advance(30)
    assert (world.machine_ids(), has_key(world)) == ([], False)


def test_a_forced_removal_goes_on_and_leaves_the_cause_in_the_status_log(world):
    world.call(RemoveMachines(("0",), force=True, no_wait=True))
    world.settle()
    assert (world.machine_ids(), has_key(world)) == ([], False)
    said = [each.message for each in world.call(ShowStatusLog("0", ("juju-machine",)))]
    assert "its host is left as it is: read-only file system" in said


def test_a_clean_up_that_was_killed_is_repeated_with_the_key(world):
    stored = []

    def die_once():
        stored.append(credential(world))
        if len(stored) == 1:
            raise Crash

    world.cloud.clear = die_once
    world.call(RemoveMachines(("0",)))
    world.advance(10)
    assert stored == [{"public-key": KEY, "private-key": "private", REVOKING: "true"}] * 2
    assert (world.machine_ids(), has_key(world)) == ([], False)
