import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grigri.domain.errors import GrigriError
from grigri.store.database import sqlite_url
from grigri.wire.applications import AddUnits, Deploy
from grigri.wire.machines import AddMachines, RemoveMachines, SetConstraints
from grigri.wire.models import AddModel
from grigri.wire.status import Status
from tests.support.world import PLAIN, World


def homes(world):
    units = world.status()["applications"]["plain"]["units"]
    return [unit["machine"] for unit in units.values()]


@pytest.mark.parametrize(
    ("to", "container", "warns"),
    [("lxd", "0/lxd/0", False), ("lxc", "0/lxd/0", True), ("kvm", "0/kvm/0", False)],
)
def test_a_container_type_alone_makes_a_machine_and_a_container(world, to, container, warns):
    outcome = world.deploy(PLAIN, to=(to,))
    assert (world.machine_ids(), homes(world)) == (["0", container], [container])
    assert bool(outcome.warnings) == warns


def test_placements_past_the_last_unit_are_unused_with_a_warning(world):
    outcome = world.deploy(PLAIN, to=("lxd,kvm",))
    assert world.machine_ids() == ["0", "0/lxd/0"]
    assert "2 placements were given for 1 unit" in outcome.warnings[0]


@pytest.mark.parametrize("kind", ["lxd", "kvm"])
def test_the_container_constraint_puts_each_new_machines_unit_in_a_container(world, kind):
    outcome = world.deploy(PLAIN, constraints=f"container={kind}")
    world.call(AddUnits("plain", 2, to=("0",)))
    assert homes(world) == [f"0/{kind}/0", "0", f"1/{kind}/0"]
    assert not outcome.warnings
    assert "container=" not in str(world.status()["machines"])


def test_an_application_can_decline_the_models_container_constraint(world):
    world.call(SetConstraints("container=lxd", None))
    world.deploy(PLAIN)
    world.call(SetConstraints("container=none", "plain"))
    world.call(AddUnits("plain"))
    world.call(AddMachines())
    assert (homes(world), world.machine_ids()) == (["0/lxd/0", "1"], ["0", "0/lxd/0", "1", "2"])


@pytest.mark.parametrize("to", ["lxd:", ":0", "lxd:lxd", "0/lxd", "0/lxd/", "", "-1", "a b"])
@pytest.mark.slow
def test_a_malformed_placement_is_quoted_beside_the_valid_forms(world, to):
    error = world.refusal(Deploy(world.upload(PLAIN), to=(to,)))
    assert f'"{to}"' in error and "0/lxd/0, lxd, lxd:3" in error


@pytest.mark.parametrize(("to", "missing"), [("7", "7"), ("lxd:7", "7"), ("0/lxd/4", "0/lxd/4")])
def test_a_machine_that_does_not_exist_leaves_no_application(world, to, missing):
    world.call(AddMachines())
    assert f"machine {missing} not found" in world.refusal(Deploy(world.upload(PLAIN), to=(to,)))


def test_a_unit_goes_into_a_container_that_exists(world):
    world.call(AddMachines("lxd"))
    world.deploy(PLAIN, to=("0/lxd/0",))
    assert (world.machine_ids(), homes(world)) == (["0", "0/lxd/0"], ["0/lxd/0"])
    assert "cannot host another" in world.refusal(AddUnits("plain", to=("lxd:0/lxd/0",)))


def test_a_list_is_used_in_order_and_the_rest_get_new_machines(world):
    world.call(AddMachines())
    world.deploy(PLAIN, num_units=3, to=("lxd,0",))
    assert homes(world) == ["1/lxd/0", "0", "2"]


@pytest.mark.parametrize("to", ["lxd,7", "lxd,bogus"])
def test_one_bad_placement_undoes_those_before_it(world, to):
    assert world.refusal(Deploy(world.upload(PLAIN), num_units=2, to=(to,)))
    assert world.call(AddMachines()).notes == ("created machine 0",)


@pytest.mark.parametrize("removed", ["0/lxd/0", "0"])
@pytest.mark.parametrize("steps", [0, 1, 2])
def test_a_pending_container_can_be_removed(world, removed, steps):
    world.call(AddMachines("lxd"))
    for _ in range(steps):
        world.step()
    world.call(RemoveMachines((removed,), force=removed == "0"))
    world.settle()
    left = [] if removed == "0" else ["0"]
    assert (world.machine_ids(), len(world.cloud.running)) == (left, len(left))


def test_constraints_come_from_the_application_and_then_the_model(world):
    world.call(SetConstraints("mem=2G cores=2 zones=a"))
    world.deploy(PLAIN, constraints="mem=1.5G zones=")
    world.call(SetConstraints("instance-type=big", "plain"))
    world.call(AddUnits("plain"))
    assert world.machine("0")["constraints"] == "cores=2 mem=1536M zones="
    assert world.machine("1")["constraints"] == "instance-type=big zones=a"


@pytest.fixture(scope="module")
def shared_world(tmp_path_factory):
    simulation = World(sqlite_url(tmp_path_factory.mktemp("world") / "store.db"))
    yield simulation
    simulation.database.close()


WORDS = "lxd lxc kvm LXD ssh zone host.example 0 1 7 00 : : / / = @ - . é"
TEXTS = st.one_of(
    st.lists(st.sampled_from([*WORDS.split(), " ", "\n"]), max_size=5).map("".join),
    st.from_regex(r"(lxd|lxc|kvm)(:[017](/lxd/[01])?)?|zone=[ab]", fullmatch=True),
    st.text(st.characters(codec="utf-8", exclude_characters=","), max_size=12),
)


@settings(max_examples=80)
@given(TEXTS)
@pytest.mark.slow
def test_add_machine_and_deploy_agree_on_any_placement(shared_world, text):
    world = shared_world
    digest = world.upload(PLAIN)

    def attempt(request):
        model = world.call(AddModel(f"m{next(world.numbers)}")).model.uuid
        world.call(AddMachines("lxd"), model=model)
        try:
            world.call(request, model=model)
            cause = None
        except GrigriError as error:
            cause = str(error).partition(": ")[2]
        document = world.call(Status(), model=model)
        machines = {name: list(m.get("containers", ())) for name, m in document["machines"].items()}
        following = world.call(AddMachines(), model=model).notes
        if cause:
            assert (machines, document["applications"]) == ({"0": ["0/lxd/0"]}, {})
            assert following == ("created machine 1",)
        return cause, machines

    added, deployed = attempt(AddMachines(text)), attempt(Deploy(digest, to=(text,)))
    if "add-machine makes a new one" in (added[0] or ""):
        assert deployed[1] == {"0": ["0/lxd/0"]}
    else:
        assert added == deployed
