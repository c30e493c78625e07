import pytest

from grigri.clouds.protocol import PermanentFailure
from grigri.operations.agents.leadership import LEASE_SECONDS, extend_leases
from grigri.wire.applications import RemoveUnits
from grigri.wire.hooks import HoldLeadership
from tests.support.world import DB


@pytest.fixture
def pair(world):
    world.deploy(DB, num_units=2)
    world.settle()
    return world


def leaders(world):
    units = world.status()["applications"]["db"]["units"]
    return [name for name, unit in units.items() if unit.get("leader")]


def test_the_lead_passes_on_when_its_unit_has_gone(pair):
    pair.call(RemoveUnits(("db/0",)))
    assert leaders(pair) == ["db/0"]
    pair.settle()
    assert leaders(pair) == ["db/1"]
    assert "leader-elected" in pair.hook_names("db/1")


def test_a_silent_leader_keeps_the_lead_for_its_whole_lease_and_no_longer(pair):
    pair.advance(5)
    assert pair.agent("0").call(HoldLeadership("db/0")) == LEASE_SECONDS
    pair.agent("0").silent = True
    pair.advance(LEASE_SECONDS - 1)
    assert leaders(pair) == ["db/0"]
    pair.advance(4)
    assert leaders(pair) == ["db/1"]
    assert pair.machine("0")["juju-status"]["current"] == "down"
    assert pair.unit("db/0")["juju-status"]["current"] == "lost"

    assert pair.agent("0").call(HoldLeadership("db/0")) == 0
    pair.agent("0").silent = False
    pair.settle()
    assert pair.machine("0")["juju-status"]["current"] == "started"
    assert pair.hook_names("db/0")[-1] == "leader-settings-changed"


def test_time_that_the_controller_was_stopped_ends_no_lease(pair):
    pair.now += 3600
    with pair.engine.model(pair.uuid, writes=True) as model:
        extend_leases(model)
    pair.run_jobs()
    assert leaders(pair) == ["db/0"]


def test_a_unit_without_a_machine_never_leads(world):
    world.cloud.faults.append(PermanentFailure("no room"))
    world.deploy(DB, num_units=2)
    world.settle()
    assert leaders(world) == ["db/1"]
