import pytest

from grigri.operations.agents.leadership import LEASE_SECONDS
from grigri.wire.applications import RemoveUnits
from grigri.wire.hooks import HoldLeadership, SetLeaderSettings
from grigri.wire.leadership import AwaitLeader, ResignLeadership, SetLeader
from grigri.wire.why import Why
from tests.operations.agents.test_leadership import leaders
from tests.support.world import DB


@pytest.fixture
def trio(world):
    world.deploy(DB, num_units=3)
    world.settle()
    return world


def test_the_lead_moves_as_soon_as_the_leader_resigns(trio):
    trio.call(SetLeader("db/2"))
    assert trio.progress().pending and trio.call(AwaitLeader("db/2")).pending
    trio.settle()
    assert leaders(trio) == ["db/2"]
    assert trio.hook_names("db/2")[-1] == "leader-elected"
    assert trio.hook_names("db/0")[-1] == "leader-settings-changed"
    assert not trio.progress().pending and not trio.call(AwaitLeader("db/2")).pending


def test_a_leader_that_is_stuck_in_a_hook_keeps_its_rights_for_one_lease(trio):
    old = trio.agent("0")
    old.silent = True
    trio.call(SetLeader("db/1"))
    trio.advance(LEASE_SECONDS - 1)
    assert old.call(HoldLeadership("db/0")) == 0
    old.call(SetLeaderSettings("db/0", {"last": "word"}))
    assert any("db/0 has yet to resign" in each.summary for each in trio.call(Why()).causes)
    trio.advance(2)
    assert leaders(trio) == ["db/1"]


def test_a_step_of_the_clock_does_not_cut_the_lease_short(trio):
    trio.agent("0").silent = True
    trio.call(SetLeader("db/1"))
    trio.step_clock(3600)
    trio.settle()
    assert leaders(trio) == ["db/0"]


def test_a_resignation_counts_only_for_the_handover_that_asked_for_it(trio):
    old = trio.agent("0")
    old.silent = True
    trio.call(SetLeader("db/1"))
    old._look()
    late = ResignLeadership("db/0", old.view.units["db/0"].handover, old.view.restored)
    trio.call(SetLeader("db/0"))
    assert old.call(HoldLeadership("db/0")) == LEASE_SECONDS
    trio.call(SetLeader("db/2"))
    old.call(late)
    assert leaders(trio) == ["db/0"]
    assert trio.call(AwaitLeader("db/1")).failures == ("db/2 was elected in place of db/1",)


def test_another_unit_leads_if_the_chosen_one_is_removed_meanwhile(trio):
    trio.call(SetLeader("db/1"))
    trio.call(RemoveUnits(("db/1",)))
    assert "it is being removed" in trio.refusal(SetLeader("db/1"))
    trio.settle()
    assert leaders(trio) == ["db/0"]


def test_a_unit_whose_agent_is_down_is_refused(trio):
    trio.agent("1").silent = True
    trio.advance(2 * LEASE_SECONDS)
    assert "its agent is not up" in trio.refusal(SetLeader("db/1"))
