"""The real provisioner and survey on the MAAS stand-in, with a virtual clock. Nothing boots."""

import pytest

from grigri.clouds.maas.cloud import MaasCloud
from grigri.clouds.protocol import CloudContext, PassingFailure
from grigri.wire.machines import AddMachines, Audit, RemoveMachines, RetryProvisioning
from grigri.wire.why import Why
from tests.support.maas import hang_up, maas_stand_in, refuse
from tests.support.simulated_cloud import Crash
from tests.support.world import PLAIN, World

pytestmark = pytest.mark.slow


@pytest.fixture
def maas():
    with maas_stand_in() as maas:
        yield maas


@pytest.fixture
def world(maas, tmp_path):
    cloud = MaasCloud(maas.spec, CloudContext("ours", tmp_path, tmp_path / "socket"))
    world = World(f"sqlite:///{tmp_path}/store.db", cloud=cloud)
    world.step = world.run_jobs  # There are no agents.
    world.engine.addresses = ["192.0.2.1:17070"]
    return world


def status(world, name="0", of="juju-status"):
    shown = world.machine(name)[of]
    return shown["current"], shown.get("message", "")


def remove(world):
    world.call(RemoveMachines(("0",), force=True))
    world.advance(5)
    assert "0" not in world.machine_ids()


def test_an_unknown_host_is_refused_and_nothing_is_stored(world):
    assert 'MAAS has no node "bogus"' in world.refusal(AddMachines("bogus"))


@pytest.mark.parametrize("placement", ["node-4", "system-id=x4k7ab"])
def test_a_busy_host_is_the_machines_error_until_it_is_free(maas, world, placement):
    maas.vm_host_zone = "east"
    maas.node("node-4").acquire("other")
    assert "or another user holds it" in world.refusal(AddMachines(placement))

    maas.node("node-4").owner = "grigri"
    world.call(AddMachines(placement))
    world.settle()
    words = "No machine with system ID x4k7ab available (node-4 is Allocated)"
    assert status(world) == ("error", words)

    maas.node("node-4").release("grigri")
    world.call(RetryProvisioning(("0",)))
    world.settle()
    assert world.machine("0")["instance-id"] == "x4k7ab"


@pytest.mark.parametrize("placement", ["lxd.maas", "system-id=x5k7ab"])
def test_a_node_named_lxd_does_not_change_what_lxd_means(maas, world, placement):
    maas.node("node-5").hostname = "lxd"
    world.call(AddMachines("lxd"))
    world.settle()
    assert world.machine_ids() == ["0", "0/lxd/0"] and "lxd" not in maas.taken()

    world.call(AddMachines(placement))
    world.settle()
    assert world.machine("1")["instance-id"] == "x5k7ab"


def test_progress_and_a_failed_deployment_reach_status(maas, world):
    maas.paused = True
    world.call(AddMachines("node-2"))
    world.settle()
    maas.node("node-2").advance()
    world.advance(5)
    progress = "Deploying on node-2: Performing PXE boot"
    assert status(world, of="machine-status") == ("allocating", progress)

    maas.node("node-2").fail("Installation failed")
    world.advance(5)
    assert status(world) == ("error", "Failed deployment on node-2: Installation failed")

    maas.paused = False
    world.call(RetryProvisioning(("0",)))
    world.advance(20)
    assert status(world, of="machine-status") == ("running", "Deployed on node-2")


def test_units_spread_over_zones_and_pass_a_full_one_by(maas, world):
    for node in maas.nodes[2::2]:
        node.acquire("other")
    world.deploy(PLAIN, num_units=4)
    world.settle()
    ours = [maas.node(world.machine(name)["instance-id"]) for name in world.machine_ids()]
    assert sorted(node.zone for node in ours) == ["east", "west", "west", "west"]


def test_a_node_released_by_hand_has_vanished_and_its_next_holder_keeps_it(maas, world):
    world.call(AddMachines("node-2"))
    world.advance(10)
    maas.release("other", {}, maas.node("node-2"))
    world.call(AddMachines("node-2"))
    world.advance(70)
    assert status(world) == ("error", "the instance x2k7ab has vanished from the cloud")

    remove(world)
    assert maas.taken() == ["node-2"]


@pytest.mark.parametrize("fault", [refuse(503, "No rack"), refuse(400, "No rack"), hang_up])
def test_a_launch_that_always_fails_after_allocating_never_drains_the_pool(maas, world, fault):
    maas.before["deploy"] = fault
    world.call(AddMachines())
    for _ in range(3):
        world.advance(60)
        assert status(world)[0] == "error" and maas.taken() == []
        world.call(RetryProvisioning(("0",)))
    world.settle()
    remove(world)
    assert (maas.most_taken, maas.taken()) == (1, [])


def test_a_launch_that_kills_the_controller_after_allocating_is_given_up(maas, world):
    launch, crashes = world.cloud.launch, []

    def crash(spec):
        with pytest.raises(PassingFailure):
            launch(spec)
        crashes.append(spec.token)
        assert len(crashes) < 10
        raise Crash

    maas.before["deploy"], world.cloud.launch = hang_up, crash
    world.call(AddMachines())
    world.advance(10)
    assert "the controller stopped during the launch" in status(world)[1]
    assert (len(crashes), maas.most_taken, maas.taken()) == (6, 1, [])
    (cause,) = world.call(Why()).causes
    assert "the controller stopped" in cause.summary
    assert cause.cures == ("grigri retry-provisioning 0",)


def test_lost_replies_at_every_step_take_one_node(maas, world):
    maas.after |= dict.fromkeys(["allocate", "deploy", "release"], hang_up)
    world.call(AddMachines())
    world.advance(20)
    assert status(world, of="machine-status")[0] == "running"
    world.call(RemoveMachines(("0",), force=True))
    world.advance(60)
    assert (world.machine_ids(), maas.most_taken, maas.taken()) == ([], 1, [])


@pytest.mark.parametrize("removed", [False, True])
def test_an_allocation_that_lands_late_is_released_unasked(maas, world, removed):
    late = []

    def delay(perform):
        late.append(perform)
        maas.before.clear()
        hang_up(perform)

    maas.before["allocate"] = delay
    world.call(AddMachines())
    world.advance(20)
    if removed:
        remove(world)
    wanted = maas.taken()

    late[0]()
    assert len(maas.taken()) == len(wanted) + 1 == 2 - removed
    world.advance(60)
    assert maas.taken() == wanted


@pytest.mark.parametrize("fault", ["power-off", "timeout", "erasure"])
def test_a_machine_stays_and_says_why_until_maas_has_taken_its_node_back(maas, world, fault):
    maas.erases_disks = fault == "erasure"
    world.call(AddMachines())
    world.advance(10)
    maas.paused, node = True, maas.node("node-0")
    node.faults = [fault]
    world.call(RemoveMachines(("0",)))
    world.advance(10)
    assert status(world)[1].startswith("waiting for the cloud to take its instance back")

    node.advance()
    world.advance(20)
    assert status(world)[1].startswith("cannot release its instance, and will try again")
    maas.paused = False
    world.advance(60)
    assert (world.machine_ids(), node.status, node.owner) == ([], "Ready", None)


def test_a_node_marked_broken_says_so_and_goes_with_its_machine(maas, world):
    world.call(AddMachines())
    world.advance(10)
    maas.node("node-0").mark_broken("admin", "bad fan")
    world.advance(70)
    assert status(world) == ("error", "Broken on node-0: bad fan")
    remove(world)
    assert maas.taken() == []


@pytest.mark.parametrize("before_3_6", [False, True])
def test_a_node_marked_broken_and_fixed_does_not_stay_deployed(maas, world, before_3_6):
    world.call(AddMachines())
    world.advance(10)
    maas.node("node-0").mark_broken("admin", before_3_6=before_3_6)
    maas.node("node-0").mark_fixed("admin")
    remove(world)
    assert maas.node("node-0").status == "Ready"


def test_a_release_that_maas_refuses_halfway_is_sent_again(maas, world):
    world.call(AddMachines())
    world.advance(10)
    maas.node("node-0").faults = ["no-bmc"]
    world.call(RemoveMachines(("0",)))
    world.settle()
    assert status(world)[1].endswith("No answer from the BMC")
    world.advance(10)
    assert (world.machine_ids(), maas.taken()) == ([], [])


def test_a_retry_waits_for_its_first_node_to_be_erased(maas, world):
    maas.erases_disks = maas.paused = True
    world.call(AddMachines())
    world.settle()
    maas.node("node-0").fail("Installation failed")
    world.advance(5)
    world.call(RetryProvisioning(("0",)))
    world.advance(120)
    assert status(world, of="machine-status") == ("allocating", "Disk erasing on node-0")

    maas.paused = False
    world.advance(30)
    assert (status(world, of="machine-status")[0], maas.most_taken) == ("running", 1)


def test_audit_says_released_only_of_a_node_that_is_free(maas, world):
    for node, failures in zip(maas.nodes, (3, 1), strict=False):
        node.acquire("grigri", comment=f"grigri:ours:lost-{failures}")
        node.status, node.power, node.faults = "Deployed", "on", ["power-off"] * failures

    stuck, freed = world.call(Audit(fix=True)).findings
    assert (stuck.fixed, freed.fixed, maas.taken()) == (False, True, ["node-0"])
    assert stuck.detail == "not released yet: the cloud still has x0k7ab: Deployed on node-0"


def test_why_calls_a_node_that_is_off_powered_off_and_destroys_nothing(maas, world):
    world.call(AddMachines())
    world.advance(10)
    maas.node("node-0").power = "off"
    world.advance(70)
    (cause,) = world.call(Why()).causes
    assert (cause.summary, cause.cures) == ("machine 0 is powered off (Deployed on node-0)", ())
    assert cause.advice.startswith("Power on the instance x0k7ab")
