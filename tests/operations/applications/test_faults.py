import pytest

from grigri.domain.faults import MAX_FAULTS, Fault
from grigri.wire.applications import RemoveUnits, SetConfig
from grigri.wire.faults import ClearFaults, InjectFault, ListFaults, TriggerFault
from grigri.wire.why import Why
from tests.support.world import PLAIN

HOLD = Fault("hold-hooks")


@pytest.fixture
def pair(world):
    world.deploy(PLAIN, num_units=2)
    world.settle()
    world.hooks.clear()
    return world


def hold_a_change(pair):
    pair.call(InjectFault(("plain/1",), HOLD, 100))
    pair.call(SetConfig("plain", {"size": 2}))
    pair.settle()


def test_a_held_unit_is_explained_and_does_not_hold_up_wait(pair):
    hold_a_change(pair)
    assert (pair.hook_names("plain/0"), pair.hook_names("plain/1")) == (["config-changed"], [])
    assert not pair.progress().pending
    [cause] = pair.call(Why()).causes
    assert cause.summary == "plain/1 is held before config-changed by an injected fault"
    assert cause.cures == ("grigri clear-faults plain/1",)
    assert not pair.call(Why("plain/0")).causes

    pair.call(ClearFaults(("plain/1",)))
    assert pair.progress().pending
    pair.settle()
    assert pair.hook_names("plain/1") == ["config-changed"]


@pytest.mark.parametrize("step", [0, -86400])
def test_a_fault_clears_itself_even_if_the_clock_goes_back(pair, step):
    hold_a_change(pair)
    pair.step_clock(step)
    pair.advance(99)
    assert pair.hook_names("plain/1") == []
    pair.advance(2)
    assert (pair.hook_names("plain/1"), pair.call(ListFaults())) == (["config-changed"], [])


@pytest.mark.parametrize("every", [False, True])
def test_a_fault_applies_once_to_each_unit_unless_it_is_for_every_hook(pair, every):
    pair.call(InjectFault(("plain",), Fault("kill-hook", every=every)))

    def trigger(machine, context):
        return pair.agent(machine).call(TriggerFault(f"plain/{machine}", 1, "start", context, 0))

    assert [trigger("0", "a"), trigger("0", "a"), trigger("1", "b")] == [True] * 3
    assert trigger("0", "c") == every
    pair.settle()
    assert bool(pair.agent("0").view.units["plain/0"].faults) == every


def test_the_fault_of_a_unit_that_has_gone_can_be_cleared(pair):
    pair.call(InjectFault(("plain/1", "plain"), Fault("repeat-hook")))
    pair.call(RemoveUnits(("plain/1",)))
    pair.settle()
    [warning] = pair.call(ClearFaults(("plain/1",))).warnings
    assert "clear-faults plain" in warning
    assert [each.target for each in pair.call(ListFaults())] == ["plain"]


def test_what_could_have_no_effect_is_refused(pair):
    for request, words in [
        (InjectFault(("plain", "none"), HOLD), 'application "none" not found'),
        (InjectFault(("plain",), Fault("hold-hooks", "db-*")), 'no hook like "db-*"'),
        (InjectFault(("plain",), Fault("hold-hooks", every=True)), "does not take --every"),
        (InjectFault(("plain",), Fault("repeat-hook", at_call=1)), "does not take --at-call"),
        (InjectFault(("plain",), Fault("kill-hook", seed=1)), "does not take --seed"),
        (InjectFault(("plain",), Fault("shuffle-hooks", "start")), "does not take --hook"),
        (InjectFault(("plain",), HOLD, 1e6), "the duration must be"),
        (ClearFaults(("plain/7",)), 'unit "plain/7" not found'),
    ]:
        assert words in pair.refusal(request)
    for seed in [*range(MAX_FAULTS), 0]:
        pair.call(InjectFault(("plain",), Fault("shuffle-hooks", seed=seed)))
    assert f"already has {MAX_FAULTS}" in pair.refusal(InjectFault(("plain",), HOLD))
