"""What a bundle adds to a model that has some of it."""

import pytest

from grigri.domain.bundles.bundle import Bundle, BundleApplication, BundleMachine, MachineMap
from grigri.domain.bundles.matching import ModelContents
from grigri.domain.bundles.plan import plan_bundle
from grigri.domain.bundles.targets import Slot, Target, targets_of
from grigri.domain.errors import Conflict


def machines_in(text):
    """ "0=big 1" is a machine with the tag big and one without constraints."""
    pairs = (word.partition("=") for word in text.split())
    return {name: BundleMachine(constraints=tag and f"tags={tag}") for name, _, tag in pairs}


def plan(ours, to, theirs, units):
    db = BundleApplication("db", num_units=len(to.split()), to=tuple(to.split()))
    bundle, details = Bundle({"db": db}, machines_in(ours)), machines_in(theirs)
    contents = ModelContents([*details], {"db": [*units.values()]}, {"db": [*units]}, details)
    return plan_bundle(bundle, {"db": targets_of(bundle, "db")}, contents, MachineMap())


@pytest.mark.parametrize(
    ("ours", "to", "theirs", "units", "matched", "missing"),
    [
        # A machine was lost.
        ("0=big 1=small", "0 1", "1=small", {1: "1"}, {"1": "1"}, [0]),
        ("0 1", "0 1", "6", {1: "6"}, {"1": "6"}, [0]),
        ("0 1=small", "0 1", "6=small", {8: "6"}, {"1": "6"}, [0]),
        ("0 1", "lxd:0 lxd:1", "1", {3: "1/lxd/0"}, {"1": "1"}, [0]),
        ("0=big", "0 new", "1", {1: "1"}, {}, [0]),
        ("1 2 3", "1 2 3", "1 2", {1: "1", 2: "2"}, {"2": "1", "3": "2"}, [0]),
        ("1=big", "1 new", "1", {1: "1"}, {}, [0]),
        ("0=big", "new 0 0", "5", {3: "5"}, {}, [1, 2]),
        # It was made again.
        ("0=big 1=small", "0 1", "1=small 2=big", {1: "1", 2: "2"}, {"0": "2", "1": "1"}, []),
        ("0=big", "0 new", "1 2=big", {1: "1", 2: "2"}, {"0": "2"}, []),
        # The model was built by hand, or has other numbers.
        ("0 1", "0 1", "0 1", {0: "1", 1: "0"}, {"0": "0", "1": "1"}, []),
        ("1 2", "1 2", "0 1", {0: "0", 1: "1"}, {"1": "0", "2": "1"}, []),
        ("0=big 1", "0 1", "1=big 2", {1: "1", 2: "2"}, {"0": "1", "1": "2"}, []),
        ("4 8", "new 4 kvm:8", "0 1 2", {0: "0", 1: "1", 2: "2/kvm/0"}, {"4": "1", "8": "2"}, []),
        ("0", "new lxd:0 lxd:new", "5", {0: "5/lxd/0"}, {}, [0, 1]),
        # Of two idle machines, one was lost.
        ("0 1=big 2=small", "0", "0 2=small", {0: "0"}, {"0": "0", "2": "2"}, []),
    ],
)
def test_machines_are_recognised(ours, to, theirs, units, matched, missing):
    found = plan(ours, to, theirs, units)
    assert found.machines == matched
    assert [slot.position for slot in found.new_units] == missing


def test_a_machine_that_would_stay_empty_is_refused():
    with pytest.raises(Conflict, match="--map-machines 1=MACHINE"):
        plan("0 1", "0 1", "0", {0: "0", 1: "0"})


@pytest.mark.parametrize(
    ("last", "rest"),
    [
        ("0", [Target(), Target()]),
        ("lxd:0", [Target(), Target()]),
        ("db/0", [Target(), Target()]),
        ("lxd:new", [Target("lxd"), Target("lxd")]),
        ("lxd:db", [Target("lxd", beside=Slot("db", 1)), Target()]),
    ],
)
def test_the_last_placement_repeats_unless_it_names_a_machine_or_a_unit(last, rest):
    applications = {
        "db": BundleApplication("db", num_units=2),
        "web": BundleApplication("web", num_units=3, to=(last,)),
    }
    assert targets_of(Bundle(applications, machines_in("0")), "web")[1:] == rest
