import contextlib

import pytest

from grigri.clouds.protocol import PermanentFailure
from grigri.controller.api.heartbeats import record_heartbeats
from grigri.domain.errors import Unavailable
from grigri.operations.agents.leadership import CHECK_SECONDS, LEASE_SECONDS, expire_leases
from grigri.store.session import Session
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
    pair.advance(CHECK_SECONDS + 1)
    assert leaders(pair) == ["db/1"]
    assert pair.machine("0")["juju-status"]["current"] == "down"
    assert pair.unit("db/0")["juju-status"]["current"] == "lost"

    assert pair.agent("0").call(HoldLeadership("db/0")) == 0
    pair.agent("0").silent = False
    pair.settle()
    assert pair.machine("0")["juju-status"]["current"] == "started"
    assert pair.hook_names("db/0")[-1] == "leader-settings-changed"


def assert_lasts_one_more_lease(pair):
    """For a leader that is silent from now on."""
    pair.agent("0").silent = True
    pair.advance(LEASE_SECONDS - 1)
    assert leaders(pair) == ["db/0"]
    assert {pair.machine(name)["juju-status"]["current"] for name in "01"} == {"started"}
    pair.advance(CHECK_SECONDS + 1)
    assert leaders(pair) == ["db/1"]


@pytest.mark.parametrize("seconds", [25, 70, 3600])
def test_time_that_the_controller_was_stopped_or_suspended_ends_no_lease(pair, seconds):
    pair.advance(CHECK_SECONDS)
    pair.now += seconds
    pair.run_jobs()
    assert_lasts_one_more_lease(pair)


def test_time_that_the_store_could_be_read_but_not_written_ends_no_lease(pair, monkeypatch):
    def refuse(*_arguments, **_options):
        raise Unavailable("the disk is full")

    pair.advance(CHECK_SECONDS)
    with monkeypatch.context() as patched:
        patched.setattr(Session, "change", refuse)
        for _ in range(14):
            pair.now += 5
            with contextlib.suppress(Unavailable):
                pair.run_jobs()
    pair.run_jobs()
    assert_lasts_one_more_lease(pair)


@pytest.mark.parametrize("seconds", [-86_400, -600, -15, 15, 55, 600, 86_400])
def test_a_step_of_the_clock_neither_shortens_nor_lengthens_a_lease(pair, seconds):
    pair.advance(CHECK_SECONDS + 5)
    pair.agent("0").silent = True
    pair.step_clock(seconds)
    assert_lasts_one_more_lease(pair)


def test_a_healthy_leader_is_heard_while_the_clock_is_behind_its_last_heartbeat(pair):
    pair.step_clock(-600)
    pair.advance(2 * LEASE_SECONDS)
    assert leaders(pair) == ["db/0"]
    assert "leader-elected" not in pair.hook_names("db/1")


def test_a_unit_without_a_machine_never_leads(world):
    world.cloud.faults.append(PermanentFailure("no room"))
    world.deploy(DB, num_units=2)
    world.settle()
    assert leaders(world) == ["db/1"]


def test_a_heartbeat_from_before_a_machine_went_down_does_not_bring_it_back(pair):
    callers = {pair.agent(name).caller for name in "01"}
    with pair.engine.model(pair.uuid, writes=True) as model:
        expire_leases(model, ["0"])
    assert record_heartbeats(pair.engine, pair.uuid, callers) == {pair.agent("0").caller}
    assert pair.machine("0")["juju-status"]["current"] == "down"
