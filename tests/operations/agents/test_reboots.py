"""Each reboot is once in the status log of its machine, and of each unit there."""

import pytest

from grigri.domain.bases import DEFAULT_BASE
from grigri.domain.status import REBOOTING
from grigri.wire.agent import ReportMachine, ReportUnits, UnitProgress
from grigri.wire.details import ShowStatusLog
from tests.support.world import PLAIN

pytestmark = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def two_units(world):
    world.deploy(PLAIN)
    world.deploy(PLAIN, name="other", to=("0",))
    world.settle()
    start_agent(world, "first")
    world.advance(100)


def start_agent(world, boot, uptime=0):
    world.agent("0").call(ReportMachine("host", DEFAULT_BASE, {}, boot, uptime))


def log(world, entity):
    return world.call(ShowStatusLog(entity, ("juju-machine", "juju-unit"), None, 0))


def reboots(world, entity):
    return [each.since for each in log(world, entity) if "reboot" in each.state + each.message]


def test_a_new_boot_is_recorded_once_at_the_time_that_it_began(world):
    for boot in ("first", "", "second", "second"):
        start_agent(world, boot, uptime=7)
    for entity in ("0", "plain/0", "other/0"):
        assert reboots(world, entity) == [world.now - 7]
    assert [each.state for each in log(world, "0")[-2:]] == ["rebooted", "started"]


def test_the_unit_that_asked_for_it_has_it_once_too(world):
    agent = world.agent("0")
    agent.call(ReportUnits({"plain/0": UnitProgress("executing", agent.view.revision, REBOOTING)}))
    start_agent(world, "second")
    assert [len(reboots(world, entity)) for entity in ("0", "plain/0", "other/0")] == [1, 1, 1]


def test_a_unit_in_error_is_still_so_in_its_log(world):
    world.failing_hooks.add(("broken/0", "install"))
    world.deploy(PLAIN, name="broken", to=("0",))
    world.settle()
    start_agent(world, "second")
    assert [each.state for each in log(world, "broken/0")[-3:]] == ["error", "rebooted", "error"]
